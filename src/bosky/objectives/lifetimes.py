"""The distributions of the noise u in an accelerated failure time model."""

import math
from typing import NamedTuple

from bosky.runtime.compiler import kernel
from bosky.runtime.precise import LOWEST_POWER

DISTRIBUTIONS = ("normal", "logistic", "extreme")
NORMAL, LOGISTIC, EXTREME = range(3)
# No density underflows between these values of u.
LOWEST, HIGHEST = (-30.0, -300.0, -300.0), (30.0, 300.0, 6.0)

_LOG_ROOT_2_PI, _ROOT_HALF = math.log(2 * math.pi) / 2, math.sqrt(0.5)


class Noise(NamedTuple):
    kind: int
    scale: float


@kernel
def surprise(kind: int, u: float) -> float:
    """-ln f, for the density f."""
    if kind == NORMAL:
        return u * u / 2 + _LOG_ROOT_2_PI
    if kind == LOGISTIC:
        return abs(u) + 2 * math.log1p(math.exp(-abs(u)))
    return math.exp(u) - u


@kernel
def slopes_of_surprise(kind: int, u: float) -> tuple[float, float]:
    """Its first and second derivatives."""
    if kind == NORMAL:
        return u, 1.0
    growth = math.exp(u)
    if kind == LOGISTIC:
        share = 1 / (1 + growth)
        return 1 - 2 * share, 2 * share * (growth * share)
    return growth - 1, growth


@kernel
def tail(kind: int, u: float, is_upper: bool) -> tuple[float, float, float]:
    """The probability above u or else below it, then f and its derivative."""
    if abs(u) > -LOWEST_POWER:
        return 1.0 * ((u < 0) == is_upper), 0.0, 0.0
    if kind == NORMAL:
        density = math.exp(-u * u / 2 - _LOG_ROOT_2_PI)
        return math.erfc((u if is_upper else -u) * _ROOT_HALF) / 2, density, -u * density
    growth = math.exp(u)
    if kind == LOGISTIC:
        above = 1 / (1 + growth)
        below = growth * above
        return above if is_upper else below, above * below, above * below * (above - below)
    above = math.exp(-growth)
    density = growth * above
    return above if is_upper else -math.expm1(-growth), density, density * (1 - growth)
