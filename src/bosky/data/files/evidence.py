"""What the cells seen so far say of a column's spelling."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from bosky.data.files.cells import FAMILIES, Cells
from bosky.data.files.numbers import find_code

FEW_WORDS = 3
_COUNTED_ROWS = 1000


class Evidence:
    def __init__(self, spellings: Sequence[str]) -> None:
        self.spellings = spellings
        self.fitting = list(spellings)  # Those that every cell fits.
        self.n_values = 0  # Rows that are not missing.
        self.n_fitting: Counter[str] = Counter()  # Rows, by spelling.
        self.variety: Counter[str] = Counter()  # At least so many distinct cells fit it.
        self.misfits: dict[str, list[str]] = {spelling: [] for spelling in spellings}
        self.code: str | None = None  # A cell like 007.
        self.has_words = False  # Cells that fit no spelling at all.
        self._disputes: dict[tuple[str, str], str] = {}

    @property
    def disputed(self) -> str | None:
        """A cell to which two fitting spellings give different values."""
        pairs = itertools.combinations(self.fitting, 2)
        return next((self._disputes[pair] for pair in pairs if pair in self._disputes), None)

    @property
    def likeliest(self) -> str:
        return max(self.spellings, key=self.n_fitting.__getitem__)

    def weigh(self, cells: Cells) -> None:
        if not cells.plain.keys().isdisjoint(self.spellings):
            self._weigh_plain(cells)
            return
        is_value = cells.values.is_valid().to_numpy(zero_copy_only=False)
        self.n_values += int(cells.counts[is_value].sum())
        if not is_value.any():
            return
        is_wordy = cells.is_wordy()
        self.code = self.code or find_code(cells.values)
        is_explained, is_word = False, is_value.copy()
        for family in FAMILIES:
            is_tried = not (is_wordy or is_explained)
            for spelling in (spelling for spelling in family if spelling in self.spellings):
                fits = np.zeros_like(is_value)
                if is_tried:
                    fits = cells.reading(spelling).is_valid().to_numpy(zero_copy_only=False)
                is_word &= ~fits
                self._count(spelling, int(cells.counts[fits].sum()), int(fits.sum()))
                misfits = np.flatnonzero(is_value & ~fits)[: FEW_WORDS + 1]
                self._rule_out(spelling, cells.values.take(misfits).to_pylist())
                # A time of day is also a duration, but no other families overlap.
                is_explained |= not len(misfits) and spelling != "time"
            self._find_disputes(cells, [s for s in family if s in self.fitting])
        self.has_words |= bool(is_word.any())

    def doubt_short_years(self) -> None:
        """Hardly anyone means 2014 by 14/03/24, though many do by 14-03-24."""
        cells = [cell for pair, cell in self._disputes.items() if "ymd" in pair]
        if len(self.fitting) > 1 and cells and not any("-" in cell[:5] for cell in cells):
            self.fitting = [spelling for spelling in self.fitting if spelling != "ymd"]
            self.spellings = [spelling for spelling in self.spellings if spelling != "ymd"]

    def choose(self, spelling: str) -> None:
        """End a dispute, so that later rows cannot be read another way."""
        self.spellings, self.fitting = [spelling], [spelling]

    def _weigh_plain(self, cells: Cells) -> None:
        values = next(iter(cells.plain.values()))
        n_values = len(values) - values.null_count
        self.n_values += n_values
        variety = len(values[:_COUNTED_ROWS].unique())
        for spelling in self.spellings:
            if spelling in cells.plain:
                self._count(spelling, n_values, variety)
            elif spelling in self.fitting:
                self._rule_out(spelling, [cells.example])

    def _count(self, spelling: str, n_rows: int, variety: int) -> None:
        self.n_fitting[spelling] += n_rows
        self.variety[spelling] = max(self.variety[spelling], variety)

    def _rule_out(self, spelling: str, misfits: list[str]) -> None:
        known = self.misfits[spelling]
        known[:] = list(dict.fromkeys(known + misfits))[: FEW_WORDS + 1]
        if misfits and spelling in self.fitting:
            self.fitting.remove(spelling)

    def _find_disputes(self, cells: Cells, spellings: list[str]) -> None:
        for first, second in itertools.combinations(spellings, 2):
            one, other = (cells.reading(s).to_numpy(zero_copy_only=False) for s in (first, second))
            differing = cells.values.filter(one != other).drop_null()
            if len(differing):
                self._disputes.setdefault((first, second), differing[0].as_py())
