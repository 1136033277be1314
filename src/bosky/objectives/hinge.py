"""max(0, 1 - t margin), for a label t of ±1."""

from typing import Any

from numpy.typing import NDArray

from bosky.objectives.line_search import Floats
from bosky.objectives.metrics import Metric
from bosky.objectives.pointwise import Pointwise, column_means, derivatives
from bosky.objectives.scores.classes import error_rate
from bosky.objectives.scores.curves import curve_metrics
from bosky.runtime.vectors import select


@derivatives
def _differentiate(margin: float, label: float, _: float) -> tuple[float, float]:
    """The loss has no curvature, so h counts the rows that still have a gradient."""
    sign = 2.0 * label - 1
    is_active = select(sign * margin < 1, 1.0, 0.0)
    return -sign * is_active, is_active


class Hinge(Pointwise):
    name, link, metric = "binary:hinge", "step", "error"
    differentiate = _differentiate

    def best_constant(self, targets: NDArray[Any], weights: Floats | None) -> Floats:
        """The mean of t stands in for it, since at ±1 one class would have no gradient."""
        return 2 * column_means(targets, weights) - 1

    def metrics(self) -> list[Metric]:
        return [error_rate(), *curve_metrics(are_exclusive=False)]
