"""Hash tables from integers to numbers, for kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Call
from bosky.runtime.vectors import select

NO_KEY = -1  # Marks a free place, so no table can hold it.
_GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # 2^64 over the golden ratio: it spreads runs of keys evenly.
_PLACE = np.dtype([("key", np.int64), ("value", np.float64)], align=True)


class Lookups(NamedTuple):
    """Several tables, end to end. A key lies at its hash, or at the next place that was free."""

    first_place: NDArray[np.int64]
    n_bits: NDArray[np.int64]  # A table has 2^n_bits places.
    places: NDArray[np.void]  # A free place holds the table's default.


class Pairs(NamedTuple):
    keys: NDArray[np.int64]
    values: NDArray[np.float64]
    default: float


def build_lookups(tables: Sequence[Pairs]) -> Lookups:
    # At most half full, and small tables far less, so that most searches end at once.
    counts = [len(pairs.keys) for pairs in tables]
    n_bits = np.array([max(2 * n, min(8 * n, 2047), 1).bit_length() for n in counts], np.int64)
    sizes = 1 << n_bits
    lookups = Lookups(np.cumsum(sizes) - sizes, n_bits, np.empty(sizes.sum(), _PLACE))
    for table, pairs in enumerate(tables):
        Call(_fill, lookups, pairs)(table)
    return lookups


@kernel
def look_up(lookups: Lookups, table: int, key: int) -> float:
    value: float = lookups.places[_find_place(lookups, table, key)].value
    return value


@kernel
def _find_place(lookups: Lookups, table: int, key: int) -> int:
    first, n_bits = lookups.first_place[table], lookups.n_bits[table]
    mask = (1 << n_bits) - 1
    # The bits of a round float are all at the top, where multiplying would not mix them.
    place = ((key ^ (key >> 32)) * _GOLDEN >> (64 - n_bits)) & mask
    while True:
        found = lookups.places[first + place].key
        if select(found == NO_KEY, key, found) == key:
            return int(first + place)
        place = (place + 1) & mask


@task
def _fill(table: int, _: int, lookups: Lookups, pairs: Pairs) -> None:
    for i in range(1 << lookups.n_bits[table]):
        place = lookups.places[lookups.first_place[table] + i]
        place.key, place.value = NO_KEY, pairs.default
    for i in range(len(pairs.keys)):
        place = lookups.places[_find_place(lookups, table, pairs.keys[i])]
        place.key, place.value = pairs.keys[i], pairs.values[i]
