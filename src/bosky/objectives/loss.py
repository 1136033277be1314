"""What Friedman's boosting needs to know of a loss. All of it is in float64."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.line_search import Floats, Leaves


class Slopes(NamedTuple):
    """One output's derivatives, for each row and without its weight."""

    descent: Floats  # The negative gradient.
    curvature: Floats = np.empty(0)  # The second derivative, if the line search uses it.


class Goal(ABC):
    """What any booster minimises.

    Targets are float64 numbers, or the int32 positions of labels among the classes. Margins have
    the shape (outputs, rows).
    """

    name: str
    link: str
    n_outputs = 1

    @abstractmethod
    def best_constant(self, targets: NDArray[Any], weights: Floats | None) -> Floats:
        """The margin of each output that minimises the loss."""


class Loss(Goal):
    """Margins are C-contiguous."""

    # False if the tree's own values, the means of the negative gradient, are the best steps.
    needs_line_search: ClassVar[bool] = True
    # Scores are this many times the loss, as scikit-learn reports them.
    score_factor: ClassVar[float] = 1.0

    @abstractmethod
    def row_losses(self, targets: NDArray[Any], margins: Floats) -> Floats: ...

    @abstractmethod
    def slopes(
        self, targets: NDArray[Any], margins: Floats, weights: Floats | None
    ) -> list[Slopes]:
        """Begin a round. The weights are for a loss that adapts to the rows."""

    def search_leaves(
        self, leaves: Leaves, targets: NDArray[Any], margins: Floats, slopes: Slopes
    ) -> Floats:
        """Each leaf's step from one output's `margins`. Unless overridden, it is Newton's."""
        return leaves.ratios(slopes.descent, slopes.curvature)
