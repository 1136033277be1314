"""Makes an array small at the speed of a copy: it drops the zeros, and narrows what is left.

Leaves have no threshold or gain, covers are often counts, and most class shares are zero. A
general compressor saves a fifth more, and takes ten times as long.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import reinterpret, signed
from bosky.runtime.team import Call

_WORD = 64  # Items to a word of the mask.
_MIN_ITEMS = 256  # Fewer do not repay the calls.
_MIN_ZERO_SHARE = 1 / 8
_NOT_WHOLE, _NOT_SINGLE = 1 << 32, 1 << 33


class Stored(NamedTuple):
    mask: NDArray[np.uint64] | None  # The items whose bit is clear are zero, and left out.
    items: NDArray[Any]


class _Masked(NamedTuple):
    mask: NDArray[np.uint64]
    whole: NDArray[np.uint64]
    kept: NDArray[np.uint64]


class _Floats(NamedTuple):
    values: NDArray[np.float64]


def count_mask_words(n_items: int) -> int:
    return -(-n_items // _WORD)


def shrink(array: NDArray[Any]) -> Stored:
    """Every bit can be restored."""
    items, mask = np.ascontiguousarray(array).reshape(-1), None
    if len(items) < _MIN_ITEMS or items.itemsize == 1:
        return Stored(mask, items)
    if items.itemsize == 8:
        whole = items.view(np.uint64)
        n_kept = np.count_nonzero(whole)
        if n_kept <= len(items) * (1 - _MIN_ZERO_SHARE):
            mask = np.zeros(count_mask_words(len(items)), np.uint64)
            kept = np.empty(n_kept + 1, np.uint64)  # A zero at the end is written too.
            if n_kept:
                Call(_drop_zeros, _Masked(mask, whole, kept), is_long=True)()
            items = kept[:-1].view(items.dtype)
    return Stored(mask, items.astype(_find_narrowest(items), copy=False))


def restore(stored: Stored, dtype: np.dtype[Any], n_items: int) -> NDArray[Any]:
    """As a new array."""
    mask, items = stored
    if mask is None:
        return items.astype(dtype)
    array = (np.empty if len(items) else np.zeros)(n_items, dtype)
    array[: len(items)] = items
    whole = array.view(np.uint64)
    if len(items) or mask.any():
        masked = _Masked(mask.astype(np.uint64), whole, whole[: len(items)])
        if Call(_restore_zeros, masked, is_long=True)():
            raise ValueError("its mask does not match its items")
    return array


def _find_narrowest(items: NDArray[Any]) -> Any:
    if items.dtype == np.float64:
        found = Call(_survey, _Floats(items), is_long=True)()
        if found & _NOT_WHOLE:
            return np.float64 if found & _NOT_SINGLE else np.float32
        return np.min_scalar_type(found & ~_NOT_SINGLE)
    low, high = int(items.min(initial=0)), int(items.max(initial=0))
    narrow = np.min_scalar_type(min(low, -high - 1) if low else high)
    return narrow if narrow.itemsize < items.itemsize else items.dtype


@task
def _survey(_: int, __: int, floats: _Floats) -> int:
    """The bits of all the whole numbers, and a flag for each type that some number does not fit."""
    found = 0
    for i in range(len(floats.values)):
        value = floats.values[i]
        whole = np.int32(value if (value > 0) & (value < 2.0**31) else 0.0)
        is_whole = reinterpret(np.float64(whole), np.int64) == reinterpret(value, np.int64)
        found |= whole | (not is_whole) * _NOT_WHOLE | (np.float32(value) != value) * _NOT_SINGLE
    return found


@task
def _drop_zeros(_: int, __: int, masked: _Masked) -> int:
    n_kept = 0
    for word in range(len(masked.mask)):
        bits = 0
        for bit in range(_count_items(masked, word)):
            item = masked.whole[word * _WORD + bit]
            masked.kept[n_kept] = item
            is_kept = signed(item) != 0
            n_kept += is_kept
            bits |= is_kept << bit
        masked.mask[word] = bits
    return 0


@task
def _restore_zeros(_: int, __: int, masked: _Masked) -> int:
    """From the end, since `kept` is the start of `whole`. Returns how many items were left over."""
    n_left = len(masked.kept)
    for word in range(len(masked.mask) - 1, -1, -1):
        bits = signed(masked.mask[word])
        for bit in range(_count_items(masked, word) - 1, -1, -1):
            is_kept = bits >> bit & 1
            n_left -= is_kept
            masked.whole[word * _WORD + bit] = signed(masked.whole[max(n_left, 0)]) & -is_kept
    return n_left


@kernel
def _count_items(masked: _Masked, word: int) -> int:
    return min(_WORD, len(masked.whole) - word * _WORD)
