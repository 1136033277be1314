"""From --learner and --set to an estimator, and from that to a model."""

import ast
import contextlib
import difflib
import sys
from typing import Any

import numpy as np

import bosky
from bosky.cli.examples import Examples
from bosky.cli.flags import Learner, Recipe, Task
from bosky.model.model import Model

_FAMILIES = {
    Learner.BOOST: "Bosky",
    Learner.CART: "DecisionTree",
    Learner.FOREST: "RandomForest",
    Learner.EXTRA_TREES: "ExtraTrees",
    Learner.BAGGING: "Bagging",
    Learner.ADABOOST: "AdaBoost",
    Learner.GBDT: "GradientBoosting",
}
_KINDS = {Task.CLASSIFICATION: "Classifier", Task.REGRESSION: "Regressor", Task.RANKING: "Ranker"}
_CHOOSING = "effort", "derived_columns", "early_stopping_rounds"
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def read_settings(recipe: Recipe) -> dict[str, Any]:
    """The parameters that --set gives. Their names are checked before any file is read."""
    tasks = [task for task in Task if task is not Task.RANKING or recipe.learner is Learner.BOOST]
    known = {name for task in tasks for name in _find_class(recipe.learner, task)().get_params()}
    settings = {}
    for setting in recipe.settings:
        key, equals, value = map(str.strip, setting.partition("="))
        if not (equals and value):
            raise ValueError(f"--set takes KEY=VALUE, such as max_depth=4, not {setting!r}.")
        if (key := key.lower().replace("-", "_")) not in known:
            nearest = difflib.get_close_matches(key, known, 1)
            advice = (
                f"Did you mean {nearest[0]}?" if nearest else f"It has {', '.join(sorted(known))}."
            )
            raise ValueError(f"The learner {recipe.learner} has no parameter {key!r}. {advice}")
        settings[key] = _read_value(value)
    return settings


def make_estimator(
    learner: Learner, task: Task, settings: dict[str, Any], seed: int, n_threads: int
) -> Any:
    if task is Task.RANKING and learner is not Learner.BOOST:
        raise ValueError(f"Only boost can rank. For {learner}, pass --task regression.")
    estimator = _find_class(learner, task)()
    known = estimator.get_params()
    if unknown := [key for key in settings if key not in known]:
        raise ValueError(f"The parameter {unknown[0]} is not for {task}.")
    shared = {"random_state": seed, "n_jobs": n_threads}
    return estimator.set_params(**{key: shared[key] for key in shared if key in known} | settings)


def fit(estimator: Any, task: Task, examples: Examples) -> Model:
    queries = {"qid": examples.queries} if task is Task.RANKING else _groups(estimator, examples)
    with contextlib.redirect_stdout(sys.stderr):  # What `verbose` prints is no result.
        estimator.fit(examples.X, examples.y, sample_weight=examples.weights, **queries)
    model: Model = estimator.model_
    return model


def _groups(estimator: Any, examples: Examples) -> dict[str, Any]:
    """A booster that holds out rows for its own choices must keep a query's rows together too."""
    given, (_, _, weights, queries) = estimator.get_params(), examples
    if queries is None or "effort" not in given:
        return {}
    is_choosing = given["n_estimators"] == "auto" or any(map(given.get, _CHOOSING))
    has_several = np.ptp(queries if weights is None else queries[weights > 0]) > 0
    return {"groups": queries} if is_choosing and has_several else {}


def _find_class(learner: Learner, task: Task) -> Any:
    return getattr(bosky, _FAMILIES[learner] + _KINDS[task])


def _read_value(text: str) -> Any:
    """A number, a truth value, a list or dict as Python writes them, or else the text itself."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for read in int, float, ast.literal_eval:
        with contextlib.suppress(SyntaxError, ValueError):
            return read(text)
    return text
