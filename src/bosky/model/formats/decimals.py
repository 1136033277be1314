"""Reads one number from text, inside a kernel."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import reinterpret, signed

Bytes = NDArray[np.uint8]

_MAX_POWER = 350  # Past it, every number is zero or infinite.
_MAX_DIGITS = 10**17  # One more digit still fits, and 17 tell every float64 apart.
_HEAD_BITS = 26  # The product of two heads is exact.
_ZERO, _PLUS, _MINUS, _POINT, _E = b"0+-.e"
_LOWER_CASE = 0x20
_WORDS = {"infinity": math.inf, "inf": math.inf, "nan": math.nan, "true": 1, "false": 0}


class Words(NamedTuple):
    text: Bytes
    first: NDArray[np.int64]  # One extra entry, at the end.


class Decimals(NamedTuple):
    # Each power of ten as (head + tail) * scale * scale again, in steps that cannot overflow.
    powers: NDArray[np.float64]
    words: Words
    meanings: NDArray[np.float64]


def list_words(words: Any) -> Words:
    text = np.frombuffer("".join(words).encode(), np.uint8)
    return Words(text, np.cumsum([0, *map(len, words)], dtype=np.int64))


@functools.cache
def list_decimals() -> Decimals:
    powers = []
    for power in range(-_MAX_POWER, _MAX_POWER + 1):
        exponent = math.floor(power * math.log2(10))
        shift = 4 * _HEAD_BITS - 1 - exponent
        bits = (10 ** max(power, 0) << max(shift, 0)) // (10 ** max(-power, 0) << max(-shift, 0))
        head, tail = divmod(bits, 1 << 3 * _HEAD_BITS)
        parts = math.ldexp(head, 1 - _HEAD_BITS), math.ldexp(tail, 1 - 4 * _HEAD_BITS)
        powers.append([*parts, 2.0 ** (exponent // 2), 2.0 ** (exponent - exponent // 2)])
    return Decimals(np.array(powers), list_words(_WORDS), np.array([*_WORDS.values()]))


@kernel
def find_word(words: Words, data: Bytes, start: int, end: int, case: int) -> int:
    """Which word `data[start:end]` is, or else -1. Its letters are first or-ed with `case`."""
    for word in range(len(words.first) - 1):
        first = words.first[word]
        if words.first[word + 1] - first == end - start:
            i = 0
            while i < end - start and data[start + i] | case == words.text[first + i]:
                i += 1
            if i == end - start:
                return word
    return -1


@kernel
def read_decimal(data: Bytes, at: int, decimals: Decimals) -> tuple[float, int]:
    """The number at `at` and its end, which is -1 if there is none. `data` must not end in it."""
    sign = 1.0 - 2 * (data[at] == _MINUS)
    start = at = at + (data[at] == _MINUS)
    digits, n_lost, at = _read_digits(data, at, 0)
    if at == start:
        while data[at] | _LOWER_CASE >= ord("a") and data[at] | _LOWER_CASE <= ord("z"):
            at += 1
        word = find_word(decimals.words, data, start, at, _LOWER_CASE)
        return (sign * decimals.meanings[word], at) if word >= 0 else (0.0, -1)
    power = n_lost
    if data[at] == _POINT:
        start = at + 1
        digits, n_lost, at = _read_digits(data, start, digits)
        power -= at - start - n_lost
    if data[at] | _LOWER_CASE == _E:
        is_negative = data[at + 1] == _MINUS
        start = at + 1 + (is_negative | (data[at + 1] == _PLUS))
        exponent, _, at = _read_digits(data, start, 0)
        power += -exponent if is_negative else exponent
        at = at if at > start else -1
    return sign * (_scale(digits, power, decimals.powers) if power else float(digits)), at


@kernel
def _read_digits(data: Bytes, at: int, digits: int) -> tuple[int, int, int]:
    """Append to `digits`. Also gives the count of those that did not fit, and their end."""
    n_lost = 0
    while np.uint8(data[at] - _ZERO) < 10:
        if digits < _MAX_DIGITS:
            digits = 10 * digits + signed(data[at]) - _ZERO
        else:
            n_lost += 1
        at += 1
    return digits, n_lost, at


@kernel
def _scale(digits: int, power: int, powers: NDArray[np.float64]) -> float:
    """`digits * 10**power`, worked out to 77 bits and then rounded.

    That gives back every float64 that was printed, whether in 17 digits or in as few as will do.
    """
    row = min(max(power, -_MAX_POWER), _MAX_POWER) + _MAX_POWER
    head, tail = powers[row, 0], powers[row, 1]
    high = reinterpret(reinterpret(float(digits), np.int64) & -(1 << 53 - _HEAD_BITS), np.float64)
    low = float(digits - int(high))
    product: float = high * head + (high * tail + low * (head + tail))
    return product * powers[row, 2] * powers[row, 3]  # type: ignore[no-any-return]
