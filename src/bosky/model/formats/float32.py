"""Thresholds for libraries that round their input to float32 and test `x < condition`."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.team import Call

_PAST_LARGEST = 2.0**128  # Where float32 would put its next number. Rounding treats it as infinity.
_DIGITS = 7  # About as many as float32 tells apart.
_POWERS = np.array([float(10**power) for power in range(23)])  # All that are exact.
_LOG10_OF_2 = math.log10(2)


class _Pairs(NamedTuple):
    thresholds: NDArray[np.float64]
    conditions: NDArray[np.float32]


class _Decimals(NamedTuple):
    powers: NDArray[np.float64]


def to_conditions(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Conditions that every finite float32 is below exactly if it is at most the threshold."""
    return _find_conditions(thresholds, keeps_decimals=False)


def choose_conditions(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Conditions for data that may be float64.

    Halfway between 0.1 and 0.3, a threshold is 0.2 but for its last bits, and other rows hold 0.2.
    That decimal, and not its float32, has to keep its branch.
    """
    return _find_conditions(thresholds, keeps_decimals=True)


def to_thresholds(conditions: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each condition, the highest float64 that rounds to a float32 below it."""
    pairs = _Pairs(np.empty(len(conditions)), np.ascontiguousarray(conditions, np.float32))
    Call(_write_thresholds, pairs, is_long=True)()
    return pairs.thresholds


def _find_conditions(thresholds: NDArray[np.float64], keeps_decimals: bool) -> NDArray[np.float32]:
    pairs = _Pairs(np.ascontiguousarray(thresholds, float), np.empty(len(thresholds), np.float32))
    Call(_write_conditions, pairs, _Decimals(_POWERS), is_long=True)(keeps_decimals)
    return pairs.conditions


@task
def _write_conditions(keeps_decimals: int, _: int, pairs: _Pairs, decimals: _Decimals) -> int:
    for i in range(len(pairs.thresholds)):
        threshold = pairs.thresholds[i]
        nearest = np.float32(threshold)
        goes_left = nearest <= threshold
        if keeps_decimals:
            decimal = _round_to_digits(threshold, decimals.powers)
            if (abs(decimal - threshold) < 1e-12 * abs(threshold)) & (abs(threshold) < 10**_DIGITS):
                nearest, goes_left = np.float32(decimal), decimal <= threshold
        pairs.conditions[i] = _step_up(nearest) if goes_left else nearest
    return 0


@task
def _write_thresholds(_: int, __: int, pairs: _Pairs) -> int:
    for i in range(len(pairs.conditions)):
        condition = pairs.conditions[i]
        low = max(np.float64(-_step_up(-condition)), -_PAST_LARGEST)
        middle = (low + min(np.float64(condition), _PAST_LARGEST)) / 2
        # The middle is never zero, so the next float64 down has its sign.
        step = (np.float32(middle) >= condition) * (1 if middle > 0 else -1)
        below = reinterpret(reinterpret(middle, np.int64) - step, np.float64)
        pairs.thresholds[i] = below if condition > -math.inf else condition
    return 0


@kernel
def _round_to_digits(number: float, powers: NDArray[np.float64]) -> Any:
    """To `_DIGITS` significant decimals."""
    binary = (reinterpret(abs(number), np.int64) >> 52) - 1023
    places = min(max(_DIGITS - 1 - math.floor(binary * _LOG10_OF_2), 0), len(powers) - 1)
    places -= (abs(number) * powers[places] >= 10**_DIGITS) & (places > 0)
    return np.rint(number * powers[places]) / powers[places]


@kernel
def _step_up(number: np.float32) -> Any:
    """The next float32."""
    bits = reinterpret(number + np.float32(0), np.int32)  # The sum makes -0 into 0.
    above = reinterpret(np.int32(bits + (1 if bits >= 0 else -1)), np.float32)
    return above if number < math.inf else number
