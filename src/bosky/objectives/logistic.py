"""The log loss of two classes, whose margin is the log odds of the second."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.exponential import decay
from bosky.objectives.gradients import Gradients, bind_rows, rows_of_task, weigh_and_total
from bosky.objectives.objective import Objective, class_shares
from bosky.runtime.compiler import task
from bosky.runtime.team import Team
from bosky.runtime.vectors import select

ONE = np.float32(1)


class Labels(NamedTuple):
    codes: NDArray[np.int32]


class Logistic(Objective):
    name, link, metric = "binary:logistic", "logistic", "logloss"

    def best_constant(
        self, targets: NDArray[Any], weights: NDArray[np.float64] | None
    ) -> NDArray[np.float64]:
        return np.diff(np.log(class_shares(targets, weights, 2)))

    def margin_of(self, base_score: float) -> float:
        if not 0 < base_score < 1:
            raise ValueError(f"base_score must be above 0 and below 1 here, not {base_score}.")
        return math.log(base_score / (1 - base_score))

    def bind(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> Callable[[], None]:
        return bind_rows(team, _differentiate, gradients, Labels(targets))


@task
def _differentiate(index: int, _: int, gradients: Gradients, labels: Labels) -> None:
    """g = p - y and h = p (1 - p), from the smaller of p and 1 - p, which keeps its precision."""
    start, stop = rows_of_task(gradients, index)
    margins = gradients.margins[0]
    for row in range(start, stop):
        margin, label = np.float32(margins[row]), np.float32(labels.codes[row])
        odds = decay(-abs(margin))
        larger = ONE / (ONE + odds)
        smaller = odds * larger
        gradients.gradient[row] = select(margin > 0, (ONE - label) - smaller, smaller - label)
        gradients.hessian[row] = smaller * larger
    weigh_and_total(gradients, start, stop)
