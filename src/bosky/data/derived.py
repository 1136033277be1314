"""Derived columns: numbers that a model works out from the user's columns, and splits on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Of two columns that are not categories. A result of NaN is missing.
ARITHMETIC = ("difference", "sum", "product", "ratio")
# Of one datetime column, in UTC: 1 to 12; 1 to 31; 0 for Monday to 6; and 0 to 24 with fractions.
CALENDAR = ("month", "day", "weekday", "hour")
# Of one to three categories.
LOOKUP = "lookup"


class Derived(NamedTuple):
    """Trees number derived columns after those of the schema.

    A lookup's key for a row is a number with one digit for each column, the first the highest. The
    digit is 0 for a missing value and else the code plus 1, so its base is the levels plus 1.
    """

    operation: str
    columns: tuple[int, ...]  # Positions in the schema.
    # For a lookup.
    keys: NDArray[np.int64] = np.empty(0, np.int64)  # Rising.
    values: NDArray[np.float64] = np.empty(0)
    default: float = 0.0  # For any other key.
