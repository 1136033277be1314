"""Sorts a column by radix. NumPy's sort takes three times as long on some processors."""

import math

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import reinterpret, signed
from bosky.runtime.vectors import maximum, minimum, rint, select

# An item holds a row in its low bits, and above that the leading digits of the row's value.
ROW_BITS = 30
ROW_MASK = 2**ROW_BITS - 1
DIGIT_BITS, N_DIGITS = 11, 3
RADIX = 1 << DIGIT_BITS
SHORT_RUN = 64  # Sorted by insertion.


def sorting_scratch(n_rows: int) -> int:
    """How many int64 `sort_rows` needs."""
    return n_rows + N_DIGITS * RADIX


@kernel
def sort_rows(
    values: NDArray[np.float64], rows: NDArray[np.int64], scratch: NDArray[np.int64]
) -> int:
    """List the rows that are not NaN in `rows`, by value and then by row, and count them."""
    n_present = 0
    for row in range(len(values)):
        rows[n_present] = row
        n_present += values[row] == values[row]
    # Rows whose leading digits agree form a run, which the second sweep sorts by the other digits.
    for sweep in range(2):
        start, has_more_digits = 0, False
        while start < n_present:
            stop = start + 1 if sweep else n_present
            while stop < n_present and rows[stop] >> ROW_BITS == rows[start] >> ROW_BITS:
                stop += 1
            if stop - start > SHORT_RUN:
                has_more_digits |= _sort_by_leading_digits(values, rows[start:stop], scratch)
            elif stop - start > 1:
                _sort_by_insertion(values, rows[start:stop])
            start = stop
        if not has_more_digits:
            break
    for i in range(n_present):
        rows[i] &= ROW_MASK
    return n_present


@kernel
def _key(value: float, is_whole: bool, is_single: bool) -> int:
    """An integer that sorts as the value does. That of a float32 needs only one sweep."""
    if is_whole:
        return int(value)
    single = signed(reinterpret(np.float32(abs(value)), np.int32))
    magnitude = select(is_single, single, reinterpret(abs(value), np.int64))
    return int(select(value < 0, -magnitude, magnitude))


@kernel
def _sort_by_leading_digits(
    values: NDArray[np.float64], items: NDArray[np.int64], scratch: NDArray[np.int64]
) -> bool:
    """Sort by the first digits in which the keys differ, and say if they have more after those."""
    counts, spare = scratch[: N_DIGITS * RADIX], scratch[N_DIGITS * RADIX :]
    least, most, are_whole, are_single = math.inf, -math.inf, True, True
    for i in range(len(items)):
        value = values[items[i] & ROW_MASK]
        least, most = minimum(least, value), maximum(most, value)
        are_whole &= value == rint(value)
        are_single &= value == np.float32(value)
    if least == most:
        return False
    # Small whole numbers are their own keys, and often need only one pass.
    are_whole &= max(-least, most) < 2.0**52
    lowest = _key(least, are_whole, are_single)
    spread, shift, n_places = np.uint64(_key(most, are_whole, are_single) - lowest), np.uint64(0), 1
    while spread >> shift >= np.uint64(RADIX**N_DIGITS):
        shift += np.uint64(1)
    while spread >> shift >> np.uint64(n_places * DIGIT_BITS):
        n_places += 1

    source, target = (spare, items) if n_places & 1 else (items, spare)  # To end in `items`.
    for i in range(n_places * RADIX):
        counts[i] = 0
    dropped = np.uint64(0)
    for i in range(len(items)):
        row = items[i] & ROW_MASK
        offset = np.uint64(_key(values[row], are_whole, are_single) - lowest)
        digits = np.int64(offset >> shift)
        dropped |= offset - (offset >> shift << shift)
        source[i] = digits << ROW_BITS | row
        for place in range(N_DIGITS):
            if place < n_places:
                counts[place * RADIX + (digits >> place * DIGIT_BITS & RADIX - 1)] += 1
    for place in range(n_places):
        starts, total = counts[place * RADIX :], 0
        for digit in range(RADIX):
            starts[digit], total = total, total + starts[digit]
        for i in range(len(items)):
            digit = source[i] >> ROW_BITS + place * DIGIT_BITS & RADIX - 1
            target[starts[digit]] = source[i]
            starts[digit] += 1
        source, target = target, source
    return bool(dropped)


@kernel
def _sort_by_insertion(values: NDArray[np.float64], items: NDArray[np.int64]) -> None:
    for i in range(1, len(items)):
        item, hole = items[i], i
        while hole and values[items[hole - 1] & ROW_MASK] > values[item & ROW_MASK]:
            items[hole], hole = items[hole - 1], hole - 1
        items[hole] = item


@kernel
def sort_by_high_half(
    items: NDArray[np.int64], spare: NDArray[np.int64], counts: NDArray[np.int64]
) -> None:
    """Sort distinct integers whose high halves are not negative. `counts` has RADIX places."""
    n_items = len(items)
    if n_items <= SHORT_RUN:  # Counting the smaller ones has no branch to mispredict.
        for i in range(n_items):
            spare[i] = items[i]
        for i in range(n_items):
            n_smaller = 0
            for j in range(n_items):
                n_smaller += spare[j] < spare[i]
            items[n_smaller] = spare[i]
        return

    lowest, highest = 2**31, 0
    for i in range(n_items):
        lowest, highest = minimum(lowest, items[i] >> 32), maximum(highest, items[i] >> 32)
    n_bits = most_bits = 0
    while (highest - lowest) >> n_bits:
        n_bits += 1
    while n_items >> most_bits and most_bits < DIGIT_BITS:  # No more counts than twice the items.
        most_bits += 1
    n_passes = -(-n_bits // most_bits)
    source, target = items, spare[:n_items]
    for place in range(n_passes):
        bits = -(-n_bits // n_passes)
        shift, mask, total = place * bits, (1 << bits) - 1, 0
        for digit in range(mask + 1):
            counts[digit] = 0
        for i in range(n_items):
            counts[((source[i] >> 32) - lowest) >> shift & mask] += 1
        for digit in range(mask + 1):
            counts[digit], total = total, total + counts[digit]
        for i in range(n_items):
            digit = ((source[i] >> 32) - lowest) >> shift & mask
            target[counts[digit]] = source[i]
            counts[digit] += 1
        source, target = target, source
    for i in range(n_items if n_passes & 1 else 0):
        items[i] = source[i]
