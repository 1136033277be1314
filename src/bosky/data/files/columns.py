"""Settles what a column holds, and converts its cells to that."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bosky.data.files.cells import FAMILIES, Cells
from bosky.data.files.dates import has_nanoseconds
from bosky.data.files.evidence import FEW_WORDS, Evidence
from bosky.data.files.levels import KnownLevels, NewLevels
from bosky.data.files.options import DATE_ORDERS, DECIMAL_MARKS
from bosky.data.files.source import note
from bosky.data.schema import Column, Kind, list_some

ANY_SPELLING = tuple(spelling for family in FAMILIES for spelling in family)
_SPELLINGS = {
    Kind.NUMBER: (*DECIMAL_MARKS, "boolean"),
    Kind.DATETIME: DATE_ORDERS,
    Kind.TIME: ("time",),
    Kind.DURATION: ("duration",),
}
MEANINGS = {
    ".": "numbers with a decimal point",
    ",": "numbers with a decimal comma",
    "boolean": "true and false",
    "dmy": "dates with the day first",
    "mdy": "dates with the month first",
    "ymd": "dates with the year first",
    "time": "times of day",
    "duration": "durations",
}
# As categories, so few numbers lose nothing that a tree could not find again.
_FEW_VALUES = 10


class FileColumn(ABC):
    """`see` the batches, then `convert` them."""

    def __init__(self, name: str, spellings: Sequence[str], missing: Collection[str]) -> None:
        self.name, self._missing = name, missing
        self.evidence = Evidence(spellings)

    @abstractmethod
    def prepare(self, array: Any) -> Any:
        """`Cells` for text that is yet to be read, or else the array."""

    def see(self, cells: Any) -> None:
        if isinstance(cells, Cells) and self.evidence.spellings:
            self.evidence.weigh(cells)

    def can_convert(self, cells: Any) -> bool:
        if not isinstance(cells, Cells) or cells.has_text:
            return True
        return any(spelling in cells.plain for spelling in self.evidence.fitting[:1])

    @abstractmethod
    def convert(self, cells: Any) -> Any:
        """An Arrow array."""

    def _read(self, cells: Cells) -> Any:
        array = cells.read(self.evidence.fitting[0])
        if pa.types.is_temporal(array.type) and not cells.plain and has_nanoseconds(cells.values):
            note(f"Column {self.name!r} is read to the microsecond. Parquet keeps nanoseconds.")
        return self._hide_missing(array)

    def _hide_missing(self, array: Any) -> Any:
        """The cells that --missing names, by value: -999 stands for -999.0 too."""
        for marker in () if pa.types.is_boolean(array.type) else self._missing:
            with contextlib.suppress(pa.ArrowException):  # It is not of the column's type.
                array = pc.if_else(pc.equal(array, pa.scalar(marker).cast(array.type)), None, array)
        return array

    def _describe_misfits(self) -> tuple[str, str, str]:
        """What the column mostly holds, what else it holds, and what to do about that."""
        spelling = self.evidence.likeliest
        misfits = [cell[:40] for cell in self.evidence.misfits[spelling][:FEW_WORDS]]
        advice = f"Mend such cells, or pass --missing {misfits[0]!r} if that means no value"
        meaning = MEANINGS[spelling]
        if self.evidence.has_words:  # The spelling is then beside the point.
            meaning = meaning.partition(" with ")[0]
        return meaning, list_some(misfits), advice


class NewColumn(FileColumn):
    """In training, a column has the first type that all its cells fit, or else is text."""

    def __init__(
        self, name: str, spellings: Sequence[str], missing: Collection[str], is_typed: bool
    ) -> None:
        """With no `spellings`, the column is text as written."""
        super().__init__(name, spellings, missing)
        self._is_typed = is_typed
        self._levels = NewLevels(name)

    def prepare(self, array: Any) -> Any:
        if self._is_typed and self.evidence.spellings:
            return self._hide_missing(array)
        return Cells(_to_text(array, self.name), self._missing)

    def see(self, cells: Any) -> None:
        super().see(cells)
        if isinstance(cells, Cells) and self.evidence.spellings and not cells.plain:
            self._levels.count(cells)

    def check(self) -> None:
        """A few stray words must not turn numbers into categories unnoticed."""
        evidence = self.evidence
        if not evidence.spellings or self._is_typed:
            return
        # Digits alone fit either decimal mark.
        if evidence.code and set(DECIMAL_MARKS) <= set(evidence.fitting) and not evidence.disputed:
            evidence.fitting = []
            note(
                f"Column {self.name!r} has codes like {evidence.code!r:.40}, so it is read as "
                f"categories. If they are amounts, pass --number {self.name!r}."
            )
        elif not evidence.n_values:  # Perhaps it has words like "none", which are then levels.
            evidence.fitting = []
        elif not evidence.fitting:
            self._check_words()

    def _check_words(self) -> None:
        evidence = self.evidence
        spelling = evidence.likeliest
        share = evidence.n_fitting[spelling] / evidence.n_values
        has_few_words = len(evidence.misfits[spelling]) <= FEW_WORDS
        is_varied = evidence.variety[spelling] > _FEW_VALUES
        meaning, misfits, advice = self._describe_misfits()
        finding = f"Column {self.name!r} holds {meaning}, but also {misfits}"
        is_mostly = is_varied and (has_few_words or share >= 0.9) and not evidence.code
        if is_mostly or not evidence.has_words:
            raise ValueError(f"{finding}. {advice}, or --text {self.name!r} for categories.")
        if share >= 0.5:
            note(f"{finding}, so it is read as categories. See --missing and --text.")
        elif example := self._levels.find_quantity():
            note(
                f"Column {self.name!r} is read as categories, as {example!r:.40} is no number or "
                "date that bosky knows. If its order matters, write it as one; if not, see --text."
            )

    def convert(self, cells: Any) -> Any:
        if not isinstance(cells, Cells):
            return cells
        if not self.evidence.spellings:
            return cells.read_as_levels(cells.distinct)
        return self._read(cells) if self.evidence.fitting else self._levels.read(cells)


class KnownColumn(FileColumn):
    """At prediction, a column has the type that it had in training."""

    def __init__(self, column: Column, missing: Collection[str]) -> None:
        kind = column.temporal_levels or column.kind
        if kind is Kind.CATEGORY and column.levels and not isinstance(column.levels[0], str):
            kind = Kind.NUMBER
        super().__init__(column.name, _SPELLINGS.get(kind, ()), missing)
        self._levels = KnownLevels(map(str, column.levels)) if kind is Kind.CATEGORY else None

    def prepare(self, array: Any) -> Any:
        dtype = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        is_text = dtype in (pa.string(), pa.large_string())
        if is_text or (self._levels and dtype not in (pa.binary(), pa.large_binary())):
            return Cells(_to_text(array, self.name), self._missing)
        return self._hide_missing(array)

    def convert(self, cells: Any) -> Any:
        if not isinstance(cells, Cells):
            return cells
        if self._levels:
            return self._levels.read(cells)
        if not self.evidence.fitting:
            meaning, misfits, advice = self._describe_misfits()
            raise ValueError(
                f"Column {self.name!r} should hold {meaning}, but has {misfits}. {advice}."
            )
        return self._read(cells)


def _to_text(array: Any, name: str) -> Any:
    try:
        return array.cast(pa.string())
    except pa.ArrowException:
        raise TypeError(f"Cannot read column {name!r}, of type {array.type}, as text.") from None
