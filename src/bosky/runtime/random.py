"""Random numbers as a function of a key and a counter, so no order of drawing can change them."""

import numpy as np

from bosky.runtime.compiler import kernel


@kernel
def derive(key: int, counter: int) -> int:
    """A new key, unrelated to `key` and to that of any other counter: SplitMix64's output."""
    bits = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@kernel
def uniform(key: int, counter: int) -> float:
    """A number in [0, 1)."""
    return (derive(key, counter) & (2**53 - 1)) * 2.0**-53
