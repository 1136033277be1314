"""Arrays as JSON text. Python would spend most of an export on formatting their numbers."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.team import Call

_CHUNK, _WIDEST = 8192, 21  # The most characters of a number and its comma.
_DIGITS = 9  # They tell every float32 apart, so an error in the last of float64's does no harm.
_LEAST_POWER = -46
_LOG10_OF_2 = math.log10(2)
_ZERO, _MINUS, _POINT, _E, _COMMA = b"0-.E,"


class _Page(NamedTuple):
    integers: NDArray[np.int64]
    floats: NDArray[np.float64]
    powers: NDArray[np.float64]  # Of ten, from _LEAST_POWER on.
    infinity: NDArray[np.uint8]
    text: NDArray[np.uint8]


class Numerals:
    """Writes arrays of integers or of float32, one at a time."""

    def __init__(self) -> None:
        self._page = _Page(
            integers=np.empty(_CHUNK, np.int64),
            floats=np.empty(_CHUNK),
            powers=10.0 ** np.arange(_LEAST_POWER, _DIGITS - _LEAST_POWER, dtype=np.float64),
            infinity=np.array(list(b"Infinity"), np.uint8),
            text=np.empty(_CHUNK * _WIDEST, np.uint8),
        )
        self._call = Call(_write_numbers, self._page)

    def write(self, array: NDArray[Any]) -> bytes:
        page, is_float, pieces = self._page, array.dtype.kind == "f", []
        for start in range(0, len(array), _CHUNK):
            part = array[start : start + _CHUNK]
            (page.floats if is_float else page.integers)[: len(part)] = part
            pieces.append(page.text[: self._call(len(part), int(is_float)) - 1].tobytes())
        return b"[%b]" % b",".join(pieces)


@task
def _write_numbers(count: int, is_float: int, page: _Page) -> int:
    """Each is followed by a comma. Returns the length of the text."""
    end = 0
    for i in range(count):
        if is_float:
            end = _write_float(page, end, page.floats[i])
        else:
            end = _write_integer(page.text, end, page.integers[i])
        page.text[end] = _COMMA
        end += 1
    return end


@kernel
def _write_float(page: _Page, end: int, number: float) -> int:
    """Always with an exponent: XGBoost reads no float that looks like an integer."""
    text, size = page.text, abs(number)
    text[end] = _MINUS
    end += number < 0
    if size == math.inf:
        for i in range(len(page.infinity)):
            text[end + i] = page.infinity[i]
        return end + len(page.infinity)
    exponent = 0
    if size > 0:
        exponent = math.floor(((reinterpret(size, np.int64) >> 52) - 1023) * _LOG10_OF_2)
        exponent += size >= page.powers[exponent + 1 - _LEAST_POWER]
        digits = int(size * page.powers[_DIGITS - 1 - exponent - _LEAST_POWER] + 0.5)
        last = _write_integer(text, end + 1, digits)
        exponent += last - end - 1 - _DIGITS  # Rounding may have carried into a further digit.
        text[end], text[end + 1] = text[end + 1], _POINT
        end = last
    else:
        end = _write_integer(text, end, 0)
    text[end] = _E
    return _write_integer(text, end + 1, exponent)


@kernel
def _write_integer(text: NDArray[np.uint8], end: int, number: int) -> int:
    text[end] = _MINUS
    end += number < 0
    size, ten = np.uint64(abs(number)), np.uint64(10)  # The lowest int64 has no positive twin.
    n_digits, bound = 1, ten
    while size >= bound:
        n_digits, bound = n_digits + 1, bound * ten
    for place in range(n_digits):
        text[end + n_digits - 1 - place] = np.uint8(size % ten) + _ZERO
        size //= ten
    return end + n_digits
