"""Scores of a model on validation rows. Margins have the shape (outputs, rows)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.links import logistic, softmax
from bosky.objectives.loss import Loss
from bosky.objectives.objective import class_shares

Floats = NDArray[np.float64]


class Metric(NamedTuple):
    name: str
    score: Callable[[NDArray[Any], Floats, Floats | None], float]  # Targets, margins, weights.
    higher_is_better: bool = False


def root_mean_squared_error(targets: Floats, margins: Floats, weights: Floats | None) -> float:
    errors = np.abs(margins[0] - targets)
    unit = errors.max() or 1.0  # Squares of very large or very small errors would not fit.
    return float(unit * np.sqrt(_mean(np.square(errors / unit), weights)))


def mean_absolute_error(targets: Floats, margins: Floats, weights: Floats | None) -> float:
    return _mean(np.abs(margins[0] - targets), weights)


def log_loss(labels: NDArray[np.int32], margins: Floats, weights: Floats | None) -> float:
    against = margins[0] * (1 - 2 * labels)
    losses = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
    return _mean(losses, weights)


def multiclass_log_loss(
    labels: NDArray[np.int32], margins: Floats, weights: Floats | None
) -> float:
    shifted = margins - margins.max(axis=0)
    own = shifted[labels, np.arange(len(labels))]
    return _mean(np.log(np.exp(shifted).sum(axis=0)) - own, weights)


def error_rate(labels: NDArray[np.int32], margins: Floats, weights: Floats | None) -> float:
    return _mean((margins[0] > 0) != labels, weights)


def multiclass_error_rate(
    labels: NDArray[np.int32], margins: Floats, weights: Floats | None
) -> float:
    return _mean(margins.argmax(axis=0) != labels, weights)


def area_under_curve(labels: NDArray[np.int32], margins: Floats, weights: Floats | None) -> float:
    """The chance that a positive row outranks a negative one, with half a point for a tie."""
    _, ranks = np.unique(margins[0], return_inverse=True)
    weights = np.ones(len(labels)) if weights is None else weights / weights.max()
    positives = np.bincount(ranks, weights * labels)
    negatives = np.bincount(ranks, weights * (1 - labels))
    pairs = positives.sum() * negatives.sum()
    return float((positives * (np.cumsum(negatives) - negatives / 2)).sum() / (pairs or np.nan))


def multiclass_area_under_curve(
    labels: NDArray[np.int32], margins: Floats, weights: Floats | None
) -> float:
    """Each class against the rest, averaged by the classes' weights."""
    shares, totals = softmax(margins.T).T, class_shares(labels, weights, len(margins))
    present = np.flatnonzero(np.bincount(labels))
    areas = [area_under_curve(1 * (labels == k), shares[[k]], weights) for k in present]
    return _mean(np.array(areas), totals[present])


def own_metric(loss: Loss) -> Metric:
    """Scores a model by the loss that trains it."""

    def score(targets: NDArray[Any], margins: Floats, weights: Floats | None) -> float:
        with np.errstate(over="ignore"):
            losses = loss.row_losses(targets, np.ascontiguousarray(margins))
            return score_losses(loss, losses, weights)

    return Metric("loss", score)


def score_losses(loss: Loss, losses: Floats, weights: Floats | None) -> float:
    """The score of rows with these losses, or NaN if there are no rows."""
    return loss.score_factor * _mean(losses, weights) if len(losses) else np.nan


def _mean(values: NDArray[Any], weights: Floats | None) -> float:
    shares = None if weights is None else weights / weights.max()  # The plain sum may overflow.
    return float(np.average(values, weights=shares))


# By the link of the models that they can score.
METRICS = {
    "identity": [Metric("rmse", root_mean_squared_error), Metric("mae", mean_absolute_error)],
    "logistic": [
        Metric("logloss", log_loss),
        Metric("error", error_rate),
        Metric("auc", area_under_curve, higher_is_better=True),
    ],
    "softmax": [
        Metric("mlogloss", multiclass_log_loss),
        Metric("merror", multiclass_error_rate),
        Metric("auc", multiclass_area_under_curve, higher_is_better=True),
    ],
}
# XGBoost names these by the number of classes, though the definitions agree. Either name will do.
SYNONYMS = {"logloss": "mlogloss", "mlogloss": "logloss", "error": "merror", "merror": "error"}


def find_metric(wanted: str | Callable[..., float], link: str) -> Metric:
    """The metric of this name, or one that calls the user's function."""
    if callable(wanted):
        return _wrap_function(wanted, link)
    if not isinstance(wanted, str):
        raise TypeError(f"eval_metric must hold names or functions, not {wanted!r}.")
    for metric in METRICS[link]:
        if metric.name in (wanted, SYNONYMS.get(wanted)):
            return metric._replace(name=wanted)
    names = ", ".join(repr(metric.name) for metric in METRICS[link])
    raise ValueError(f"eval_metric must be {names} or a function for this target, not {wanted!r}.")


def _wrap_function(function: Callable[..., float], link: str) -> Metric:
    def score(targets: NDArray[Any], margins: Floats, weights: Floats | None) -> float:
        if link == "identity":
            predictions = margins[0].copy()
        else:
            predictions = logistic(margins.T)[:, 1] if link == "logistic" else softmax(margins.T)
        options = {} if weights is None else {"sample_weight": weights.copy()}
        return float(function(targets.copy(), predictions, **options))

    name = getattr(function, "__name__", type(function).__name__)
    # scikit-learn's rule: functions named "..._score" are to be maximised.
    return Metric(name, score, higher_is_better=name.endswith("_score"))
