"""Finds where the table starts among the first rows of a file, and names its columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from bosky.data.files.names import fold_name, numbered_name
from bosky.data.files.options import Options
from bosky.data.files.source import note
from bosky.data.schema import check_distinct

Row = Sequence[str]

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 30
_VALUE = re.compile(r"[-+($€£ ]*[.,]?\d[-\d.,/: ]*([eE][-+]?\d+)?[%)$€£ ]*")


class Header(NamedTuple):
    names: list[str]
    is_written: bool
    first_row: int  # Of the data.


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells. Titles and notes, which have one, count only if all do."""
    widths = Counter(len(row) for row in reversed(rows) if len(row) > 1 and _count_filled(row))
    return max(widths, key=widths.__getitem__, default=1)


def find_header(
    rows: Sequence[Row], path: Path, options: Options, expected: Collection[str]
) -> Header:
    """`expected` holds names that the header is likely to have."""
    start = options.skip or 0
    filled = [i for i in range(start, len(rows)) if _count_filled(rows[i])]
    if not filled:
        raise ValueError(f"{path} is empty.")
    width = usual_width(rows[start:])
    wanted = set(map(fold_name, expected))

    def count_expected(i: int) -> int:
        found = wanted.intersection(map(fold_name, rows[i]))
        # A name like 15 may be a position, and any row of data may hold it by chance.
        is_complete = len(found) == len(wanted) > 2
        return sum(is_complete or not _VALUE.fullmatch(name) for name in found)

    top = filled[0]
    if options.skip is None:
        fullest = max(_count_filled(rows[i][:width]) for i in filled)
        full = [i for i in filled[:_MAX_TITLE_ROWS] if 2 * _count_filled(rows[i]) > fullest]
        # Below a row that holds names, an expected name is just a word among the data.
        if (
            full
            and _count_filled(rows[full[0]]) == fullest
            and _looks_like_names(rows[full[0]], [])
        ):
            full = [i for i in full if _looks_like_names(rows[i], [])]
        top = max(full, key=count_expected, default=top)
    is_written = options.header
    if is_written is None:
        is_written = count_expected(top) > 0 or _looks_like_names(rows[top], rows[top + 1 :])
    if not is_written and options.skip is None:  # A row of data may be mostly empty.
        top = next(i for i in filled if i == top or _is_data(rows[i], width))
    if top > filled[0]:
        title = next(cell for cell in rows[filled[0]] if cell.strip())
        note(f"Skipped what stands above row {top + 1} of {path}: {title!r:.60}. See --skip.")
    if not is_written:
        if options.header is None:
            note(
                f"{path} seems to have no header, so its columns are called {numbered_name(0)} "
                f"to {numbered_name(width - 1)}. If it has one, pass --header."
            )
        return Header(list(map(numbered_name, range(width))), False, top)
    return Header(_name_columns(rows[top], rows[top + 1 :], width, path), True, top + 1)


def _count_filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_data(row: Row, width: int) -> bool:
    return len(row) == width and (_count_filled(row) > 1 or any(map(_VALUE.fullmatch, row)))


def _looks_like_names(row: Row, below: Sequence[Row]) -> bool:
    """Names are not numbers or dates, and few of them come again in their own columns."""
    if any(map(_VALUE.fullmatch, row)):
        return False
    n_recurring = sum(
        any(other[i : i + 1] == [cell] for other in below)
        for i, cell in enumerate(row)
        if cell.strip()
    )
    return 2 * n_recurring <= _count_filled(row)


def _name_columns(row: Row, below: Sequence[Row], width: int, path: Path) -> list[str]:
    # A separator at the end of the header alone, or of the other rows alone, adds no column.
    if _count_filled(row[width:]) or any(
        len(other) == width and _count_filled(other[len(row) :]) for other in below
    ):
        raise ValueError(
            f"The header of {path} has {len(row)} cells, but its rows have {width}. "
            "Check --separator and --skip, and that cells which hold the separator are quoted."
        )
    cells = [*row, *[""] * width][:width]
    names = [" ".join(cell.split()) or numbered_name(i) for i, cell in enumerate(cells)]
    check_distinct(names, str(path))
    return names
