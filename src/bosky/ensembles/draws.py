"""NumPy generators for the choices that Python makes."""

import numpy as np

# Data is often made with `default_rng(0)`. Folds drawn from that stream could follow its columns.
_PURPOSES = ("folds", "statistics", "rows", "drops", "mix")


def generator(seed: int, purpose: str, round_index: int = 0) -> np.random.Generator:
    key = _PURPOSES.index(purpose), round_index
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
