"""What a model remembers of its training table, and the JSON form of that."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Level = str | int | float


class Kind(Enum):
    """What the cells of a column stand for."""

    NUMBER = "number"
    CATEGORY = "category"  # The position of a level.
    DATETIME = "datetime"  # Seconds since 1970-01-01 UTC; a date is its midnight.
    DURATION = "duration"  # Seconds.
    TIME = "time"  # Seconds since midnight.


TEMPORAL_KINDS = (Kind.DATETIME, Kind.DURATION, Kind.TIME)
_FLAGS = ("underscored", "absent_is_missing")


class Column(NamedTuple):
    """One column. A tuple, because tables may have many thousands of them."""

    name: str
    kind: Kind = Kind.NUMBER
    levels: tuple[Level, ...] = ()
    # Cells hold the value minus this. It is 0 unless float64 would merge distinct values.
    origin: int = 0
    # Set when the levels are dates (as ISO 8601 text), or durations or times (as seconds).
    temporal_levels: Kind | None = None
    is_open: bool = False  # Whether a number that is not a level counts as the last one.

    @property
    def is_category(self) -> bool:
        return self.kind is Kind.CATEGORY

    @property
    def unseen_code(self) -> float:
        return len(self.levels) - 1.0 if self.is_open else math.nan


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns, whether the user named them, and the number that marks a missing cell.

    The last two flags keep the rules of the library that a model was imported from.
    """

    columns: tuple[Column, ...]
    named: bool = False
    missing: float = math.nan
    underscored: bool = False  # The names have an underscore wherever the user's have a space.
    absent_is_missing: bool = False  # Otherwise, what a sparse matrix does not store is 0.

    def __len__(self) -> int:
        return len(self.columns)

    def __eq__(self, other: object) -> bool:
        # Through JSON, where a `missing` of NaN equals itself.
        return isinstance(other, Schema) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.names)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def spell(self, name: str) -> str:
        """The user's name for a column, as `names` would have it."""
        return name.replace(" ", "_") if self.underscored else name

    @property
    def sparse_marker(self) -> float:
        """What marks a missing cell in a sparse matrix that has been through `mark_stored`."""
        return 0.0 if self.absent_is_missing else self.missing

    @cached_property
    def converted(self) -> tuple[int, ...]:
        """Positions of the columns whose cells are not simply the input's numbers."""
        number = Kind.NUMBER
        return tuple(
            position
            for position, column in enumerate(self.columns)
            if column.kind is not number or column.origin
        )

    @cached_property
    def is_category(self) -> NDArray[np.bool_]:
        flags = np.zeros(len(self), np.bool_)
        flags[[position for position in self.converted if self.columns[position].is_category]] = (
            True
        )
        return flags

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": [_column_to_json(column) for column in self.columns],
            "named": self.named,
            "missing": _value_to_json(self.missing),
        } | {flag: True for flag in _FLAGS if getattr(self, flag)}

    @classmethod
    def from_json(cls, obj: Any) -> "Schema":
        """Rebuild a schema, raising ValueError for anything that `to_json` would not write."""
        match obj:
            case {"columns": [_, *_] as columns, "named": bool(named), "missing": missing}:
                missing = _value_from_json(missing)
            case _:
                raise ValueError("The schema must have 'columns', 'named' and 'missing'.")
        if isinstance(missing, str | bool):
            raise ValueError("The schema's 'missing' must be a number.")
        flags = {flag: obj[flag] for flag in _FLAGS if flag in obj}
        if any(value is not True for value in flags.values()):
            raise ValueError(f"The schema's {list_some(list(flags))} must be true or left out.")
        schema = cls(tuple(map(_column_from_json, columns)), named, check_marker(missing), **flags)
        check_distinct(schema.names, "The schema")
        return schema


def check_marker(missing: float) -> float:
    if sys.float_info.max < abs(missing) < math.inf:
        raise ValueError("missing is an integer too large for float64.")
    return missing


def check_distinct(names: Sequence[str], owner: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"{owner} has duplicate column names: {list_some(repeated)}.")


def list_some(items: Sequence[object], limit: int = 10) -> str:
    """The first few items, for a message."""
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(map(repr, items[:limit])) + rest


def _value_to_json(value: Level) -> Any:
    # Strict JSON has no NaN or infinity, and a bare "inf" would be a text level.
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    return value


def _value_from_json(obj: Any) -> Level:
    match obj:
        case str() | int() | float():
            return obj
        case {"float": "nan" | "inf" | "-inf" as text}:
            return float(text)
    raise ValueError(f"The schema has {obj!r:.50} where text or a number belongs.")


def _column_to_json(column: Column) -> str | dict[str, Any]:
    if column.kind is Kind.NUMBER and not column.origin:  # Most of a wide table's are.
        return column.name
    obj: dict[str, Any] = {"name": column.name, "kind": column.kind.value}
    if column.is_category:
        obj["levels"] = [_value_to_json(level) for level in column.levels]
    if column.origin:
        obj["origin"] = column.origin
    if column.temporal_levels:
        obj["temporal_levels"] = column.temporal_levels.value
    if column.is_open:
        obj["open"] = True
    return obj


def _column_from_json(obj: Any) -> Column:
    if isinstance(obj, str):
        return Column(obj)
    temporal = [kind.value for kind in TEMPORAL_KINDS]
    match obj:
        case {"name": str(name), "kind": "category", "levels": list(levels), **rest}:
            if not rest:
                return Column(name, Kind.CATEGORY, _levels_from_json(levels, name))
            if rest == {"open": True} and levels and type(levels[0]) is int:
                return Column(name, Kind.CATEGORY, _levels_from_json(levels, name), is_open=True)
            if len(rest) == 1 and rest.get("temporal_levels") in temporal:
                kind = Kind(rest["temporal_levels"])
                return Column(name, Kind.CATEGORY, _levels_from_json(levels, name), 0, kind)
        case {"name": str(name), "kind": kind, **rest} if kind == "number" or kind in temporal:
            origin = rest.pop("origin", 0)
            if not rest and type(origin) is int and origin.bit_length() < 1024:
                return Column(name, Kind(kind), origin=origin)
    raise ValueError(f"The schema has an invalid column: {obj!r:.100}")


def _levels_from_json(obj: list[Any], name: str) -> tuple[Level, ...]:
    types = set(map(type, obj))
    levels = tuple(obj if types <= {str, int} else map(_value_from_json, obj))
    has_nan = not types <= {str, int} and any(level != level for level in levels)
    if (str in types and len(types) > 1) or len(set(levels)) < len(levels) or has_nan:
        raise ValueError(f"The levels of column {name!r} must be distinct and of one type.")
    return levels
