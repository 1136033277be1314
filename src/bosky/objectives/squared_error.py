"""Half the squared error."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.formulas import by_column
from bosky.objectives.line_search import Floats
from bosky.objectives.loss import Loss, Slopes
from bosky.objectives.pointwise import Pointwise, column_means, derivatives
from bosky.objectives.totals import unit_of


@derivatives
def _differentiate(margin: float, target: float, _: float) -> tuple[float, float]:
    return margin - target, 1.0


class SquaredError(Pointwise, Loss):
    name, link, metric = "reg:squarederror", "identity", "rmse"
    needs_line_search, score_factor = False, 2.0
    differentiate, has_constant_hessian = _differentiate, True

    def best_constant(self, targets: NDArray[Any], weights: Floats | None) -> Floats:
        return column_means(targets, weights)

    def row_losses(self, targets: Floats, margins: Floats) -> Floats:
        return np.asarray(np.square(targets - margins[0]) / 2)

    def slopes(self, targets: Floats, margins: Floats, weights: Floats | None) -> list[Slopes]:
        return [Slopes(targets - margins[0])]

    def margin_unit(self, targets: NDArray[Any], margins: Floats) -> float:
        return unit_of(margins - by_column(targets))
