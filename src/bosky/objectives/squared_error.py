"""Half the squared error."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.gradients import Gradients, bind_rows, rows_of_task, weigh_and_total
from bosky.objectives.line_search import Floats
from bosky.objectives.loss import Slopes
from bosky.objectives.objective import Objective
from bosky.runtime.compiler import task
from bosky.runtime.team import Team


class Targets(NamedTuple):
    values: NDArray[np.float64]


class SquaredError(Objective):
    name, link, metric = "reg:squarederror", "identity", "rmse"
    needs_line_search, score_factor = False, 2.0
    has_constant_hessian = True

    def best_constant(
        self, targets: NDArray[Any], weights: NDArray[np.float64] | None
    ) -> NDArray[np.float64]:
        # From the first target, so that a constant or a large offset is kept exactly.
        shares = None if weights is None else weights / weights.max()
        return np.array([targets[0] + np.average(targets - targets[0], weights=shares)])

    def row_losses(self, targets: Floats, margins: Floats) -> Floats:
        return np.asarray(np.square(targets - margins[0]) / 2)

    def slopes(self, targets: Floats, margins: Floats, weights: Floats | None) -> list[Slopes]:
        return [Slopes(targets - margins[0])]

    def margin_unit(self, targets: NDArray[Any], margins: NDArray[np.float64]) -> float:
        errors = margins[0] - targets
        return 2.0 ** max(-1000, math.frexp(max(errors.max(), -errors.min()))[1])

    def bind(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> Callable[[], None]:
        return bind_rows(team, _differentiate, gradients, Targets(targets))


@task
def _differentiate(index: int, _: int, gradients: Gradients, targets: Targets) -> None:
    start, stop = rows_of_task(gradients, index)
    margins, scale = gradients.margins[0], 1 / gradients.margin_unit
    for row in range(start, stop):
        gradients.gradient[row] = (margins[row] - targets.values[row]) * scale
        gradients.hessian[row] = 1
    weigh_and_total(gradients, start, stop)
