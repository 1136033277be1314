"""exp and log to float64's precision. Unlike the C library's, they vectorise."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.team import Call
from bosky.runtime.vectors import maximum, minimum, rint, select

LOWEST_POWER, HIGHEST_POWER = -700.0, 710.0  # Clear of slow subnormals; and infinity.
_LOG2_E, _ROOT_2 = 1 / math.log(2), math.sqrt(2)
# ln 2 in two parts, the first so short that its multiples are exact.
_LN2_HIGH, _LN2_LOW = 2977044471 / 2**32, 1.9082149292705877e-10
# Highest power first.
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / n for n in range(21, 0, -2))


class Powers(NamedTuple):
    values: NDArray[np.float64]


def exponentiate(powers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Replace each number of a contiguous array by e to that power."""
    Call(_exponentiate, Powers(powers.reshape(-1)))()
    return powers


@task
def _exponentiate(_: int, __: int, powers: Powers) -> None:
    for i in range(len(powers.values)):
        powers.values[i] = exp(powers.values[i])


@kernel
def exp(power: float) -> float:
    """2 ** k times the series of the rest."""
    x = minimum(maximum(power, LOWEST_POWER), HIGHEST_POWER)
    k = rint(x * _LOG2_E)
    return float(_sum_series(_EXP_SERIES, x - k * _LN2_HIGH - k * _LN2_LOW) * _two_to(np.int32(k)))


@kernel
def exp_of_any(power: float) -> float:
    """Right for every float, where `exp` keeps within its powers."""
    is_near = abs(power) < -LOWEST_POWER
    factor = exp(select(is_near, power, power / 2))
    return float(select(power == power, factor * select(is_near, 1.0, factor), power))


@kernel
def log(x: float) -> float:
    """For x > 0."""
    return _log_plus(x, 0.0)


@kernel
def log1p(x: float) -> float:
    """For x > -1."""
    whole = 1 + x
    return _log_plus(whole, (x - (whole - 1)) / whole)  # With what was lost in adding.


@kernel
def _log_plus(x: float, small: float) -> float:
    """ln x + small. With x = m 2 ** k and m near 1, ln m is 2 atanh((m - 1) / (m + 1))."""
    k = np.int32((reinterpret(x * _ROOT_2, np.int64) >> 52) - 1023)
    m = x * _two_to(np.int32(-k))
    ratio = (m - 1) / (m + 1)
    rest = ratio * _sum_series(_ATANH_SERIES, ratio * ratio) + small
    return float(k * _LN2_HIGH + (k * _LN2_LOW + rest))


@kernel
def _two_to(k: np.int32) -> float:
    return float(reinterpret((np.int64(k) + 1023) << 52, np.float64))


@kernel
def _sum_series(terms: tuple[float, ...], x: float) -> float:
    total = terms[0]
    for i in range(1, len(terms)):
        total = total * x + terms[i]
    return total
