"""Settles the columns that fit two spellings: is 1,234 a thousand, and is 3/4/2024 in March?"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bosky.data.files.columns import MEANINGS, FileColumn
from bosky.data.files.options import DATE_ORDERS, DECIMAL_MARKS, Options
from bosky.data.files.source import note

_FLAGS = {"decimal": DECIMAL_MARKS, "dates": DATE_ORDERS}


class Judge:
    """Asks in turn the flag, the file's other columns, the training file and the separator."""

    def __init__(self, options: Options, separator: str | None, trained: Mapping[str, Any]) -> None:
        self._options, self._separator, self._trained = options, separator, trained

    def settle(self, columns: Sequence[FileColumn], is_final: bool) -> bool:
        """Whether all is settled. If `is_final`, no more rows will come to settle it."""
        if (self._options.dates or self._trained.get("dates")) != "ymd":
            for column in columns:
                column.evidence.doubt_short_years()
        shown = _find_shown(columns)
        verdicts = []
        for column in columns:
            if (cell := column.evidence.disputed) is None:
                continue
            fitting = column.evidence.fitting
            flag = "decimal" if fitting[0] in DECIMAL_MARKS else "dates"
            given = getattr(self._options, flag)
            choices = [given] if given in fitting else [s for s in fitting if s in shown]
            if is_final and not choices:
                choices = [s for s in fitting if s == self._presume(flag, cell)]
            if len(choices) == 1:
                verdicts.append((column, cell, flag, choices[0]))
            elif is_final:
                ways = " or ".join(f"{MEANINGS[s]} (--{flag} {s})" for s in fitting)
                raise ValueError(f"Column {column.name!r}, as in {cell!r}, may hold {ways}.")
            else:
                return False
        for column, cell, flag, choice in verdicts:
            column.evidence.choose(choice)
            if getattr(self._options, flag) is None and not (choice == "." and "," not in cell):
                note(
                    f"Column {column.name!r}, as in {cell!r}, is read as {MEANINGS[choice]}. "
                    f"If that is wrong, pass --{flag}."
                )
        return True

    def remember(self, columns: Iterable[FileColumn]) -> dict[str, str | None]:
        """What a later file's `trained` should hold."""
        shown = _find_shown(columns)
        habits = {"separator": self._separator}
        for flag, family in _FLAGS.items():
            own = shown.intersection(family)
            habits[flag] = own.pop() if len(own) == 1 else getattr(self._options, flag)
        return habits

    def _presume(self, flag: str, cell: str) -> Any:
        habit = self._trained.get(flag)
        # Another separator suggests another country's settings.
        if flag == "dates" or (habit and self._trained.get("separator") == self._separator):
            return habit
        is_english = self._separator == "," or (self._separator != ";" and "," not in cell)
        return "." if is_english else None


def _find_shown(columns: Iterable[FileColumn]) -> set[str]:
    """The spellings that some column has for certain."""
    evidence = [column.evidence for column in columns]
    return {own.fitting[0] for own in evidence if len(own.fitting) == 1}
