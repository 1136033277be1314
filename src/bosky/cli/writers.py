"""Turns a stream of Arrow tables into the bytes of one file."""

import functools
import gzip
import io
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from bosky.cli.console import strict_json

Writer = Callable[[Iterable[Any]], Iterator[bytes]]

# A spreadsheet runs such a cell, unless it is a number or a lone sign.
_FORMULA = r"^(\s*[-+=@]|[\t\r])"
_HARMLESS = r"^[-+]?(\d+\.?\d*([eE][-+]?\d+)?)?$"
_NEEDS_QUOTES = r'[",;\t\r\n]'


def choose_writer(out: Path | None, as_json: bool) -> Writer:
    """By the file's suffix. Any that is unknown means CSV."""
    name = "" if out is None else out.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"Cannot write {out}: name a .csv file, which spreadsheets open too.")
    if as_json and suffix in (".csv", ".tsv", ".parquet"):
        raise ValueError(f"--json does not go with a {suffix} file.")
    write: Writer = functools.partial(_write_csv, separator="\t" if suffix == ".tsv" else ",")
    if as_json or suffix in (".json", ".jsonl"):
        write = _write_json_lines
    elif suffix == ".parquet":
        write = _write_parquet
    if name.endswith(".gz"):
        return lambda tables: (gzip.compress(chunk, 6, mtime=0) for chunk in write(tables))
    return write


def _write_csv(tables: Iterable[Any], separator: str) -> Iterator[bytes]:
    for number, table in enumerate(tables):
        if number == 0:
            yield _write_rows([pa.array([name]) for name in table.column_names], separator)
        yield _write_rows(table.columns, separator)


def _write_rows(columns: list[Any], separator: str) -> bytes:
    needs_quotes = False
    for position, column in enumerate(columns):
        if not (pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)):
            text = columns[position] = _disarm(column.cast(pa.string()))
            needs_quotes |= bool(
                pc.any(pc.match_substring_regex(text.unique(), _NEEDS_QUOTES)).as_py()
            )
    options = arrow_csv.WriteOptions(
        include_header=False,
        delimiter=separator,
        quoting_style="needed" if needs_quotes else "none",  # "needed" quotes all text.
    )
    sink = pa.BufferOutputStream()
    arrow_csv.write_csv(pa.table(columns, list(map(str, range(len(columns))))), sink, options)
    return bytes(sink.getvalue().to_pybytes())


def _disarm(text: Any) -> Any:
    """Put an apostrophe before each cell that would be a formula, which keeps it text."""
    distinct = text.unique()
    is_formula = pc.and_not(*(pc.match_substring_regex(distinct, p) for p in (_FORMULA, _HARMLESS)))
    if not is_formula.true_count:
        return text
    quoted = pc.binary_join_element_wise("'", text, "")
    return pc.if_else(pc.is_in(text, distinct.filter(is_formula)), quoted, text)


def _write_json_lines(tables: Iterable[Any]) -> Iterator[bytes]:
    for table in tables:
        # Python's own dates and times cannot hold nanoseconds.
        columns = [
            c.cast(pa.string()) if pa.types.is_temporal(c.type) else c for c in table.columns
        ]
        rows = strict_json(pa.table(columns, table.column_names).to_pylist())
        yield "".join(json.dumps(row, default=str) + "\n" for row in rows).encode()


def _write_parquet(tables: Iterable[Any]) -> Iterator[bytes]:
    from pyarrow.parquet import ParquetWriter

    sink, writer = io.BytesIO(), None
    for table in tables:
        writer = writer or ParquetWriter(sink, table.schema)
        writer.write_table(table)
        yield sink.getvalue()
        sink.seek(0)  # Arrow counts the bytes written, and does not ask.
        sink.truncate()
    if writer is not None:
        writer.close()
    yield sink.getvalue()
