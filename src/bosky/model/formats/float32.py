"""Thresholds for libraries that round their input to float32 and test `x < condition`."""

import numpy as np
from numpy.typing import NDArray

_PAST_LARGEST = 2.0**128  # Where float32 would put its next number. Rounding treats it as infinity.


def to_conditions(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Conditions that every finite float32 is below exactly if it is at most the threshold."""
    with np.errstate(over="ignore", under="ignore"):
        nearest = thresholds.astype(np.float32)
        return np.where(nearest > thresholds, nearest, np.nextafter(nearest, np.float32(np.inf)))


def to_thresholds(conditions: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each condition, the highest float64 that rounds to a float32 below it."""
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        below = np.nextafter(conditions, np.float32(-np.inf))
        low, high = (
            ends.astype(np.float64).clip(-_PAST_LARGEST, _PAST_LARGEST)
            for ends in (below, conditions)
        )
        middle = (low + high) / 2
        thresholds = np.where(middle.astype(np.float32) < conditions, middle, _step_down(middle))
    return np.where(conditions == -np.inf, -np.inf, thresholds)


def _step_down(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """The next float64 down from finite numbers other than zero; quicker than `nextafter`."""
    bits = numbers.view(np.int64)
    return np.asarray(bits - np.sign(bits)).view(np.float64)
