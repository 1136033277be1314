"""δ² (s - 1) with s = √(1 + (error / δ)²): squared for small errors, and absolute for large."""

import math
from typing import Any

import numpy as np

from bosky.objectives.formulas import by_column
from bosky.objectives.line_search import Floats, quantile_of
from bosky.objectives.metrics import Metric, mean_metric
from bosky.objectives.pointwise import Pointwise, derivatives
from bosky.objectives.scores.means import mean_of, row_loss
from bosky.objectives.totals import mean_of_all, unit_of
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import minimum


@kernel
def _stretch(error: float, slope: float) -> float:
    ratio = abs(error) * (1 / slope)
    near = minimum(ratio, 1e9)  # Beyond that, s is the ratio, whose square might overflow.
    return float(math.sqrt(1 + near * near) + (ratio - near))


@derivatives
def _differentiate(margin: float, target: float, slope: float) -> tuple[float, float]:
    """h = 1 / s is the curvature of a parabola that lies above the loss, so no step overshoots.

    The second derivative, 1 / s³, sends a leaf of outliers far past them.
    """
    hessian = 1 / _stretch(margin - target, slope)
    return (margin - target) * hessian, hessian


@row_loss
def _loss(margin: float, target: float, slope: float) -> float:
    error = margin - target
    return error * (error / (_stretch(error, slope) + 1))


class PseudoHuber(Pointwise):
    name, link, metric = "reg:pseudohubererror", "identity", "mphe"
    differentiate = _differentiate

    def __init__(self, targets: Floats, weights: Floats | None, huber_slope: float | None) -> None:
        """Without a slope, each output takes the median distance of its targets from theirs."""
        distances = self._distances(targets, weights)
        slopes = [
            huber_slope or quantile_of(own, weights, 0.5) or mean_of_all(own, weights) or 1.0
            for own in distances
        ]
        super().__init__(len(slopes), np.array(slopes))

    def best_constant(self, targets: Floats, weights: Floats | None) -> Floats:
        """The median stands in for it."""
        return np.array([quantile_of(column, weights, 0.5) for column in by_column(targets)])

    def margin_unit(self, targets: Floats, margins: Floats) -> float:
        return unit_of(margins - by_column(targets))

    def hessian_unit(self, targets: Floats, weights: Floats | None) -> float:
        """That of a far row, so that a group of them can be split off."""
        ratios = self._distances(targets, weights) / self.constants[:, None]
        return min(1 / math.hypot(1, quantile_of(own, weights, 0.99)) for own in ratios)

    def describe(self) -> dict[str, Any]:
        return {"huber_slope": self.constants.squeeze().tolist()}

    def metrics(self) -> list[Metric]:
        return [mean_metric("mphe", mean_of(_loss, self.constants)), *super().metrics()]

    def _distances(self, targets: Floats, weights: Floats | None) -> Floats:
        return np.asarray(abs(by_column(targets) - self.best_constant(targets, weights)[:, None]))
