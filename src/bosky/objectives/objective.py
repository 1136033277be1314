"""What the histogram booster needs to know of a loss. Its derivatives are float32."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.gradients import Gradients
from bosky.objectives.loss import Loss
from bosky.runtime.team import Team


class Objective(Loss):
    metric: ClassVar[str]  # The default one.
    has_constant_hessian: ClassVar[bool] = False

    def margin_of(self, base_score: float) -> float:
        """The margin that stands for a `base_score`, which is in the units of a prediction."""
        return base_score

    def margin_unit(self, targets: NDArray[Any], margins: NDArray[np.float64]) -> float:
        """A power of two near the largest step that a leaf may need to take."""
        return 1.0

    @abstractmethod
    def bind(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> Callable[[], None]:
        """A function that fills `gradients`. Each round calls it for every output, in order."""


def class_shares(
    labels: NDArray[np.int32], weights: NDArray[np.float64] | None, n_classes: int
) -> NDArray[np.float64]:
    """Each class's share of the weight, kept above zero so that its logarithm is finite."""
    totals = np.bincount(labels, None if weights is None else weights / weights.max(), n_classes)
    return np.asarray(np.maximum(totals / totals.sum(), 1e-15))
