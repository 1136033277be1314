"""Derived columns: numbers that a model works out from the user's columns, and splits on."""

import math
import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Column, Kind, Schema

# Of two columns that are not categories. A result of NaN is missing.
ARITHMETIC = ("difference", "sum", "product", "ratio")
# Of one datetime column, in UTC: 1 to 12; 1 to 31; 0 for Monday to 6; and 0 to 24 with fractions.
CALENDAR = ("month", "day", "weekday", "hour")
# Of one to three categories.
LOOKUP = "lookup"
OPERATIONS = (*ARITHMETIC, *CALENDAR, LOOKUP)
MAX_SOURCES = 3


class Derived(NamedTuple):
    """Trees number derived columns after those of the schema.

    A lookup's key for a row is a number with one digit for each column, the first the highest. The
    digit is 0 for a missing value and else the code plus 1, so its base is the levels plus 1.
    """

    operation: str
    columns: tuple[int, ...]  # Positions in the schema.
    # For a lookup.
    keys: NDArray[np.int64] = np.empty(0, np.int64)  # Rising.
    values: NDArray[np.float64] = np.empty(0)
    default: float = 0.0  # For any other key.


def extend_schema(schema: Schema, derived: Sequence[Derived]) -> Schema:
    """The schema with a column of numbers for each derived one, under a name of its own."""
    if not derived:
        return schema
    columns, taken = list(schema.columns), set(schema.names)
    repeats: Counter[str] = Counter()
    for one in derived:
        name = plain = _name(one, schema)
        while name in taken:
            repeats[plain] += 1
            name = f"{plain} #{repeats[plain] + 1}"
        taken.add(name)
        columns.append(Column(name))
    return replace(schema, columns=tuple(columns))


def _name(one: Derived, schema: Schema) -> str:
    names = [schema.names[column] for column in one.columns]
    if one.operation in ARITHMETIC:
        return f" {'-+*/'[ARITHMETIC.index(one.operation)]} ".join(names)
    return f"{one.operation}({', '.join(names)})"


def check_derived(derived: Sequence[Derived], schema: Schema) -> tuple[Derived, ...]:
    """Copies that kernels can trust, and that cannot change."""
    if not isinstance(derived, tuple | list) or not all(isinstance(d, Derived) for d in derived):
        raise TypeError("derived must be a tuple of Derived")
    return tuple(_check(one, schema) for one in derived)


def _check(one: Derived, schema: Schema) -> Derived:
    if one.operation not in OPERATIONS:
        raise ValueError(f"a derived column's operation must be one of {OPERATIONS}")
    positions = tuple(map(operator.index, one.columns))
    if not all(0 <= position < len(schema) for position in positions):
        raise ValueError("a derived column's source is out of range")
    columns = [schema.columns[position] for position in positions]
    kinds = [column.kind for column in columns]
    if one.operation in ARITHMETIC and (len(kinds) != 2 or Kind.CATEGORY in kinds):
        raise ValueError(f"a {one.operation} takes two columns that are not categories")
    if one.operation in CALENDAR and kinds != [Kind.DATETIME]:
        raise ValueError(f"the {one.operation} takes one datetime column")
    if one.operation != LOOKUP:
        if len(one.keys) or len(one.values) or one.default:
            raise ValueError("only a lookup has keys, values and a default")
        return Derived(one.operation, positions)

    if len(kinds) > MAX_SOURCES or set(kinds) != {Kind.CATEGORY}:
        raise ValueError(f"a lookup takes from 1 to {MAX_SOURCES} categories")
    n_keys = math.prod(len(column.levels) + 1 for column in columns)
    if n_keys >= 2**63:
        raise ValueError("a lookup's columns have too many levels for a 64-bit key")
    keys = np.asarray(one.keys).astype(np.int64, casting="safe")
    values = np.asarray(one.values).astype(np.float64, casting="safe")
    if keys.ndim != 1 or keys.shape != values.shape:
        raise ValueError("a lookup must have one value for each key")
    if len(keys) and (keys[0] < 0 or keys[-1] >= n_keys or (keys[1:] <= keys[:-1]).any()):
        raise ValueError(f"a lookup's keys must rise, from 0 to at most {n_keys - 1}")
    keys.flags.writeable = values.flags.writeable = False
    return Derived(LOOKUP, positions, keys, values, float(one.default))
