"""Checks of what is passed to explanations and plots."""

import numbers
from typing import Any

from bosky.data.schema import Schema, list_some


def find_column(column: Any, schema: Schema) -> int:
    """The position of the column that has this name or position."""
    if isinstance(column, str):
        if schema.spell(column) not in schema.names:
            raise ValueError(f"The model has no column {column!r}, only {list_some(schema.names)}.")
        return schema.names.index(schema.spell(column))
    if isinstance(column, bool) or not isinstance(column, numbers.Integral):
        raise TypeError(f"A column is given by its name or position, not by {column!r:.60}.")
    position = int(column)
    if not 0 <= position < len(schema):
        raise ValueError(f"There is no column {position} in a model of {len(schema)} columns.")
    if str(position) in schema.names and schema.names[position] != str(position):
        raise ValueError(
            f"{position} is the position of one column and the label of another. "
            f"Give names as text, such as '{position}'."
        )
    return position
