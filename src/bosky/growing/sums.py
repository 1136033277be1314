"""Gradients as integers, whose sums are the same in any order.

A *pair* is an int64 with a gradient in its high half and a hessian in its low half, so one addition
sums both. Each tree scales them so that even the sum over all rows fits. Every sampled row has a
hessian of at least 1, so a pair is zero only if it sums no rows.
"""

import math

import numpy as np

from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.vectors import maximum, rint

MAX_ROWS = 2**28
# Leaf values come from sums with this many more steps, in an int64 each.
FINE_STEPS = 2.0**30

_EXPONENT_BITS = 0x7FF << 52
_ONE = np.float32(1)


@kernel
def choose_scale(total: float, n_rows: int) -> float:
    """The largest power of two that keeps `total` below 2³¹, with room for every row to round up."""
    scale = min((0.999 * 2.0**31 - n_rows) / total, 2.0**100)
    return float(reinterpret(reinterpret(scale, np.int64) & _EXPONENT_BITS, np.float64))


@kernel
def make_pair(gradient: np.float32, hessian: np.float32) -> int:
    """Round a scaled gradient and hessian."""
    return (np.int32(rint(gradient)) << 32) + np.int32(maximum(rint(hessian), _ONE))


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
