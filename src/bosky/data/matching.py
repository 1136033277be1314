"""Finds columns by name or position."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from bosky.data.schema import Schema, check_distinct, list_some
from bosky.data.source import Source
from bosky.data.values import Array


def match_columns(source: Source, schema: Schema) -> Array:
    """For each column of the schema, its position in the source."""
    if source.names is None or not schema.named or source.names == schema.names:
        check_width(source.n_columns, schema)
        return np.arange(len(schema))
    names = tuple(map(schema.spell, source.names)) if schema.underscored else source.names
    position_of = {name: position for position, name in enumerate(names)}
    if len(position_of) < len(names):
        check_distinct(names, "With underscores for its spaces, X")
    known = set(schema.names)
    problems = []
    if absent := [name for name in schema.names if name not in position_of]:
        problems.append(f"lacks columns that the model was trained on: {list_some(absent)}")
    if extra := [name for name, own in zip(source.names, names) if own not in known]:
        problems.append(f"has columns that the model was not trained on: {list_some(extra)}")
    if problems:
        raise ValueError(f"X {'; and it '.join(problems)}.")
    return np.array([position_of[name] for name in schema.names])


def check_width(n_columns: int, schema: Schema) -> None:
    if n_columns != len(schema):
        raise ValueError(
            f"X has {n_columns} features, but bosky is expecting {len(schema)} features as input."
        )


def find_categorical(entries: Any, source: Source) -> set[int]:
    """The positions that the `categorical_features` parameter lists."""
    usage = "categorical_features must be 'auto' or a list of column names or positions"
    if isinstance(entries, str):
        if entries == "auto":
            return set()
        raise ValueError(f"{usage}, not {entries!r}.")
    if not isinstance(entries, Iterable):
        raise TypeError(f"{usage}, not {entries!r}.")
    position_of = {name: position for position, name in enumerate(source.names or ())}
    positions = set()
    for entry in entries:
        if isinstance(entry, str):
            if entry not in position_of:
                reason = "no such column" if source.names else "no column names"
                raise ValueError(f"categorical_features has {entry!r}, but X has {reason}.")
            positions.add(position_of[entry])
        elif isinstance(entry, numbers.Integral) and not isinstance(entry, bool):
            positions.add(_check_position(int(entry), source.n_columns, position_of))
        else:
            raise TypeError(f"{usage}, but has {entry!r}.")
    return positions


def _check_position(position: int, n_columns: int, position_of: dict[str, int]) -> int:
    if position_of.get(str(position), position) != position:
        raise ValueError(
            f"categorical_features has the position {position}, which is also the label of "
            f"another column. Give names as text, such as '{position}'."
        )
    if not 0 <= position < n_columns:
        raise ValueError(f"categorical_features has {position}, but X has {n_columns} columns.")
    return position


def check_rows(rows: Any, n_rows: int) -> Array:
    """Row numbers, or a mask, as a new int64 array that kernels can trust."""
    array = np.asarray(rows)
    if array.dtype.kind == "b" and array.shape == (n_rows,):
        array = np.flatnonzero(array)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"rows must be row numbers or a mask of {n_rows} booleans.")
    if array.size and not 0 <= array.min() <= array.max() < n_rows:
        raise ValueError(f"rows must be between 0 and {n_rows - 1}.")
    return array.astype(np.int64)
