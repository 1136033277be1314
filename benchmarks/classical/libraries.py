"""Each learner at scikit-learn's defaults, in each library's words."""

import math
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from benchmarks.classical.cases import ENSEMBLES, FORESTS

STEMS = {
    "tree": "DecisionTree",
    "pruning": "DecisionTree",
    "forest": "RandomForest",
    "extra-trees": "ExtraTrees",
    "adaboost": "AdaBoost",
    "gbdt": "GradientBoosting",
}
# Who runs each learner. "bosky-cv" is a tree that is pruned by cross-validation.
ENTRANTS = dict.fromkeys(STEMS, ("bosky", "scikit-learn")) | {
    "pruning": ("bosky", "bosky-cv"),
    "forest": ("bosky", "scikit-learn", "ydf", "intelex"),
    "extra-trees": ("bosky", "scikit-learn", "intelex"),
}
# YDF takes no sparse matrix, and scikit-learn-intelex hands one on to scikit-learn.
DENSE_ONLY = {"ydf", "intelex"}


class Settings(NamedTuple):
    learner: str
    n_classes: int
    trees: int
    threads: int


def make_estimator(library: str, settings: Settings) -> Any:
    if library == "ydf":
        return YdfForest(settings)
    learner, parameters = settings.learner, {"random_state": 0}
    if learner in ENSEMBLES:
        parameters["n_estimators"] = settings.trees
    if learner in FORESTS:
        parameters["n_jobs"] = settings.threads
    if library == "bosky-cv":
        parameters["ccp_alpha"] = "cv"
    module = {
        "scikit-learn": "sklearn.ensemble" if learner in ENSEMBLES else "sklearn.tree",
        "intelex": "sklearnex.ensemble",
    }.get(library, "bosky")
    name = STEMS[learner] + ("Classifier" if settings.n_classes else "Regressor")
    return getattr(import_module(module), name)(**parameters)


class YdfForest:
    """YDF's forest, grown as scikit-learn grows one. It has entropy in place of Gini."""

    def __init__(self, settings: Settings) -> None:
        self.ydf, self.settings = import_module("ydf"), settings

    def fit(self, X: Any, y: np.ndarray) -> "YdfForest":
        ydf, settings, n_columns = self.ydf, self.settings, X.shape[1]
        learner = ydf.RandomForestLearner(
            label="target",
            task=ydf.Task.CLASSIFICATION if settings.n_classes else ydf.Task.REGRESSION,
            num_trees=settings.trees,
            max_depth=-1,
            min_examples=1,
            num_candidate_attributes=math.isqrt(n_columns) if settings.n_classes else n_columns,
            winner_take_all=False,
            compute_oob_performances=False,
            min_vocab_frequency=1,
            max_vocab_count=-1,
            num_threads=settings.threads,
        )
        self.model = learner.train(X.assign(target=y), verbose=0)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(X, num_threads=self.settings.threads)

    def predict_proba(self, X: Any) -> np.ndarray:
        shares = self.predict(X)
        shares = np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares
        return shares[:, np.argsort([int(label) for label in self.model.label_classes()])]
