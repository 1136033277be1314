"""From scikit-learn's forms of a custom objective or metric to those that `train` takes."""

import inspect
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from bosky.data.values import Array
from bosky.xgb.booster_training import CustomMetric, CustomObjective
from bosky.xgb.matrix import DMatrix


def adapt_objective(function: Callable[..., Any]) -> CustomObjective:
    """For a function of (labels, margins), and perhaps of `sample_weight`."""
    takes_weights = "sample_weight" in inspect.signature(function).parameters

    def objective(margins: Array, matrix: DMatrix) -> Any:
        options = _weights_of(matrix)
        if options and not takes_weights:
            raise ValueError("The rows have weights, so the objective must take `sample_weight`.")
        return function(matrix.get_label(), margins, **options)

    return objective


def split_metrics(eval_metric: Any, by_query: bool) -> tuple[list[str], CustomMetric | None]:
    """The names, and one custom metric that calls all the functions of (labels, predictions)."""
    is_many = isinstance(eval_metric, list | tuple)
    listed = [] if eval_metric is None else list(eval_metric) if is_many else [eval_metric]
    if not all(isinstance(one, str) or callable(one) for one in listed):
        raise TypeError(f"eval_metric must hold names or functions, not {eval_metric!r}.")
    functions = [one for one in listed if not isinstance(one, str)]
    score = _score_queries if by_query else _score_rows

    def metric(predictions: Array, matrix: DMatrix) -> list[tuple[str, float]]:
        return [
            (getattr(one, "__name__", type(one).__name__), score(one, predictions, matrix))
            for one in functions
        ]

    return [one for one in listed if isinstance(one, str)], metric if functions else None


def _weights_of(matrix: DMatrix) -> dict[str, Array]:
    weights = matrix.get_weight()
    return {"sample_weight": weights} if weights.size else {}


def _score_rows(function: Callable[..., float], predictions: Array, matrix: DMatrix) -> float:
    return function(matrix.get_label(), predictions, **_weights_of(matrix))


def _score_queries(function: Callable[..., float], predictions: Array, matrix: DMatrix) -> float:
    """As in XGBoost, a query counts by its size, and a lone row is in perfect order."""
    labels = matrix.get_label()
    scores = [
        function(labels[start:end], predictions[start:end]) if end - start > 1 else 1.0
        for start, end in pairwise(matrix.get_uint_info("group_ptr").tolist())
    ]
    return float(np.average(scores, weights=matrix.get_group()))
