"""Gradients as integers, whose sums are the same in any order.

A *pair* is an int64 with a gradient in its high half and a hessian in its low half, so one addition
sums both. Each tree scales them so that even the sum over all rows fits. Every sampled row has a
hessian of at least 1, so a pair is zero only if it sums no rows.

Splits are chosen from pairs. Leaf values also take in each row's *remainder*: what rounding took
from its gradient and its hessian, in `FINE_STEPS` of a unit, as the halves of an int32.
"""

import math

import numpy as np

from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.vectors import maximum, rint

MAX_ROWS = 2**28
FINE_STEPS = np.float32(2**15)

_EXPONENT_BITS = 0x7FF << 52
_ONE = np.float32(1)


@kernel
def choose_scale(total: float, n_rows: int) -> float:
    """The largest power of two that keeps `total` below 2³¹, even if every row rounds up."""
    scale = min((0.999 * 2.0**31 - n_rows) / total, 2.0**100)
    return float(reinterpret(reinterpret(scale, np.int64) & _EXPONENT_BITS, np.float64))


@kernel
def round_pair(gradient: np.float32, hessian: np.float32) -> tuple[int, int]:
    """The pair for a scaled gradient and hessian, and its remainder."""
    whole_gradient, whole_hessian = rint(gradient), maximum(rint(hessian), _ONE)
    pair = (np.int32(whole_gradient) << 32) + np.int32(whole_hessian)
    gradient_steps = np.int32(rint((gradient - whole_gradient) * FINE_STEPS))
    hessian_steps = np.int32(rint((hessian - whole_hessian) * FINE_STEPS))
    return int(pair), int((gradient_steps << 16) + hessian_steps)


@kernel
def widen(remainder: int) -> int:
    """A remainder with its halves 32 bits apart, so that those of a block of rows can be summed."""
    hessian = np.int16(remainder)
    return int(((remainder - hessian) << 16) + hessian)


@kernel
def split_remainders(total: int) -> tuple[int, int]:
    """The gradient and the hessian in a sum of widened remainders."""
    hessian = np.int32(total)
    return int((total - hessian) >> 32), int(hessian)


@kernel
def gradient_of(pair: int) -> int:
    return pair >> 32


@kernel
def hessian_of(pair: int) -> int:
    return pair & (2**32 - 1)


@kernel
def least_hessian(min_child_weight: float, scale: float) -> int:
    """The smallest scaled hessian that a child may have."""
    return max(1, math.ceil(min(min_child_weight * scale, 2.0**31 - 1)))
