"""Arrays as JSON text. Python would spend most of an export on formatting their numbers."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.formats.templates import Ragged, cut
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import copy_bytes, reinterpret
from bosky.runtime.team import Call

_WIDEST = 21  # The most characters of a number and its comma.
_DIGITS = 9  # They tell every float32 apart, so an error in the last of float64's does no harm.
_LEAST_POWER = -46
_POWERS = 10.0 ** np.arange(_LEAST_POWER, _DIGITS - _LEAST_POWER, dtype=np.float64)
_LOG10_OF_2 = math.log10(2)
_ZERO, _MINUS, _POINT, _E, _COMMA, _OPEN, _CLOSE = b"0-.E,[]"
_INFINITY = np.frombuffer(b"Infinity", np.uint8)
_LISTS_AT_ONCE = 64


class _Page(NamedTuple):
    first: NDArray[np.int64]
    # One of these has the items.
    integers: NDArray[np.int64]
    floats: NDArray[np.float32]
    powers: NDArray[np.float64]  # Of ten, from _LEAST_POWER on.
    quads: NDArray[np.uint8]  # 0000 to 9999.
    infinity: NDArray[np.uint8]
    text: NDArray[np.uint8]
    first_letter: NDArray[np.int64]


def write_lists(lists: Ragged) -> list[memoryview]:
    """The text of each list of integers or of float32."""
    items, first = lists.items, lists.first
    integers, floats = (items[:0], items) if items.dtype.kind == "f" else (items, items[:0])
    numbers = np.ascontiguousarray(integers, np.int64), np.ascontiguousarray(floats, np.float32)
    text = np.empty(_WIDEST * len(items) + 2 * len(first), np.uint8)
    page = _Page(first, *numbers, _POWERS, _list_quads(), _INFINITY, text, np.zeros_like(first))
    call = Call(_write_lists, page, is_long=True)
    for start in range(0, len(first) - 1, _LISTS_AT_ONCE):
        call(start)
    return cut(text, page.first_letter)


@functools.cache
def _list_quads() -> NDArray[np.uint8]:
    return (np.indices([10] * 4, np.uint8).reshape(4, -1).T + _ZERO).flatten()


@task
def _write_lists(start: int, _: int, page: _Page) -> int:
    for own in range(start, min(start + _LISTS_AT_ONCE, len(page.first) - 1)):
        end = page.first_letter[own] + 1
        page.text[end - 1] = _OPEN
        for i in range(page.first[own], page.first[own + 1]):
            if len(page.floats):
                end = _write_float(page, end, np.float64(page.floats[i]))
            else:
                end = _write_integer(page, end, page.integers[i])
            page.text[end] = _COMMA
            end += 1
        end += page.first[own] == page.first[own + 1]
        page.text[end - 1] = _CLOSE
        page.first_letter[own + 1] = end
    return 0


@kernel
def _write_float(page: _Page, end: int, number: float) -> int:
    """Always with an exponent: XGBoost reads no float that looks like an integer."""
    text, size, exponent = page.text, abs(number), 0
    text[end] = _MINUS
    end += number < 0
    if size == math.inf:
        copy_bytes(text, end, page.infinity, 0, 8)
        return end + 8
    if size < 10**_DIGITS and size == int(size):
        end = _write_integer(page, end, int(size))
    else:
        exponent = math.floor(((reinterpret(size, np.int64) >> 52) - 1023) * _LOG10_OF_2)
        exponent += size >= page.powers[exponent + 1 - _LEAST_POWER]
        digits = int(size * page.powers[_DIGITS - 1 - exponent - _LEAST_POWER] + 0.5)
        if digits == 10**_DIGITS:  # Rounding has carried into a further digit.
            digits, exponent = digits // 10, exponent + 1
        text[end], text[end + 1] = digits // 10**8 + _ZERO, _POINT
        copy_bytes(text, end + 2, page.quads, 4 * (digits // 10**4 % 10**4), 4)
        copy_bytes(text, end + 6, page.quads, 4 * (digits % 10**4), 4)
        end += 1 + _DIGITS
    text[end] = _E
    return _write_integer(page, end + 1, exponent)


@kernel
def _write_integer(page: _Page, end: int, number: int) -> int:
    text = page.text
    text[end] = _MINUS
    end += number < 0
    if -(10**3) < number < 10**3:  # Most are, and need no branch on their length.
        short = abs(number)
        n_digits = 1 + (short >= 10) + (short >= 100)
        copy_bytes(text, end, page.quads, 4 * short + 4 - n_digits, 4)
        return end + n_digits
    size, ten = np.uint64(abs(number)), np.uint64(10)  # The lowest int64 has no positive twin.
    n_digits, bound = 1, ten
    while size >= bound:
        n_digits, bound = n_digits + 1, bound * ten
    for place in range(n_digits):
        text[end + n_digits - 1 - place] = np.uint8(size % ten) + _ZERO
        size //= ten
    return end + n_digits
