"""Rows to learn from, or to score a model on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.table import Table
from bosky.objectives.totals import mean_of_all, range_of


class Sample(NamedTuple):
    table: Table
    targets: NDArray[Any]  # Numbers, or the positions of labels among the classes.
    weights: NDArray[np.float64] | None = None  # All above zero.
    margins: NDArray[np.float64] | None = None  # (rows, outputs), in place of the base margin.

    def take(self, rows: NDArray[np.int64]) -> "Sample":
        return Sample(
            self.table.take(rows),
            self.targets[rows],
            None if self.weights is None else self.weights[rows],
            None if self.margins is None else self.margins[rows],
        )

    @property
    def relative_weights(self) -> NDArray[np.float64] | None:
        """None if the weights are equal. Or else scaled, without rounding, so that sums fit."""
        if self.weights is None:
            return None
        least, largest = range_of(self.weights)
        return None if least == largest else np.ldexp(self.weights, -np.frexp(largest)[1])

    @property
    def mean_weight(self) -> float:
        if self.weights is None:
            return 1.0
        largest = range_of(self.weights)[1]  # The plain sum may overflow.
        return largest * mean_of_all(self.weights / largest, None)
