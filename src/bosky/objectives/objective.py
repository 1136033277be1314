"""What second-order boosting needs to know of a loss. Its derivatives are float32."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.gradients import Gradients
from bosky.objectives.line_search import Floats
from bosky.objectives.loss import Goal
from bosky.objectives.metrics import Metric
from bosky.objectives.totals import range_of, total_by_group
from bosky.runtime.collective import combine
from bosky.runtime.team import Team


class Objective(Goal):
    """Targets have the shape (rows,) or (rows, columns)."""

    metric: str  # The default one.
    has_constant_hessian: ClassVar[bool] = False
    max_delta_step = 0.0  # The default one; 0 for no limit.
    # If not empty, a leaf of each output is set to this quantile of its rows' errors.
    leaf_quantiles: tuple[float, ...] = ()

    @abstractmethod
    def bind(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> Callable[[], None]:
        """A function that fills `gradients`. Each round calls it for every output, in order."""

    @abstractmethod
    def metrics(self) -> list[Metric]:
        """All that can score its models."""

    def describe(self) -> dict[str, Any]:
        """Its own parameters, for the model's details."""
        return {}

    def check_targets(self, targets: NDArray[Any], name: str) -> None:
        """Raise ValueError if the loss is not defined for them."""

    def margin_of(self, base_score: float) -> float:
        """The margin that stands for a `base_score`, which is in the units of a prediction."""
        if self.link == "logistic":
            if not 0 < base_score < 1:
                raise ValueError(f"base_score must be above 0 and below 1 here, not {base_score}.")
            return float(np.log(base_score / (1 - base_score)))
        if self.link == "exp":
            if base_score <= 0:
                raise ValueError(f"base_score must be above 0 here, not {base_score}.")
            return float(np.log(base_score))
        return base_score

    def margin_unit(self, targets: NDArray[Any], margins: Floats) -> float:
        """A power of two near the largest step that a leaf may need to take."""
        return 1.0

    def hessian_unit(self, targets: NDArray[Any], weights: Floats | None) -> float:
        """The hessian of one typical row, if it depends on the scale of the targets.

        The default penalties are multiples of it.
        """
        return 1.0

    def strata(self, targets: NDArray[Any]) -> NDArray[Any] | None:
        """Codes for the kinds of row of which every fold needs its share."""
        return targets if targets.ndim == 1 and targets.dtype.kind == "i" else None

    def queries(self, targets: NDArray[Any]) -> NDArray[np.int64] | None:
        """Codes for the groups of rows that a fold must take whole."""
        return None

    def require(self, holds: NDArray[np.bool_], targets: Floats, name: str, rule: str) -> None:
        if not holds.all():
            raise ValueError(
                f"For objective {self.name!r}, {name} must {rule}, but holds {targets[~holds][0]}."
            )


def class_shares(labels: NDArray[np.int32], weights: Floats | None, n_classes: int) -> Floats:
    """Each class's share of the weight, kept above zero so that its logarithm is finite."""
    if weights is None:
        totals = combine(np.bincount(labels, minlength=n_classes).astype(np.float64))
    else:
        totals = total_by_group(weights / range_of(weights)[1], labels, n_classes)
    return np.asarray(np.maximum(totals / totals.sum(), 1e-15))
