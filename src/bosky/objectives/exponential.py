"""An exponential that vectorises, and gives the same bits on every processor."""

import math

import numpy as np

from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.vectors import maximum, rint

LOWEST_POWER = np.float32(-40)  # Keeps a hessian above zero, and clear of slow subnormals.
_LOG2_E = np.float32(1 / math.log(2))
# ln 2 in two parts, the first so short that its multiples are exact.
_LN2_HIGH = np.float32(355 / 512)
_LN2_LOW = np.float32(math.log(2) - 355 / 512)
_C0, _C1, _C2, _C3, _C4, _C5, _C6 = (np.float32(1 / math.factorial(n)) for n in range(7))


@kernel
def decay(power: float | np.float32) -> np.float32:
    """e ** power for power <= 0, to float32's precision: 2 ** k times the series of the rest."""
    x = maximum(np.float32(power), LOWEST_POWER)
    k = rint(x * _LOG2_E)
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    series = _C0 + r * (_C1 + r * (_C2 + r * (_C3 + r * (_C4 + r * (_C5 + r * _C6)))))
    return np.float32(series * reinterpret(np.int32((np.int32(k) + 127) << 23), np.float32))
