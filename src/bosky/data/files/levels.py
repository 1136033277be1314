"""Gives one level to the cells of a text column that differ only in how they were typed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bosky.data.files.cells import Cells
from bosky.data.files.names import fold
from bosky.data.files.source import note

# A column with more holds identifiers, in which letter case may well matter.
_MAX_MERGED_LEVELS = 10_000
_SAMPLED_LEVELS, _MIN_QUANTITIES = 200, 10
# A number with a unit, or a date in a spelling that is not read.
_QUANTITY = re.compile(
    r"\W?\d[\d.,]* ?[^\W\d]{1,7}\.?|[-+]?\d[\d.,]* ?°\w?|\d{4}[-/]\d\d"
    r"|\d{1,4}[-./ ]+\w{1,9}[-./ ]+\d{2,4}\b.*"
)
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:[.,]0+)?")


class NewLevels:
    """In training, the commonest way to type a level stands for the others."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._counts: Counter[str] | None = Counter()
        self._sample: list[str] = []

    def count(self, cells: Cells) -> None:
        self._sample = self._sample or cells.words[:_SAMPLED_LEVELS].drop_null().to_pylist()
        if self._counts is None or max(len(self._counts), len(cells.words)) > _MAX_MERGED_LEVELS:
            self._counts = None
            return
        for word, count in zip(cells.words.to_pylist(), cells.counts.tolist()):
            if word is not None:
                self._counts[word] += count

    def find_quantity(self) -> str | None:
        """An example, if most levels look like amounts or dates, whose order would be lost."""
        found = list(filter(_QUANTITY.fullmatch, self._sample))
        return found[0] if len(found) > max(_MIN_QUANTITIES, 0.9 * len(self._sample)) else None

    def read(self, cells: Cells) -> Any:
        if not self._merged:
            return cells.read_as_levels(cells.words)
        levels = [self._merged.get(word, word) for word in cells.words.to_pylist()]
        return cells.read_as_levels(pa.array(levels, pa.string()))

    @cached_property
    def _merged(self) -> dict[str, str]:
        counts = self._counts or Counter()
        groups = _group(sorted(counts, key=lambda word: (-counts[word], word)), fold)
        merged = {word: first for first, *others in groups.values() for word in others}
        if merged:
            word, first = next(iter(merged.items()))
            note(
                f"In column {self._name!r}, {word!r} is read as {first!r}, and so on for letter "
                f"case and spaces. To keep them apart, pass --text {self._name!r}."
            )
        return merged


class KnownLevels:
    """At prediction, a cell takes the level that it equals, or else the only one like it."""

    def __init__(self, levels: Iterable[str]) -> None:
        self._levels = pa.array(levels, pa.string())

    def read(self, cells: Cells) -> Any:
        levels = pc.coalesce(*(self._find(text) for text in (cells.written, cells.distinct)))
        strangers = pc.if_else(levels.is_null(), cells.words, None)
        if strangers.null_count < len(strangers):
            guesses = [word and self._guess(word) for word in strangers.to_pylist()]
            levels = pc.coalesce(levels, pa.array(guesses, pa.string()))
        return cells.read_as_levels(levels)

    def _find(self, text: Any) -> Any:
        return self._levels.take(pc.index_in(text, self._levels))

    def _guess(self, word: str) -> str:
        alike = self._alike.get(_fold_code(word), [])
        return alike[0] if len(alike) == 1 else word

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        return _group(self._levels.to_pylist(), _fold_code)


def _fold_code(word: str) -> str:
    """A spreadsheet turns the code 007 into 7, and pandas turns that into 7.0."""
    number = _WHOLE_NUMBER.fullmatch(word)
    return number[1] if number else fold(word)


def _group(words: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for word in words:
        groups[key(word)].append(word)
    return groups
