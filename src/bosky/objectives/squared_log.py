"""Half the square of d = ln(1 + margin) - ln(1 + y)."""

import numpy as np

from bosky.objectives.formulas import by_column
from bosky.objectives.line_search import Floats, quantile_of
from bosky.objectives.pointwise import Pointwise, column_means, derivatives
from bosky.objectives.totals import unit_of
from bosky.runtime.collective import combine
from bosky.runtime.precise import log1p
from bosky.runtime.vectors import maximum

MAX_TARGET = 1e100  # Hessians are near 1 / y².


@derivatives
def _differentiate(margin: float, target: float, lowest: float) -> tuple[float, float]:
    """The second derivative has the factor 1 - d. It is held at 1, or steps would have no bound."""
    margin = maximum(margin, lowest)
    error, slope = log1p(margin) - log1p(target), 1 / (1 + margin)
    return error * slope, maximum(1 - error, 1.0) * slope * slope


class SquaredLogError(Pointwise):
    name, link, metric = "reg:squaredlogerror", "identity", "rmsle"
    differentiate = _differentiate

    def __init__(self, targets: Floats) -> None:
        # Near -1, one row's hessian would outweigh all the others. No target lies so far down.
        lowest = (1 + np.minimum(combine(by_column(targets).min(axis=1), np.minimum), 0)) / 4 - 1
        super().__init__(len(lowest), lowest)

    def check_targets(self, targets: Floats, name: str) -> None:
        holds = (targets > -1) & (targets <= MAX_TARGET)
        self.require(holds, targets, name, f"be above -1 and at most {MAX_TARGET:g}")

    def best_constant(self, targets: Floats, weights: Floats | None) -> Floats:
        return np.asarray(np.expm1(column_means(np.log1p(targets), weights)))

    def margin_unit(self, targets: Floats, margins: Floats) -> float:
        return unit_of(margins - by_column(targets))

    def hessian_unit(self, targets: Floats, weights: Floats | None) -> float:
        """That of a large target, so that a group of them can be split off."""
        return (1 + max(quantile_of(own, weights, 0.99) for own in by_column(targets))) ** -2
