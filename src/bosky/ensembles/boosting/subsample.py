"""Draws each round's rows without replacement, as a function of the seed and the round."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import task
from bosky.runtime.random import derive, uniform
from bosky.runtime.team import Call


class Subsample(NamedTuple):
    has_row: NDArray[np.bool_]
    rows: NDArray[np.int64]
    left_out: NDArray[np.int64]


class Subsampler:
    def __init__(self, n_rows: int, share: float, seed: int) -> None:
        size, self._seed = max(1, int(share * n_rows)), seed
        # Each list has a spare place at its end, so that the kernel needs no branch.
        rows, left_out = np.empty(size + 1, np.int64), np.empty(n_rows - size + 1, np.int64)
        has_row = np.empty(n_rows, np.bool_)
        self._draw = Call(_draw, Subsample(has_row, rows, left_out))
        self._drawn = Subsample(has_row, rows[:-1], left_out[:-1])

    def draw(self, round_index: int) -> Subsample:
        """The next draw overwrites it."""
        self._draw(round_index, self._seed)
        return self._drawn


@task
def _draw(round_index: int, seed: int, drawn: Subsample) -> None:
    """Take each row with the chance of (rows still wanted) / (rows still to come)."""
    key, n_rows, n_taken = derive(seed, round_index), len(drawn.has_row), 0
    for row in range(n_rows):
        is_taken = int(uniform(key, row) * (n_rows - row)) < len(drawn.rows) - 1 - n_taken
        drawn.has_row[row] = is_taken
        drawn.rows[n_taken] = drawn.left_out[row - n_taken] = row
        n_taken += is_taken
