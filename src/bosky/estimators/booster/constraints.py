"""Monotone and interaction constraints, from any of XGBoost's spellings to positions."""

import json
import numbers
from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from bosky.data.schema import Schema

_MONOTONE = "monotone_constraints must give -1, 0 or 1 for each column, or be a dict by name"
_INTERACTION = "interaction_constraints must be lists of column names or positions"


def read_monotone(given: Any, schema: Schema) -> tuple[int, ...]:
    """Empty if no column is constrained."""
    if given is None:
        return ()
    given = _parse(given, _MONOTONE)
    if isinstance(given, Set):
        raise TypeError(f"{_MONOTONE}, but a set has no order.")
    if hasattr(given, "items"):  # A pandas Series too, whose order need not be that of X.
        named = [(_find_column(key, schema, "monotone_constraints"), d) for key, d in given.items()]
        directions = [0] * len(schema)
        for position, direction in named:
            directions[position] = direction
        if len(dict(named)) < len(named):
            raise ValueError("monotone_constraints names a column twice.")
    elif not (directions := list(given)):
        return ()
    elif len(directions) != len(schema):
        raise ValueError(f"{_MONOTONE}: X has {len(schema)} columns, and it has {len(directions)}.")
    for column, direction in zip(schema.columns, directions, strict=True):
        if not (isinstance(direction, numbers.Real) and direction in (-1, 0, 1)):
            raise ValueError(f"{_MONOTONE}, but has {direction!r} for {column.name!r}.")
        if direction and column.is_category:
            raise ValueError(
                f"monotone_constraints names {column.name!r}, but a category has no order."
            )
    return tuple(map(int, directions)) if any(directions) else ()


def read_interactions(given: Any, schema: Schema) -> tuple[tuple[int, ...], ...]:
    groups = [] if given is None else list(_parse(given, _INTERACTION))
    for group in groups:
        if isinstance(group, str) or not isinstance(group, Iterable):
            raise TypeError(f"{_INTERACTION}, but has {group!r} in place of a list.")
    return tuple(
        tuple(_find_column(key, schema, "interaction_constraints") for key in group)
        for group in groups
    )


def _parse(given: Any, usage: str) -> Any:
    """XGBoost also takes text, such as "(1,0,-1)" and "[[0, 1], [2]]"."""
    if isinstance(given, str):
        text = given.strip() or "[]"
        try:
            given = json.loads(f"[{text[1:-1].rstrip(', ')}]" if text.startswith("(") else text)
        except (ValueError, RecursionError):
            raise ValueError(f"{usage}, not {given!r:.60}.") from None
    if isinstance(given, str | bytes) or not np.iterable(given):
        raise TypeError(f"{usage}, not {given!r:.60}.")
    return given


def _find_column(key: Any, schema: Schema, parameter: str) -> int:
    if isinstance(key, str):
        if key not in schema.names:
            raise ValueError(f"{parameter} has {key!r}, but X has no such column.")
        return schema.names.index(key)
    if isinstance(key, bool) or not isinstance(key, numbers.Integral):
        raise TypeError(f"{parameter} must name columns by text or position, not by {key!r}.")
    position = int(key)
    if not 0 <= position < len(schema):
        raise ValueError(f"{parameter} has {key}, but X has {len(schema)} columns.")
    if schema.names[position] != str(key) and str(key) in schema.names:
        raise ValueError(
            f"{parameter} has the position {key}, which is also the label of another column. "
            f"Give names as text, such as '{key}'."
        )
    return position
