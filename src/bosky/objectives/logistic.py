"""The log loss of two classes, whose margin is the log odds of the second."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.exponential import decay
from bosky.objectives.gradients import Gradients, bind_rows, rows_of_task, weigh_and_total
from bosky.objectives.line_search import Floats
from bosky.objectives.loss import Slopes
from bosky.objectives.objective import Objective, class_shares
from bosky.objectives.precise import exp, log1p
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Call, Team
from bosky.runtime.vectors import maximum, select

ONE = np.float32(1)


class Labels(NamedTuple):
    codes: NDArray[np.int32]


class Rows(NamedTuple):
    codes: NDArray[np.int32]
    margins: Floats
    results: Floats  # (results, rows)


class Logistic(Objective):
    name, link, metric = "binary:logistic", "logistic", "logloss"
    score_factor = 2.0  # The deviance.

    def best_constant(
        self, targets: NDArray[Any], weights: NDArray[np.float64] | None
    ) -> NDArray[np.float64]:
        return np.diff(np.log(class_shares(targets, weights, 2)))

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

    def margin_of(self, base_score: float) -> float:
        if not 0 < base_score < 1:
            raise ValueError(f"base_score must be above 0 and below 1 here, not {base_score}.")
        return math.log(base_score / (1 - base_score))

    def bind(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> Callable[[], None]:
        return bind_rows(team, _differentiate, gradients, Labels(targets))


@task
def _differentiate(index: int, _: int, gradients: Gradients, labels: Labels) -> None:
    start, stop = rows_of_task(gradients, index)
    margins = gradients.margins[0]
    for row in range(start, stop):
        margin, label = np.float32(margins[row]), np.float32(labels.codes[row])
        gradient, hessian = _derivatives(margin, label, decay(-abs(margin)))
        gradients.gradient[row], gradients.hessian[row] = gradient, hessian
    weigh_and_total(gradients, start, stop)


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
