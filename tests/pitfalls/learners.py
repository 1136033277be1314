"""Every learner and interface behind one way to fit, and one way to predict."""

import contextlib
import io
import warnings

import numpy as np
import pandas as pd
import pytest
from cluster.loopback import spread

import bosky
import bosky.dask
import bosky.xgb
from bosky.cli.app import main

QUICK = {"n_estimators": 12, "learning_rate": 0.5}


class InMemory:
    """An estimator. Each prediction is also checked against its file, row by row too."""

    def __init__(self, family, settings, request):
        self.family, self.settings, self.request = family, settings, request

    def make(self, labels, settings):
        kind = getattr(bosky, self.family + ("Classifier" if labels else "Regressor"))
        return kind(**self.settings | settings)

    def fit(self, X, y, weights=None, *, labels=False, **settings):
        self.estimator = self.train(self.make(labels, settings), X, np.asarray(y), weights)
        return self

    def train(self, estimator, X, y, weights):
        return estimator.fit(X, y, weights)

    @property
    def model(self):
        return self.estimator.model_

    def predict(self, X):
        found = self.estimator.predict(X)
        self.model.save("saved.bosky")
        loaded = bosky.load("saved.bosky")
        with warnings.catch_warnings(action="ignore"):  # Tests count those of the first call.
            np.testing.assert_array_equal(loaded.predict(X), found)
            if isinstance(X, pd.DataFrame):
                rows = X[:40].to_dict("records")
                np.testing.assert_array_equal(list(map(loaded.predict_one, rows)), found[:40])
        return found


def cut(data, n_rows):
    rows = getattr(data, "iloc", data)
    return [rows[: n_rows // 3], rows[n_rows // 3 :]]


class Scanned(InMemory):
    def train(self, estimator, X, y, weights):
        given = [X, y] if weights is None else [X, y, weights]
        batches = zip(*(cut(data, len(y)) for data in given))
        return estimator.fit(bosky.scan(batches))

    def predict(self, X):
        return self.estimator.predict(bosky.scan([{"X": part} for part in cut(X, X.shape[0])]))


class OnCluster(InMemory):
    def spread(self, data):
        return spread(self.request.getfixturevalue("client"), data, [data.shape[0] // 3])

    def train(self, estimator, X, y, weights):
        client = self.request.getfixturevalue("client")
        return bosky.dask.fit(estimator, self.spread(X), y, weights, client=client)

    def predict(self, X):
        if not isinstance(X, pd.DataFrame):  # The workers would only call the same model.
            return self.estimator.predict(X)
        lazy = bosky.dask.predict(self.estimator, self.spread(X))
        return np.asarray(lazy.compute(scheduler=self.request.getfixturevalue("client")))


class LikeXGBoost(InMemory):
    def make(self, labels, settings):
        kind = bosky.xgb.XGBClassifier if labels else bosky.xgb.XGBRegressor
        return kind(enable_categorical=True, **self.settings | settings)

    def train(self, estimator, X, y, weights):
        return estimator.fit(X, y, sample_weight=weights)

    @property
    def model(self):
        return self.estimator.get_booster().to_model()

    def predict(self, X):
        return self.estimator.predict(X)


class CommandLine(InMemory):
    """Through CSV files. A message becomes a warning, and status 2 an error."""

    def run(self, *words):
        with contextlib.redirect_stderr(io.StringIO()) as messages:
            status = main(list(words))
        if status:
            raise ValueError(messages.getvalue())
        return messages.getvalue().splitlines()

    def fit(self, X, y, weights=None, *, labels=False, **settings):
        table, flags = pd.DataFrame(X).rename(columns=name_column).assign(answer=y), []
        if weights is not None:
            table["weight"], flags = weights, ["--weight", "weight"]
        for name, value in (self.settings | settings).items():
            flags += ["--set", f"{name}={value}"]
        table.to_csv("rows.csv", index=False, na_rep="NA")
        task = "classification" if labels else "regression"
        job = f"train rows.csv --target answer --task {task} --holdout 0 --out saved.bosky"
        self.messages = self.run(*job.split(), *flags)
        return self

    @property
    def model(self):
        return bosky.load("saved.bosky")

    def predict(self, X):
        pd.DataFrame(X).rename(columns=name_column).to_csv("rows.csv", index=False, na_rep="NA")
        *messages, _ = self.run("predict", "saved.bosky", "rows.csv", "--out", "found.parquet")
        for message in messages:
            warnings.warn(message, stacklevel=1)
        return pd.read_parquet("found.parquet")["prediction"].to_numpy()


def name_column(label):
    return label if isinstance(label, str) else f"x{label}"


LEARNERS = {
    "default": (InMemory, "Bosky", {}),
    "hist": (InMemory, "Bosky", QUICK),
    "approx": (InMemory, "Bosky", QUICK | {"tree_method": "approx"}),
    "exact": (InMemory, "Bosky", QUICK | {"tree_method": "exact"}),
    "tree": (InMemory, "DecisionTree", {}),
    "forest": (InMemory, "RandomForest", {"n_estimators": 12}),
    "extra_trees": (InMemory, "ExtraTrees", {"n_estimators": 12}),
    "bagging": (InMemory, "Bagging", {}),
    "adaboost": (InMemory, "AdaBoost", {"n_estimators": 12}),
    "gbdt": (InMemory, "GradientBoosting", QUICK),
    "xgb": (LikeXGBoost, "XGB", QUICK),
    "scan": (Scanned, "Bosky", QUICK),
    "dask": (OnCluster, "Bosky", {"n_estimators": 4, "learning_rate": 1.0, "max_depth": 3}),
    "cli": (CommandLine, "Bosky", QUICK),
}
BOOSTERS = "default", "hist", "approx", "exact", "xgb", "scan", "dask", "cli"


def on(*names, but=()):
    """Run a test for each of these learners, or for all."""
    cases = [
        pytest.param(name, marks=[pytest.mark.process, pytest.mark.cluster] * (name == "dask"))
        for name in names or LEARNERS
        if name not in but
    ]
    return pytest.mark.parametrize("learner", cases, indirect=True)
