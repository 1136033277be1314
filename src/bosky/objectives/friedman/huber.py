"""Huber's loss: half the squared error up to an error of delta, and linear beyond it."""

import math

import numpy as np

from bosky.objectives.friedman.quantile import AbsoluteError
from bosky.objectives.line_search import Floats, Leaves, quantile_of
from bosky.objectives.loss import Loss, Slopes


class Huber(Loss):
    """Each round sets `delta` to the `alpha` quantile of the absolute errors."""

    name, link = "reg:huber", "identity"

    def __init__(self, alpha: float) -> None:
        self._alpha, self.delta = alpha, math.inf

    def best_constant(self, targets: Floats, weights: Floats | None) -> Floats:
        """The median stands in for it, since delta depends on the errors."""
        return AbsoluteError().best_constant(targets, weights)

    def row_losses(self, targets: Floats, margins: Floats) -> Floats:
        errors = targets - margins[0]
        clipped = self._clip(errors)
        return np.asarray(clipped * (errors - clipped / 2))

    def slopes(self, targets: Floats, margins: Floats, weights: Floats | None) -> list[Slopes]:
        errors = targets - margins[0]
        self.delta = quantile_of(np.abs(errors), weights, self._alpha)
        return [Slopes(self._clip(errors))]

    def search_leaves(
        self, leaves: Leaves, targets: Floats, margins: Floats, slopes: Slopes
    ) -> Floats:
        """Friedman's one step from the median."""
        errors = targets - margins
        medians = leaves.quantiles(errors, 0.5)
        return medians + leaves.ratios(self._clip(errors - medians.take(leaves.of_row)))

    def _clip(self, errors: Floats) -> Floats:
        return errors.clip(-self.delta, self.delta)
