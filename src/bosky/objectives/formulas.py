"""What the formulas of objectives and of metrics take."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Of a row's margin, its target, and the output's constant, such as a quantile's alpha.
Formula = Callable[[float, float, float], Any]


def by_column(targets: NDArray[Any]) -> NDArray[Any]:
    """Targets of shape (rows,) or (rows, columns), as (columns, rows)."""
    return np.ascontiguousarray(targets.reshape(len(targets), -1).T)
