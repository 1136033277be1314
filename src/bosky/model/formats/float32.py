"""Thresholds for libraries that round their input to float32 and test `x < condition`."""

import numpy as np
from numpy.typing import NDArray

_PAST_LARGEST = 2.0**128  # Where float32 would put its next number. Rounding treats it as infinity.
_DIGITS = 7  # About as many as float32 tells apart.
_EXACT_POWER = 22  # The last power of ten that is a float64.


def to_conditions(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Conditions that every finite float32 is below exactly if it is at most the threshold."""
    with np.errstate(over="ignore", under="ignore"):
        nearest = thresholds.astype(np.float32)
        return np.where(nearest > thresholds, nearest, np.nextafter(nearest, np.float32(np.inf)))


def choose_conditions(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Conditions for data that may be float64.

    Halfway between 0.1 and 0.3, a threshold is 0.2 but for its last bits, and other rows hold 0.2.
    That decimal, and not its float32, has to keep its branch.
    """
    with np.errstate(all="ignore"):
        sizes = np.abs(thresholds)
        scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(sizes))).clip(0, _EXACT_POWER)
        decimals = np.rint(thresholds * scale) / scale
        is_decimal = (np.abs(decimals - thresholds) < 1e-12 * sizes) & (sizes < 10**_DIGITS)
    conditions, decimals = to_conditions(thresholds), decimals[is_decimal]
    rounded, goes_left = decimals.astype(np.float32), decimals <= thresholds[is_decimal]
    conditions[is_decimal] = np.where(goes_left, np.nextafter(rounded, np.float32(np.inf)), rounded)
    return conditions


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
