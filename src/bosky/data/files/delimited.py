"""CSV and its kin. Python's `csv` looks at the first rows, and Arrow reads the rest."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from bosky.data.files.header import HEAD_ROWS, find_header, usual_width
from bosky.data.files.names import fold_name
from bosky.data.files.options import Options
from bosky.data.files.source import drop_empty_rows, note, open_bytes

# In a tie the first wins: commas also stand inside numbers and names.
SEPARATORS = ("\t", ";", "|", ",")
_BLOCKS_AHEAD = 32  # As many as Arrow reads.
_MIN_BLOCK_BYTES, _MAX_BLOCK_BYTES = 2**16, 2**18  # No row can be longer than a block.
_BLOCK_ROWS = 256  # At least, so that a block of a wide file is worth its columns' overhead.


class Delimited:
    is_typed = False

    def __init__(self, path: Path, options: Options, expected: Collection[str]) -> None:
        self.path, self._options = path, options
        with self._explaining(), io.TextIOWrapper(open_bytes(path), options.encoding) as stream:
            lines = list(itertools.islice(stream, HEAD_ROWS + (options.skip or 0)))
            if any("\0" in line for line in lines):
                raise UnicodeError
        lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
        self.separator: str | None = options.separator or self._find_separator(lines, expected)
        rows, first_lines = self._split(lines, self.separator)
        self.names, self.has_header, first_row = find_header(rows, path, options, expected)
        self._first_line = first_lines[first_row]
        self._has_rows = any(line.strip() for line in lines[self._first_line :]) or (
            len(lines) >= HEAD_ROWS
        )
        self._row_bytes = sum(map(len, lines)) // len(lines)

    def pieces(self, n_bytes: int) -> Iterator[Any]:
        if not self._has_rows:
            return
        options, n_bytes = self._options, min(n_bytes // _BLOCKS_AHEAD, _MAX_BLOCK_BYTES)
        reading = arrow_csv.ReadOptions(
            column_names=self.names,
            skip_rows=self._first_line,
            block_size=max(n_bytes, _MIN_BLOCK_BYTES, _BLOCK_ROWS * self._row_bytes),
            encoding=options.encoding,
            use_threads=False,
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=self.separator,
            quote_char=options.quotes and '"',
            newlines_in_values=options.quotes,
            invalid_row_handler=self._skip_if_blank,
        )
        as_text = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(self.names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        )
        with self._explaining():
            for piece in arrow_csv.open_csv(open_bytes(self.path), reading, parsing, as_text):
                self._check_quotes(piece.columns[-1])
                yield drop_empty_rows(piece, self.path)

    def _find_separator(self, lines: list[str], expected: Collection[str]) -> str:
        # Below the one name that is wanted, a comma belongs to its number.
        top = [fold_name(line).strip('"') for line in lines[:2]]
        if top and list(map(fold_name, expected)) == top[:1] and top[0] not in "".join(top[1:]):
            return SEPARATORS[0]
        return max(SEPARATORS, key=lambda separator: self._count_regular(lines, separator))

    def _split(self, lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
        """The rows, and the line on which each starts."""
        reader = csv.reader(
            lines,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if self._options.quotes else csv.QUOTE_NONE,
            skipinitialspace=separator != " ",
        )
        rows, first_lines = [], [0]
        with contextlib.suppress(csv.Error):  # A huge cell. The rows before it will do.
            for row in reader:
                rows.append(row)
                first_lines.append(reader.line_num)
        return rows, first_lines

    def _count_regular(self, lines: list[str], separator: str) -> int:
        """How many rows the separator cuts into the usual number of cells, if most of them."""
        rows = [row for row in self._split(lines, separator)[0][self._options.skip :] if row]
        width = usual_width(rows)
        # A header may lack, or have, a last empty cell.
        count = sum(len(row) > 1 and abs(len(row) - width) <= 1 for row in rows)
        return count if 2 * count > len(rows) or (count > 1 and len(rows[-1]) > 1) else 0

    def _skip_if_blank(self, row: Any) -> str:
        text = row.text.replace(self.separator, "").removesuffix("\x1a")  # DOS ends a file so.
        return "error" if text.strip() else "skip"

    def _check_quotes(self, last_column: Any) -> None:
        """A quote left open swallows rows. In any other column, it also makes a ragged row."""
        text = last_column.buffers()[2]
        if text is None or not (np.frombuffer(text, np.uint8) <= ord("\r")).any():
            return
        separator = re.escape(self.separator or "")
        cell = f"[^{separator}\r\n]*"
        row = rf"[\r\n]{cell}({separator}{cell}){{{min(len(self.names) - 1, 999)}}}"
        swallowed = last_column.filter(
            pc.match_substring_regex(last_column, rf"^.*(\r?{row})+\s*$")
        )
        if len(swallowed):
            note(
                f"A cell of {self.path} seems to hold whole rows: {swallowed[0].as_py()!r:.60}. "
                "If a quote was left open there, close it or pass --no-quotes."
            )

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        """Put the libraries' errors in terms of the file and the flags."""
        try:
            yield
        except (UnicodeError, pa.ArrowInvalid, OSError) as error:
            if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
                raise ValueError(
                    f"{self.path} is not {self._options.encoding} text. Name its encoding, such as "
                    "--encoding cp1252 (Windows) or --encoding utf-16 (Excel's Unicode text)."
                ) from None
            reason = str(error).removeprefix("CSV parse error: ")
            advice = ""
            if isinstance(error, pa.ArrowInvalid):
                advice = ". Mend that row, or check --separator and --no-quotes"
            raise ValueError(f"Cannot read {self.path}: {reason}{advice}.") from None
