"""XGBoost's columns, and its re-coder: the table of each category's levels, from 3.1 on."""

import warnings
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Column, Kind, Level, Schema, check_distinct, list_some
from bosky.model.formats.documents import Document, get, get_integers
from bosky.model.formats.nodes import Indices, group_by, require, starts_of

MAX_CODE = 2**24 - 1  # XGBoost holds codes as float32.
DENSE_CODES = 2**16  # From here on, a plain code is a level only if a split lists it.

_TEXT, _INT64 = 0, 15
# The re-coder's numbers for the types of integer levels.
_INTEGER_TYPES = {9: "i1", 10: "u1", 11: "i2", 12: "u2", 13: "i4", 14: "u4", 15: "i8", 16: "u8"}
_MIN_CODES, _MAX_LEVELS = 255, 2**23
_TO_SIGNED_ORDER = bytes(byte ^ 0x80 for byte in range(256))
_FIXED_TEXT = [3, 4]  # Earlier releases garble the non-ASCII levels of a pandas column.


def read_recoder(
    recoder: Document, names: list[str], version: list[int]
) -> tuple[dict[int, tuple[Level, ...]], list[int]]:
    """The levels of the columns that have them, and the re-coder's type for every column."""
    entries = get(recoder, "enc", list, [])
    require(len(entries) in (0, len(names)), "'enc' must have an entry for each feature")
    found: dict[int, tuple[Level, ...]] = {}
    types, doubtful = [], []
    for column, entry in enumerate(entries):
        types.append(get(entry, "type", int, _TEXT))
        values = get_integers(entry, "values")
        if types[-1] != _TEXT:
            require(types[-1] in _INTEGER_TYPES, f"categories of type {types[-1]} are not known")
            levels = tuple(values.astype(_INTEGER_TYPES[types[-1]]).tolist())
        else:
            text = values.astype(np.uint8).tobytes()
            levels = _cut_text(text, get_integers(entry, "offsets").tolist())
            if not text.isascii() and (version < _FIXED_TEXT or not levels):
                doubtful.append(names[column])
        require(len(set(levels)) == len(levels), f"column {names[column]!r} repeats a level")
        if levels:
            found[column] = levels
    if doubtful:
        warnings.warn(
            f"XGBoost before 3.4 garbles non-ASCII levels from pandas, so check those of "
            f"{list_some(doubtful)} in the model's schema. Where they were past reading, the "
            "column takes category codes.",
            stacklevel=6,
        )
    return found, types


def _cut_text(text: bytes, offsets: list[int]) -> tuple[Level, ...]:
    is_rising = all(0 <= start <= end <= len(text) for start, end in pairwise(offsets))
    require(is_rising, "the offsets of a column's levels are out of range")
    try:
        return tuple(text[start:end].decode() for start, end in pairwise(offsets))
    except UnicodeDecodeError:
        return ()


def number_levels(
    features: NDArray[np.int32], codes: Indices, known: dict[int, tuple[Level, ...]]
) -> tuple[dict[int, tuple[Level, ...]], Indices]:
    """Levels for the columns that take plain codes, and the position of each listed code.

    A file does not say how many codes there are. One that no split lists goes left, which is not
    always the way of a missing value, so the levels reach well past the highest that is listed.
    """
    found: dict[int, tuple[Level, ...]] = {}
    positions, total = codes.copy(), 0
    for column, own in group_by(features).items():
        if column not in known:
            count = min(max(2 * int(codes[own].max()) + 2, _MIN_CODES), DENSE_CODES)
            levels = np.append(np.arange(count), np.unique(codes[own][codes[own] >= count]))
            total += len(levels)
            require(total <= _MAX_LEVELS, f"it has more than {_MAX_LEVELS} category codes")
            found[column] = tuple(levels.tolist())
            positions[own] = levels.searchsorted(codes[own])
    return found, positions


def make_schema(
    names: list[str],
    named: bool,
    known: dict[int, tuple[Level, ...]],
    numbered: dict[int, tuple[Level, ...]],
) -> Schema:
    check_distinct(names, "The model")
    columns = list(map(Column, names))
    for position, own in (known | numbered).items():
        is_open = position in numbered and len(own) < DENSE_CODES  # No split lists the last.
        columns[position] = Column(names[position], Kind.CATEGORY, own, is_open=is_open)
    return Schema(tuple(columns), named, absent_is_missing=True)


def choose_types(schema: Schema) -> list[int]:
    """The re-coder's type for every column; none if the levels can serve as their own codes."""
    categories = [column for column in schema.columns if column.is_category]
    for name, _, levels, *_ in categories:
        if not all(isinstance(x, str) or (isinstance(x, int) and abs(x) < 2**63) for x in levels):
            raise ValueError(
                f"XGBoost takes only text and int64 as levels, which those of column {name!r} are "
                "not; turn them into text before fitting, or export to .onnx"
            )
    if not categories or (not schema.named and all(map(_has_codes, categories))):
        return []
    return [_INT64 if c.levels and isinstance(c.levels[0], int) else _TEXT for c in schema.columns]


def is_garbled_by_pandas(column: Column) -> bool:
    """Before 3.4, XGBoost counts a level's characters where it should count its bytes."""
    return any(isinstance(level, str) and not level.isascii() for level in column.levels)


def _has_codes(column: Column) -> bool:
    return all(isinstance(level, int) and 0 <= level < MAX_CODE for level in column.levels)


def write_recoder(schema: Schema, types: list[int]) -> tuple[Document, dict[int, Indices]]:
    """The re-coder, and XGBoost's code for each level of each category."""
    entries, orders, codes = [], [], {}
    for position, column in enumerate(schema.columns):
        levels: Any = column.levels
        kind = types[position] if types else _TEXT
        if not types or (kind == _TEXT and levels and not isinstance(levels[0], str)):
            own, levels = np.array(levels, np.int64), ()
        else:
            own = np.arange(len(levels))
        if column.is_category:
            codes[position] = own
        if types:
            entry, keys = _write_levels(levels, kind)
            entries.append(entry)
            orders.append(np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int32))
    segments = starts_of(np.array(list(map(len, orders)))) if orders else np.empty(0)
    return {
        "enc": entries,
        "feature_segments": segments.astype(np.int32),
        "sorted_idx": np.concatenate([np.empty(0, np.int32), *orders]),
    }, codes


def _write_levels(levels: Any, kind: int) -> tuple[Document, Any]:
    """The re-coder's entry, and keys that sort the levels as XGBoost's search expects."""
    if kind != _TEXT:
        values = np.array(levels, _INTEGER_TYPES[kind])
        stored = values if values.dtype == np.uint8 else values.view(f"i{values.itemsize}")
        return {"type": kind, "values": stored}, levels
    texts = [level.encode() for level in levels]
    offsets = starts_of(np.array(list(map(len, texts)))) if texts else np.empty(0)
    entry = {"offsets": offsets.astype(np.int32), "values": np.frombuffer(b"".join(texts), np.int8)}
    return entry, [text.translate(_TO_SIGNED_ORDER) for text in texts]
