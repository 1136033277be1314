"""The rows and columns that each member of a bagged ensemble learns from."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Draw(NamedTuple):
    """How many items to take from how many."""

    n_items: int
    n_drawn: int
    with_replacement: bool

    @property
    def takes_all(self) -> bool:
        return self.n_drawn == self.n_items and not self.with_replacement

    def take(self, random: np.random.Generator) -> NDArray[np.int64]:
        if self.takes_all:
            return np.arange(self.n_items)
        if self.with_replacement:
            return random.integers(self.n_items, size=self.n_drawn)
        return random.choice(self.n_items, self.n_drawn, replace=False, shuffle=False)


class Bag(NamedTuple):
    seed: int  # For the member's own random choices.
    rows: NDArray[np.int64]  # With repeats.
    columns: NDArray[np.int64] | None  # Rising, without repeats. None for all.
    weights: NDArray[np.float64] | None  # Of every row, so 0 outside the bag. None for all 1.


@dataclass(frozen=True, eq=False)
class Bags:
    """A bag depends only on the seed and its number, so nothing has to store it.

    With replacement, a row's weight is its chance of being drawn, and it then weighs as much as it
    was drawn often. Without, the chances are equal and a drawn row keeps its weight.
    """

    seed: int
    rows: Draw
    columns: Draw
    weights: NDArray[np.float64] | None  # All above zero.

    def __getitem__(self, number: int) -> Bag:
        random = np.random.default_rng([self.seed, number])
        seed = int(random.integers(2**31))
        columns = None if self.columns.takes_all else np.unique(self.columns.take(random))
        rows = self._draw_rows(random)
        if self.rows.takes_all:
            return Bag(seed, rows, columns, self.weights)
        weights = np.bincount(rows, minlength=self.rows.n_items).astype(np.float64)
        if self.weights is not None and not self.rows.with_replacement:
            weights *= self.weights
        return Bag(seed, rows, columns, weights)

    def _draw_rows(self, random: np.random.Generator) -> NDArray[np.int64]:
        if (ends := self._ends_of_chances) is None:
            return self.rows.take(random)
        points = np.sort(random.random(self.rows.n_drawn))  # In order, they stay in cache.
        return np.searchsorted(ends, points, side="right")

    @cached_property
    def _ends_of_chances(self) -> NDArray[np.float64] | None:
        """Each row owns a stretch of [0, 1). None if the chances are equal."""
        weights = self.weights
        if weights is None or not self.rows.with_replacement or weights.min() == weights.max():
            return None
        ends = np.cumsum(weights / weights.max())
        return np.asarray(ends / ends[-1])
