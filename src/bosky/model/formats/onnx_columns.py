"""The inputs of an ONNX graph, and the steps from those to the numbers that trees split."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from bosky.data.derived import ARITHMETIC, LOOKUP, Derived
from bosky.data.measures import measure
from bosky.data.schema import Column, Kind, Schema
from bosky.data.values import EXACT_INTEGERS
from bosky.model.formats.nodes import Indices, require
from bosky.model.formats.onnx_graph import Graph, Tensor
from bosky.model.parts import Parts

_OPERATORS = dict(zip(ARITHMETIC, ("Sub", "Add", "Mul", "Div")))


def add_features(graph: Graph, model: Parts) -> tuple[Tensor, Indices]:
    """The matrix that the trees read, and the place in it of each of the forest's features.

    There a category is a digit: 0 if it is missing or unseen, and else its code plus 1.
    """
    schema, cells = model.schema, _Cells(graph, model.schema)
    used = np.unique(model.forest.feature[model.forest.feature >= 0]).tolist()
    places = np.arange(len(model.extended_schema))
    pieces = [] if cells.matrix is None else [cells.matrix]
    width = len(pieces) * len(schema)
    for feature in used or [0]:  # Even a constant needs to know the number of rows.
        if feature >= len(schema):
            pieces.append(_derive(model.derived[feature - len(schema)], cells, schema))
        elif schema.columns[feature].is_category:
            pieces.append(cells.read(feature).cast(np.float64))
        elif cells.matrix is None:
            pieces.append(cells.read(feature))
        else:
            continue
        places[feature], width = width, width + 1
    return graph.apply("Concat", *pieces, axis=1)[0] if len(pieces) > 1 else pieces[0], places


class _Cells:
    """One matrix if the table could be one, and else an input for each column."""

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._schema, self.matrix = schema, None
        self._read: dict[int, Tensor] = {}
        self._types = list(map(_choose_type, schema.columns))
        is_alike = not schema.named and all(dtype is np.float64 for dtype in self._types)
        if not schema.converted or is_alike:
            self.matrix = self._hide_marker(*graph.add_inputs([("X", np.float64, len(schema))]))
        else:
            self._inputs = graph.add_inputs([(*pair, 1) for pair in zip(schema.names, self._types)])

    def read(self, position: int) -> Tensor:
        """A column, (rows, 1): a category's digits as int64, or else numbers."""
        if position not in self._read:
            self._read[position] = self._convert(position, self._schema.columns[position])
        return self._read[position]

    def _convert(self, position: int, column: Column) -> Tensor:
        if self.matrix is not None:
            cells = self.matrix.columns([position])
        else:
            cells = self._inputs[position]
            if column.kind is Kind.NUMBER:  # No level equals the marker.
                cells = self._hide_marker(cells)
        if not column.is_category:
            return cells - float(column.origin) if column.origin else cells
        levels: Any = column.levels
        dtype = self._types[position]
        if column.temporal_levels is Kind.DATETIME:
            levels = measure(np.array(levels, "M8"))
        if dtype is object:  # The operator needs at least one key.
            keys = {"keys_strings": np.array([x.encode() for x in levels] or [b""], object)}
        else:
            keys = {"keys_tensor": np.array(levels, dtype)}
            is_distinct = len(np.unique(keys["keys_tensor"])) == len(levels)
            require(is_distinct, f"float64 cannot tell the levels of {column.name!r} apart")
        digits = np.arange(1, len(levels) + 1) if len(levels) else np.zeros(1, np.int64)
        if column.is_open:
            return cells.apply("IsNaN").apply(
                "Where", np.int64(0), _encode(cells, digits, len(levels), **keys)
            )
        return _encode(cells, digits, 0, **keys)

    def _hide_marker(self, cells: Tensor) -> Tensor:
        marker = float(self._schema.missing)
        if marker != marker:
            return cells
        return cells.apply("Equal", marker).apply("Where", np.nan, cells)


def _choose_type(column: Column) -> DTypeLike:
    require(
        column.kind is not Kind.NUMBER or not column.origin,
        f"the values of {column.name!r} are too large for float64 to tell apart; subtract a "
        "typical value before fitting",
    )
    levels: Any = column.levels
    if not column.is_category or column.temporal_levels:
        return np.float64
    if not levels or isinstance(levels[0], str):
        return object
    is_large = EXACT_INTEGERS < max(map(abs, levels)) < 2**63
    return np.int64 if is_large and all(isinstance(x, int) for x in levels) else np.float64


def _encode(cells: Tensor, values: Indices, default: int, **keys: Any) -> Tensor:
    return cells.apply("LabelEncoder", values_int64s=values, default_int64=default, **keys)


def _derive(derived: Derived, cells: _Cells, schema: Schema) -> Tensor:
    """The formulas of `bosky.data.deriving`, operation for operation, so that no bit differs."""
    first, *others = map(cells.read, derived.columns)
    if derived.operation == "ratio":  # -0 divides as 0 does. A runtime may optimise `+ 0` away.
        others = [others[0].apply("Equal", 0.0).apply("Where", 0.0, others[0])]
    if derived.operation in _OPERATORS:
        return first.apply(_OPERATORS[derived.operation], *others)
    if derived.operation != LOOKUP:
        return _read_calendar(derived.operation, first, schema.columns[derived.columns[0]].origin)
    for digits, column in zip(others, derived.columns[1:]):
        first = first * np.int64(len(schema.columns[column].levels) + 1) + digits
    keys = np.append(derived.keys, -1)  # No row has this one, but the operator needs a key.
    places = _encode(first, np.arange(len(keys)), len(keys) - 1, keys_int64s=keys)
    return places.pick(np.append(derived.values, derived.default))


def _read_calendar(operation: str, cells: Tensor, origin: int) -> Tensor:
    whole = cells.apply("Floor")
    seconds = whole + float(origin)
    if operation == "hour":
        return (seconds % 86_400.0 + (cells - whole)) / 3600.0
    days = seconds // 86_400.0
    if operation == "weekday":
        return (days + 3.0) % 7.0
    in_century = ((days + 135_080.0) * 4.0 + 3.0) % 146_097.0 // 4.0
    fifths = (in_century * 4.0 + 3.0) % 1461.0 // 4.0 * 5.0 + 2.0
    if operation == "month":
        return (fifths // 153.0 + 2.0) % 12.0 + 1.0
    return fifths % 153.0 // 5.0 + 1.0
