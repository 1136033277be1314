"""The pinball loss, whose best constant is a quantile, and the absolute error."""

import numpy as np

from bosky.objectives.line_search import Floats, Leaves, quantile_of
from bosky.objectives.loss import Loss, Slopes


class Quantile(Loss):
    """An error y - margin costs `alpha` a unit if it is positive, and else 1 - `alpha`."""

    name, link = "reg:quantileerror", "identity"
    _scale = 1.0

    def __init__(self, alpha: float) -> None:
        self._alpha = alpha

    def best_constant(self, targets: Floats, weights: Floats | None) -> Floats:
        if weights is None or weights.min() == weights.max():
            return np.quantile(targets, [self._alpha])
        return np.array([quantile_of(targets, weights, self._alpha)])

    def row_losses(self, targets: Floats, margins: Floats) -> Floats:
        return np.asarray((targets - margins[0]) * self._descend(targets, margins))

    def slopes(self, targets: Floats, margins: Floats, weights: Floats | None) -> list[Slopes]:
        return [Slopes(self._descend(targets, margins))]

    def search_leaves(
        self, leaves: Leaves, targets: Floats, margins: Floats, slopes: Slopes
    ) -> Floats:
        return leaves.quantiles(targets - margins, self._alpha)

    def _descend(self, targets: Floats, margins: Floats) -> Floats:
        return np.asarray(self._scale * (self._alpha - (targets < margins[0])))


class AbsoluteError(Quantile):
    name = "reg:absoluteerror"
    _scale = 2.0

    def __init__(self) -> None:
        super().__init__(0.5)
