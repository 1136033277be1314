"""Arrays laid out for the cache."""

import math

import numpy as np
from numpy.typing import DTypeLike

from bosky.runtime.records import address_of

CACHE_LINE = 64


def zeros_aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Like `np.zeros`, but starting on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -address_of(memory) % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)
