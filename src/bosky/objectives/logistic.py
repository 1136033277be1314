"""The log loss of two classes, whose margin is the log odds of the second."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.exponential import decay
from bosky.objectives.line_search import Floats
from bosky.objectives.loss import Loss, Slopes
from bosky.objectives.metrics import Metric
from bosky.objectives.pointwise import Pointwise, column_means, derivatives
from bosky.objectives.scores.classes import binary_metrics
from bosky.objectives.scores.errors import error_metrics
from bosky.runtime.compiler import kernel, task
from bosky.runtime.precise import exp, log1p
from bosky.runtime.team import Call
from bosky.runtime.vectors import maximum, select

ONE = np.float32(1)


class Rows(NamedTuple):
    codes: NDArray[np.int32]
    margins: Floats
    results: Floats  # (results, rows)


@derivatives
def _differentiate(margin: float, target: float, _: float) -> tuple[float, float]:
    return _derivatives(np.float32(margin), np.float32(target), decay(-abs(np.float32(margin))))


class Logistic(Pointwise, Loss):
    """With several outputs, each has a label of its own."""

    name, link, metric = "binary:logistic", "logistic", "logloss"
    differentiate, score_factor = _differentiate, 2.0  # The deviance.

    def best_constant(self, targets: NDArray[Any], weights: Floats | None) -> Floats:
        shares = [column_means(own, weights) for own in (targets, 1 - targets)]
        second, first = np.log(np.maximum(shares, 1e-15))
        return np.asarray(second - first)

    def metrics(self) -> list[Metric]:
        return [*binary_metrics(), *error_metrics("logistic")[:2]]

    def row_losses(self, targets: NDArray[Any], margins: Floats) -> Floats:
        rows = Rows(targets, margins[0], np.empty((1, len(targets))))
        Call(_find_losses, rows)()
        return rows.results.ravel()

    def slopes(
        self, targets: NDArray[Any], margins: Floats, weights: Floats | None
    ) -> list[Slopes]:
        rows = Rows(targets, margins[0], np.empty((2, len(targets))))
        Call(_find_slopes, rows)()
        return [Slopes(*rows.results)]


class RawLogistic(Logistic):
    """A `base_score` is a margin."""

    name = "binary:logitraw"

    def margin_of(self, base_score: float) -> float:
        return base_score


class Shares(Logistic):
    """For a regressor, whose targets may lie anywhere from 0 to 1."""

    name, metric = "reg:logistic", "rmse"

    def check_targets(self, targets: Floats, name: str) -> None:
        self.require((targets >= 0) & (targets <= 1), targets, name, "lie from 0 to 1")


@task
def _find_slopes(_: int, __: int, rows: Rows) -> None:
    descent, curvature = rows.results[0], rows.results[1]
    for row in range(len(rows.codes)):
        margin = rows.margins[row]
        gradient, hessian = _derivatives(margin, np.float64(rows.codes[row]), exp(-abs(margin)))
        descent[row], curvature[row] = -gradient, hessian


@task
def _find_losses(_: int, __: int, rows: Rows) -> None:
    losses = rows.results[0]
    for row in range(len(losses)):  # Two short loops overlap their rows better than a long one.
        losses[row] = exp(-abs(rows.margins[row]))
    for row in range(len(losses)):
        against = select(rows.codes[row] == 0, rows.margins[row], -rows.margins[row])
        losses[row] = maximum(against, 0.0) + log1p(losses[row])


@kernel
def _derivatives(margin: Any, label: Any, odds: Any) -> tuple[Any, Any]:
    """g = p - y and h = p (1 - p), in the precision of the arguments. `odds` is exp(-|margin|).

    They come from the smaller of p and 1 - p, which keeps its precision.
    """
    larger = ONE / (ONE + odds)
    smaller = odds * larger
    return select(margin > 0, (ONE - label) - smaller, smaller - label), smaller * larger
