"""Statistics of all the training rows that do not depend on their order, or on who holds them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.collective import combine

Floats = NDArray[np.float64]

# A float64 holds the sum of 2²⁸ whole numbers of this many bits exactly.
LIMB_BITS, N_LIMBS = 24, 3
STRIP_ROWS = 2**15
DIGIT_BITS = 8
_SIGN = np.uint64(2**63)


def range_of(numbers: NDArray[Any]) -> tuple[float, float]:
    return combine(float(numbers.min()), min), combine(float(numbers.max()), max)


def unit_of(numbers: Floats) -> float:
    """A power of two near the largest magnitude."""
    least, largest = range_of(numbers)
    return 2.0 ** min(max(-1000, math.frexp(max(largest, -least))[1]), 1000)


def total_by_group(values: Floats, groups: NDArray[Any] | None = None, n_groups: int = 1) -> Floats:
    """The values are cut into whole multiples of ever smaller units, whose sums are exact."""
    unit, sums = unit_of(values), np.zeros((N_LIMBS, n_groups))
    for start in range(0, len(values), STRIP_ROWS):
        strip = slice(start, start + STRIP_ROWS)
        rest = values[strip] / unit
        for limb in sums:
            rest *= 2.0**LIMB_BITS
            whole = np.rint(rest)
            limb += whole.sum() if groups is None else np.bincount(groups[strip], whole, n_groups)
            rest -= whole
    total = np.zeros(n_groups)
    for limb in combine(sums)[::-1]:
        total = (total + limb) / 2.0**LIMB_BITS
    return total * unit


def mean_of_all(values: NDArray[Any], weights: Floats | None) -> float:
    # From the value nearest to zero, so that a constant or a large offset is kept exactly.
    least, largest = range_of(values)
    offset = min(max(least, 0.0), largest)
    if weights is None:
        total = total_by_group(values - offset)[0]
        return float(offset + total / combine(len(values)))
    shares = weights / range_of(weights)[1]  # The plain sum may overflow.
    return float(offset + total_by_group((values - offset) * shares)[0] / total_by_group(shares)[0])


def select_across(
    values: Floats, weights: Floats | None, groups: NDArray[Any], n_groups: int, share: float
) -> Floats:
    """Each group's lowest value that has `share` of the weight at or below it, or 0 if it is empty.

    Workers cannot share a pivot's rows, but can settle its bits from the top by adding up weights.
    """
    bits = (values + 0.0).view(np.uint64)
    keys, groups = np.where(bits < _SIGN, bits | _SIGN, ~bits), groups.astype(np.int64)
    n_digits, each = 2**DIGIT_BITS, np.arange(n_groups)
    found, below, wanted = np.zeros(n_groups, np.uint64), np.zeros(n_groups), None
    for shift in range(64 - DIGIT_BITS, -1, -DIGIT_BITS):
        digits = (keys >> np.uint64(shift)).astype(np.uint8)
        cells = np.bincount(groups * n_digits + digits, weights, n_groups * n_digits)
        masses = combine(cells).reshape(n_groups, n_digits)
        ends = below[:, np.newaxis] + masses.cumsum(axis=1)
        wanted = share * ends[:, -1] if wanted is None else np.minimum(wanted, ends[:, -1])
        chosen = ((ends >= wanted[:, np.newaxis]) & (masses > 0)).argmax(axis=1)
        below = (ends - masses)[each, chosen]
        found |= chosen.astype(np.uint64) << np.uint64(shift)
        kept = np.flatnonzero(digits == chosen[groups])
        keys, groups, weights = keys[kept], groups[kept], None if weights is None else weights[kept]
    numbers = np.where(found < _SIGN, ~found, found ^ _SIGN).view(np.float64)
    return np.where(masses.any(axis=1), numbers, 0.0)
