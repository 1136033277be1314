"""Spreadsheets. Any cell may have any type, so all become text, and are read as a CSV file's."""

import datetime
import itertools
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from bosky.data.files.header import HEAD_ROWS, find_header
from bosky.data.files.names import fold, fold_name
from bosky.data.files.options import Options
from bosky.data.files.source import drop_empty_rows, note
from bosky.data.schema import list_some

_PIECE_ROWS = 4096


class Workbook:
    is_typed = False
    separator: str | None = None

    def __init__(self, path: Path, options: Options, expected: Collection[str]) -> None:
        self.path = path
        self._sheet = _open_sheet(path, options.sheet, expected)
        head = list(itertools.islice(self._rows(), HEAD_ROWS + (options.skip or 0)))
        self.names, self.has_header, self._first_row = find_header(head, path, options, expected)

    def pieces(self, n_bytes: int) -> Iterator[Any]:
        rows = itertools.islice(self._rows(), self._first_row, None)
        while some := list(itertools.islice(rows, _PIECE_ROWS)):
            columns = [pa.array([cell or None for cell in own], pa.string()) for own in zip(*some)]
            yield drop_empty_rows(pa.record_batch(columns, self.names), self.path)

    def _rows(self) -> Iterator[list[str]]:
        return (list(map(_to_text, row)) for row in self._sheet.iter_rows())


def _open_sheet(path: Path, name: str | None, expected: Collection[str]) -> Any:
    """Unless it is named: the first that has the expected columns, or else any cell."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as stream:  # By path, the library would trust the suffix.
            book = CalamineWorkbook.from_filelike(stream)
        if name is None:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        elif not (shown := [own for own in book.sheet_names if fold(own) == fold(name)]):
            raise ValueError(f"{path} has no sheet {name!r}, only {list_some(book.sheet_names)}.")
        sheet = None
        for other in filter(lambda other: other.height, map(book.get_sheet_by_name, shown)):
            if _has_header(other, expected):
                sheet = other
                break
            sheet = sheet or other
    except CalamineError as error:
        raise ValueError(f"Cannot read {path} as a spreadsheet: {error}.") from None
    if sheet is None:
        raise ValueError(f"{path} is empty.")
    if len(shown) > 1:
        note(f"Read the sheet {sheet.name!r} of {path}. --sheet chooses among {list_some(shown)}.")
    return sheet


def _has_header(sheet: Any, names: Collection[str]) -> bool:
    """Whether some row near the top holds the names, or at least two of them."""
    wanted = set(map(fold_name, names))
    rows = (set(map(fold_name, map(str, row))) for row in sheet.to_python(nrows=HEAD_ROWS))
    return any(len(wanted & row) >= min(len(wanted), 2) for row in rows)


def _to_text(cell: Any) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # With a fourth decimal, the point cannot be taken for a thousands separator.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime.timedelta):
        return f"{'-' * (cell.days < 0)}{abs(cell)}"
    return str(cell)
