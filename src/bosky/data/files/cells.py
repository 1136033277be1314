"""One column of one batch of text, and all the ways in which it can be read."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bosky.data.files.dates import read_dates, read_durations, read_iso_dates, read_times
from bosky.data.files.numbers import TELLING, read_booleans, read_numbers, read_plain
from bosky.data.files.options import DATE_ORDERS, DECIMAL_MARKS
from bosky.data.values import Array

# A spelling is one way to write one type of value. Each function reads a family of them.
FAMILIES = {
    DECIMAL_MARKS: read_numbers,
    ("boolean",): read_booleans,
    DATE_ORDERS: read_dates,
    ("time",): read_times,
    ("duration",): read_durations,
}
_ERRORS = ["#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]
# These mean a missing value in any column, in any letter case.
GAPS = ["", "?", "na", "n/a", "n.a.", "nan", "<na>", "null", r"\n", *_ERRORS]
# And these among numbers and dates. Among words, they may well be levels.
_WIDER_GAPS = [*GAPS, "-", "--", "\u2013", "\u2014", ".", "..", "none", "missing", "unknown", "nat"]
_USUAL_GAPS = ["NA", "N/A", "?", "NULL", "null"]
_HOPEFUL = re.compile(r"\d|^(true|false)$", re.IGNORECASE)
_PROBED_CELLS = 100


class Cells:
    """Each distinct cell is read once, unless all are `plain`, which is quicker still."""

    def __init__(self, text: Any, missing: Collection[str]) -> None:
        self._text, self._missing = text, [marker.strip().lower() for marker in missing]
        self.has_text = True
        self._readings: dict[str, Any] = {}

    @cached_property
    def plain(self) -> dict[str, Any]:
        """Every row's value, for each spelling that fits, if all are bare numbers or ISO dates."""
        if not self._missing and (numbers := read_plain(self._text)):
            return numbers
        text = pc.ascii_trim_whitespace(self._text)
        gaps = pa.array([*_USUAL_GAPS, *self._missing])
        text = pc.if_else(pc.is_in(text, gaps), None, text)
        return {} if text.null_count == len(text) else read_plain(text) or read_iso_dates(text)

    @property
    def example(self) -> str:
        """Of `plain` cells, one that shows the decimal mark, if they have one."""
        cells = [cell for cell in self._text[:_PROBED_CELLS].to_pylist() if cell] or ["0"]
        return str(next(filter(TELLING.search, cells), cells[0]))

    @property
    def written(self) -> Any:
        """The distinct cells, as they stand in the file."""
        return self._encoded.dictionary

    @cached_property
    def distinct(self) -> Any:
        """Without the spaces around them, or the formula in which Excel keeps a code: ="007"."""
        trimmed = pc.utf8_trim_whitespace(self.written)
        text = pc.replace_substring_regex(trimmed, '^=?"([^"]*)"$', r"\1")
        return _hide(text, ["", *self._missing])

    @cached_property
    def words(self) -> Any:
        """`distinct`, with null for what is missing in a column of text."""
        return _hide(self.distinct, GAPS)

    @cached_property
    def values(self) -> Any:
        """`distinct`, with null for what is missing in a column of numbers or dates."""
        return _hide(self.distinct, _WIDER_GAPS)

    @cached_property
    def counts(self) -> Array:
        """The rows of each distinct cell."""
        codes = self._encoded.indices.drop_null().to_numpy()
        return np.bincount(codes, minlength=len(self.distinct))

    def reading(self, spelling: str) -> Any:
        """`values` in this spelling, with null for those that do not fit it."""
        if spelling not in self._readings:
            family = next(family for family in FAMILIES if spelling in family)
            self._readings |= FAMILIES[family](self.values)
        return self._readings[spelling]

    def is_wordy(self) -> bool:
        """Whether the first cells already show that no spelling is worth trying."""
        probe = self.values.drop_null()[:_PROBED_CELLS].to_pylist()
        return bool(probe) and not any(map(_HOPEFUL.search, probe))

    def drop_text(self) -> None:
        """Keep only the `plain` values or, if there are none, the distinct cells."""
        self.has_text = not self.plain
        if self.has_text:
            self._encoded  # noqa: B018
        del self._text

    def read(self, spelling: str) -> Any:
        if spelling in self.plain:
            return self.plain[spelling]
        return self.reading(spelling).take(self._encoded.indices)

    def read_as_levels(self, levels: Any) -> Any:
        """The rows as categories, given the level, or null, of each distinct cell."""
        encoded = levels.dictionary_encode()
        codes = encoded.indices.take(self._encoded.indices)
        return pa.DictionaryArray.from_arrays(codes, encoded.dictionary, safe=False)

    @cached_property
    def _encoded(self) -> Any:
        return self._text.dictionary_encode().combine_chunks()


def _hide(text: Any, gaps: list[str]) -> Any:
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(gaps)), None, text)
