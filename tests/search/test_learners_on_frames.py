"""Any learner, with random parameters, on a frame of odd columns. One column may hold a signal."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from odd_tables import draw_frame, pick, pick_some

import bosky
from bosky.data.streams.scan import Scan

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),  # Odd tables earn them.
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

QUICK_SEEDS = range(60)
TREE = {
    "max_depth": [1, 3, 40],
    "min_samples_split": [5, 0.3],
    "min_samples_leaf": [3, 0.2],
    "min_weight_fraction_leaf": [0.1],
    "min_impurity_decrease": [1e-3],
    "max_leaf_nodes": [2, 9],
    "max_features": [1, 0.5, "sqrt"],
}
BAGS = {"max_samples": [1, 0.5], "oob_score": [True]}
CHOICES = {
    "Bosky": {
        "effort": [0, 1, 3],
        "derived_columns": [False],
        "tree_method": ["approx", "exact"],
        "max_depth": [1, 4],
        "max_bin": [4, 1024],
        "subsample": [0.5],
        "early_stopping_rounds": [3],
        "missing": [0.0],
    },
    "DecisionTree": TREE | {"splitter": ["random"], "ccp_alpha": [0.01, "cv", "cv-1se"]},
    "RandomForest": TREE | BAGS | {"ccp_alpha": [0.01]},
    "ExtraTrees": TREE,
    "Bagging": BAGS | {"max_features": [1, 0.5], "bootstrap_features": [True]},
    "AdaBoost": {"learning_rate": [0.1, 5]},
    "GradientBoosting": TREE | {"subsample": [0.5], "n_iter_no_change": [2], "init": ["zero"]},
}
LOSSES = {
    "BoskyRegressor": {"objective": ["reg:absoluteerror", "reg:pseudohubererror", "reg:gamma"]},
    "BoskyClassifier": {"multi_strategy": ["one_output_per_tree"]},
    "DecisionTreeRegressor": {"criterion": ["poisson"]},
    "DecisionTreeClassifier": {"criterion": ["entropy"], "class_weight": ["balanced"]},
    "RandomForestClassifier": {"voting": ["hard"], "criterion": ["entropy"]},
    "AdaBoostRegressor": {"loss": ["square", "exponential"]},
    "GradientBoostingRegressor": {"loss": ["absolute_error", "huber"]},
}
# What a table can be too small or too plain for.
REFUSALS = "no better than chance|worse than random|too few|cannot hold out|at least \\d+ rows"


class Case(NamedTuple):
    name: str
    parameters: dict[str, Any]
    X: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray | None

    def fit(self, X=None, **parameters):
        estimator = getattr(bosky, self.name)(**self.parameters)
        if "n_estimators" in estimator.get_params() and "Bosky" not in self.name:
            estimator.set_params(n_estimators=20)
        known = {name: parameters[name] for name in parameters.keys() & estimator.get_params()}
        estimator.set_params(**known)
        if isinstance(X, Scan):
            return estimator.fit(X)
        return estimator.fit(self.X if X is None else X, self.y, self.weights)

    def take(self, rows):
        weights = None if self.weights is None else self.weights[rows]
        return self._replace(X=self.X[rows], y=self.y[rows], weights=weights)


def draw_case(random):
    """Half of the rows are for training."""
    family, kind = pick(random, ["Bosky", *CHOICES]), pick(random, ["Classifier", "Regressor"])
    n_rows = 2 * pick(random, [1, 2, 9, 40, 300, 300])
    X = draw_frame(random, n_rows, pick(random, [1, 1, 4, 12]))
    steps = random.integers(pick(random, [1, 2, 2, 4]), size=n_rows)
    if random.random() < 0.7:
        names = np.array(["a", None, "c", "d"])
        X["signal"] = pick(random, [steps + random.random(n_rows) / 2, names[steps]])
    if kind == "Classifier":
        y = pick(random, [steps, np.array(list("zyxw"))[steps]])
    else:
        y = (1 + steps + random.random(n_rows) / 9) * pick(random, [1, 1, 1e-30, 1e30])
    weights = pick(random, [None, None, random.integers(3, size=n_rows), random.random(n_rows)])
    if weights is not None:
        weights[0] = 1
    choices = CHOICES[family] | LOSSES.get(family + kind, {})
    parameters = pick_some(random, choices, pick(random, [0, 0.3]))
    if parameters.get("tree_method") == "exact":
        parameters.pop("max_bin", None)
    return Case(family + kind, parameters, X, y, weights)


def check_outputs(case, model, X):
    if model.classes is None:
        low, high = case.y.min(), case.y.max()
        reach = high if "Bosky" in case.name or "Gradient" in case.name else high * 1e-12
        assert low - reach <= model.predict(X).min() <= model.predict(X).max() <= high + reach
    else:
        shares = model.predict_proba(X)
        assert_array_equal(model.classes, np.unique(case.y))
        assert shares.min() >= 0
        assert_allclose(shares.sum(axis=1), 1)


def check_learning(case, model, unseen):
    """With its defaults and enough rows, a learner finds the signal among the odd columns."""
    if case.parameters or "signal" not in case.X or len(case.y) < 100:
        return
    found = model.predict(unseen.X)
    if model.classes is not None:
        assert (found == unseen.y).mean() > 0.7
    elif unseen.y.max() > 1.5 * unseen.y.min():
        assert np.abs(found - unseen.y).mean() < 0.4 * unseen.y.std()


def check_leaves(case, model):
    """Training rows reach leaves that hold their mean, if each tree saw all the rows."""
    if case.name in ("DecisionTreeRegressor", "ExtraTreesRegressor"):
        weights = np.ones(len(case.y)) if case.weights is None else case.weights
        means = [
            np.bincount(leaves, weights * case.y)[leaves] / np.bincount(leaves, weights)[leaves]
            for leaves in model.apply(case.X).T
        ]
        assert_allclose(model.predict(case.X), np.mean(means, axis=0), rtol=1e-9)


def check_serving(case, model, X, path):
    margins = model.predict_margin(X)
    model.save(path)
    assert_array_equal(bosky.load(path).predict_margin(X[X.columns[::-1]]), margins)
    rows = X[-20:].to_dict("records")
    assert_array_equal(list(map(model.predict_one, rows)), model.predict(X)[-20:])
    if case.name != "AdaBoostRegressor":  # A median has no SHAP values.
        sums = model.shap_values(X[-20:]).sum(axis=-1)
        assert_allclose(sums, margins[-20:], atol=1e-9 * np.abs(margins).max())
    assert model.describe()


def draw_container(random, case):
    containers = [pa.Table.from_pandas(case.X, preserve_index=False)]
    if not any(hasattr(case.X[name], "cat") for name in case.X):  # Polars' levels are text.
        containers.append(pl.from_arrow(containers[0]))
    if "Bosky" in case.name:
        given = [case.X, case.y] + ([] if case.weights is None else [case.weights])
        parts = np.array_split(np.arange(len(case.y)), min(3, len(case.y)))
        containers.append(bosky.scan([tuple(one.take(rows, 0) for one in given) for rows in parts]))
    return pick(random, containers)


def test_a_right_model_or_a_clear_error(seed, tmp_path):
    random = np.random.default_rng(seed)
    whole = draw_case(random)
    is_training = np.arange(len(whole.y)) % 2 == 0
    given = whole.take(is_training)
    case = given if given.weights is None else given.take(given.weights > 0)
    print(case.name, case.parameters, case.X.shape, dict(case.X.dtypes))
    try:
        model = case.fit(n_jobs=1).model_
    except ValueError:
        assert len(case.y) < 10 or "signal" not in case.X
        with pytest.raises(ValueError, match=REFUSALS):
            given.fit()
        return
    check_outputs(case, model, whole.X)
    check_learning(case, model, whole.take(~is_training))
    check_leaves(case, model)
    check_serving(case, model, whole.X, tmp_path / "model.bosky")
    # Other threads, another container and rows of no weight, all at once.
    again = given.fit(draw_container(random, given), n_jobs=3)
    assert_array_equal(again.predict_margin(whole.X), model.predict_margin(whole.X))
