"""The lists of numbers that each tree has in another library's file, read for all trees at once.

A first pass, which each format has its own way to make, finds where the lists lie.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.formats.decimals import Bytes, Decimals, list_decimals, read_decimal
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import reinterpret, signed
from bosky.runtime.team import Call

# A span has a form, and where its items start and end. The form is one of these, or else the
# UBJSON marker that all the items share.
FORM, START, END, COUNT = range(4)
ABSENT, TEXT, MARKED = range(3)

_INT8, _UINT8, _INT16, _INT32, _INT64, _FLOAT32, _FLOAT64 = b"iUIlLdD"
_COMMA, _SPACE = b", "
_MAX_INT32 = 2**31 - 1
_NO_INTEGERS, _NO_FLOATS = np.empty((0, 0), np.int32), np.empty((0, 0))
_TREES_AT_ONCE = 256


class _Reading(NamedTuple):
    data: Bytes
    spans: NDArray[np.int64]
    keys: NDArray[np.int64]
    counts: NDArray[np.int64]
    is_single: bool
    # One of these has a row for each key.
    integers: NDArray[np.int32]
    floats: NDArray[np.float64]


class Lists:
    def __init__(self, data: Bytes, keys: Sequence[str], spans: NDArray[np.int64]) -> None:
        """`spans` is (trees, keys, 4). No span may reach the end of `data`."""
        self.n_trees = len(spans)
        self._data, self._keys, self._spans = data, keys, spans

    def has(self, key: str) -> NDArray[np.bool_]:
        return np.asarray(self._spans[:, self._keys.index(key), FORM] != ABSENT)

    def count(self, key: str) -> NDArray[np.int64]:
        """The items in each tree's list, if the first pass counted them."""
        return self._spans[:, self._keys.index(key), COUNT].copy()

    def take(self, trees: NDArray[Any]) -> "Lists":
        return Lists(self._data, self._keys, self._spans[trees])

    def read(self, keys: Sequence[str], counts: NDArray[Any] | int, dtype: Any) -> NDArray[Any]:
        """A row for each key, in which each tree has its count of items.

        An int32 that would overflow is clipped. A float32 is rounded, but given as float64.
        """
        counts = np.full(self.n_trees, counts, np.int64)
        is_whole, positions = dtype is np.int32, np.array([self._keys.index(key) for key in keys])
        n_items = int(counts.sum())
        if n_items > len(self._data):
            raise _miscounted(keys[0])
        items = np.empty((len(keys), n_items), np.int32 if is_whole else np.float64)
        outputs = (items, _NO_FLOATS) if is_whole else (_NO_INTEGERS, items)
        reading = _Reading(
            self._data, self._spans, positions, counts, dtype is np.float32, *outputs
        )
        call, n_read = Call(_read_lists, reading, list_decimals(), is_long=True), 0
        for tree in range(0, self.n_trees, _TREES_AT_ONCE):
            if (n_read := call(tree, n_read)) < 0:
                row, is_miscounted = divmod(~n_read, 2)
                if is_miscounted:
                    raise _miscounted(keys[row])
                raise ValueError(f"{keys[row]!r} must hold {'integers' if is_whole else 'numbers'}")
        return items


def _miscounted(key: str) -> ValueError:
    return ValueError(f"a tree's {key!r} has the wrong number of entries")


@task
def _read_lists(first_tree: int, n_read: int, reading: _Reading, decimals: Decimals) -> int:
    """How many items a row then has, or the complement of 2 * row + whether a count was wrong."""
    data, spans = reading.data, reading.spans
    for tree in range(first_tree, min(first_tree + _TREES_AT_ONCE, len(spans))):
        count = reading.counts[tree]
        for row in range(len(reading.keys)):
            key = reading.keys[row]
            form, at, end = spans[tree, key, FORM], spans[tree, key, START], spans[tree, key, END]
            if form > TEXT and spans[tree, key, COUNT] != count:
                return ~(2 * row + 1)
            if _copy_usual(reading, form, at, row, n_read, count):
                continue
            for i in range(n_read, n_read + count):
                if form > TEXT:
                    marker = signed(data[at]) if form == MARKED else form
                    at += form == MARKED
                    number, at = read_binary(data, at, marker), at + size_of(marker)
                else:
                    at = _skip_gap(data, at, end)
                    if at >= end:
                        return ~(2 * row + 1)
                    number, at = read_decimal(data, at, decimals)
                    if at < 0 or (at < end and not _is_gap(data[at])):
                        return ~(2 * row)
                if not _put(reading, row, i, number):
                    return ~(2 * row)
            if _skip_gap(data, at, end) != end:
                return ~(2 * row + 1)
        n_read += count
    return n_read


@kernel
def _copy_usual(reading: _Reading, form: int, at: int, row: int, first: int, count: int) -> bool:
    """The forms that XGBoost writes have loops of their own, which become vector code."""
    data, integers, floats = reading.data, reading.integers, reading.floats
    if form == _INT32 and len(integers):
        for i in range(count):
            integers[row, first + i] = _read_big_endian(data, at + 4 * i, 4)
    elif form == _UINT8 and len(integers):
        for i in range(count):
            integers[row, first + i] = data[at + i]
    elif form == _FLOAT32 and len(floats):
        for i in range(count):
            bits = np.int32(_read_big_endian(data, at + 4 * i, 4))
            floats[row, first + i] = reinterpret(bits, np.float32)
    else:
        return False
    return True


@kernel
def _put(reading: _Reading, row: int, i: int, number: float) -> bool:
    if len(reading.floats):
        reading.floats[row, i] = np.float32(number) if reading.is_single else number
        return True
    reading.integers[row, i] = int(min(max(number, -_MAX_INT32), _MAX_INT32))
    return bool(np.floor(number) == number and abs(number) < math.inf)


@kernel
def _is_gap(letter: np.uint8) -> bool:
    return bool((letter <= _SPACE) | (letter == _COMMA))


@kernel
def _skip_gap(data: Bytes, at: int, end: int) -> int:
    while at < end and _is_gap(data[at]):
        at += 1
    return at


@kernel
def size_of(marker: int) -> int:
    """The bytes of a number in UBJSON; 0 if the marker is not a number's."""
    if marker == _INT64 or marker == _FLOAT64:  # noqa: SIM109
        return 8
    return 4 * (marker in (_INT32, _FLOAT32)) + 2 * (marker == _INT16) + (marker in (_INT8, _UINT8))


@kernel
def read_binary(data: Bytes, at: int, marker: int) -> float:
    size = size_of(marker)
    bits = _read_big_endian(data, at, size)
    if marker == _FLOAT64:
        return float(reinterpret(bits, np.float64))
    if marker == _FLOAT32:
        return np.float64(reinterpret(np.int32(bits), np.float32))
    return float(bits if marker == _UINT8 else bits << 64 - 8 * size >> 64 - 8 * size)


@kernel
def _read_big_endian(data: Bytes, at: int, size: int) -> int:
    bits = 0
    for i in range(size):
        bits = bits << 8 | signed(data[at + i])
    return bits
