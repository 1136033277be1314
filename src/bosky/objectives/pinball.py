"""Quantiles and the absolute error. Gradients choose the splits; quantiles set the leaves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bosky.objectives.formulas import by_column
from bosky.objectives.line_search import Floats, quantile_of
from bosky.objectives.metrics import Metric, mean_metric
from bosky.objectives.pointwise import Pointwise, derivatives
from bosky.objectives.scores.means import mean_of, row_loss
from bosky.runtime.vectors import select


# A row that is met exactly pulls neither way. Or else whole-numbered targets would hide those
# on one side of the prediction, and no split would gain.
@derivatives
def _differentiate_pinball(margin: float, target: float, alpha: float) -> tuple[float, float]:
    return select(margin > target, 1 - alpha, select(margin < target, -alpha, 0.0)), 1.0


@derivatives
def _differentiate_absolute(margin: float, target: float, _: float) -> tuple[float, float]:
    return select(margin > target, 1.0, select(margin < target, -1.0, 0.0)), 1.0


@row_loss
def _pinball(prediction: float, target: float, alpha: float) -> float:
    return float((prediction - target) * select(prediction > target, 1 - alpha, -alpha))


class Quantiles(Pointwise):
    """Several rising quantiles of one target, or one quantile of each of several targets."""

    name, link, metric = "reg:quantileerror", "identity", "quantile"
    differentiate, has_constant_hessian = _differentiate_pinball, True

    def __init__(self, n_columns: int, quantile_alpha: Sequence[float]) -> None:
        if len(quantile_alpha) > 1:
            if n_columns > 1:
                raise ValueError("Several quantile_alpha need y of one column.")
            self.link = "sorted"
        super().__init__(n_columns * len(quantile_alpha), np.array(quantile_alpha))
        self.leaf_quantiles = tuple(self.constants.tolist())

    def best_constant(self, targets: Floats, weights: Floats | None) -> Floats:
        columns = np.broadcast_to(by_column(targets), (self.n_outputs, len(targets)))
        pairs = zip(columns, self.leaf_quantiles, strict=True)
        return np.array([quantile_of(column, weights, alpha) for column, alpha in pairs])

    def describe(self) -> dict[str, Any]:
        return {"quantile_alpha": list(self.leaf_quantiles)}

    def metrics(self) -> list[Metric]:
        own = mean_metric("quantile", mean_of(_pinball, self.constants, self.link))
        return [own, *super().metrics()]


class Medians(Quantiles):
    name, metric, differentiate = "reg:absoluteerror", "mae", _differentiate_absolute

    def __init__(self, n_columns: int) -> None:
        super().__init__(n_columns, [0.5])
