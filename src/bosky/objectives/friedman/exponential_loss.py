"""AdaBoost's loss, exp(-t F) for a label t of ±1, where F is half the log odds."""

from typing import Any

from numpy.typing import NDArray

from bosky.objectives.line_search import Floats
from bosky.objectives.logistic import Logistic
from bosky.objectives.loss import Loss, Slopes
from bosky.runtime.precise import exponentiate


class ExponentialLoss(Loss):
    """The margin is 2 F, so that a model needs no link of its own.

    The loss is doubled too, so that its gradient is the textbook's.
    """

    name, link, score_factor = "binary:exponential", "logistic", 0.5

    def best_constant(self, targets: NDArray[Any], weights: Floats | None) -> Floats:
        return Logistic().best_constant(targets, weights)

    def row_losses(self, targets: NDArray[Any], margins: Floats) -> Floats:
        return 2 * exponentiate((0.5 - targets) * margins[0])

    def slopes(
        self, targets: NDArray[Any], margins: Floats, weights: Floats | None
    ) -> list[Slopes]:
        losses = self.row_losses(targets, margins)
        return [Slopes((targets - 0.5) * losses, losses / 4)]
