"""Learns what one column is, and converts input to the cells that its Column calls for."""

import numpy as np

from bosky.data.levels import encode, learn_levels
from bosky.data.measures import learn_origin, measure
from bosky.data.schema import TEMPORAL_KINDS, Column, Kind
from bosky.data.values import CONTENTS, Array, Values


def learn_column(name: str, values: Values, as_category: bool) -> Column:
    if as_category or values.declared or values.kind is Kind.CATEGORY:
        levels = learn_levels(values)
        temporal = values.kind if levels and values.kind in TEMPORAL_KINDS else None
        return Column(name, Kind.CATEGORY, levels, temporal_levels=temporal)
    return Column(name, values.kind, origin=learn_origin(values, name))


def convert_column(values: Values, column: Column) -> Array:
    """One number a row. Plain numbers come back as they are, without a copy."""
    expected = _kind_of_input(column)
    if values.kind is not expected:
        # A column with nothing in it, now or in training, has no kind to contradict.
        if expected is None or len(values.present()) == 0:
            return np.broadcast_to(np.float32(np.nan), values.n_rows)
        raise TypeError(
            f"Column {column.name!r} holds {CONTENTS[values.kind]}, "
            f"but held {CONTENTS[expected]} in training."
        )
    if column.is_category:
        return encode(values, column.levels, column.unseen_code)
    if values.codes is None and values.array.dtype.kind in "biuf" and not column.origin:
        return values.array
    return values.spread(measure(values.array, column.origin))


def _kind_of_input(column: Column) -> Kind | None:
    if not column.is_category:
        return column.kind
    if not column.levels:
        return None
    is_text = isinstance(column.levels[0], str)
    return column.temporal_levels or (Kind.CATEGORY if is_text else Kind.NUMBER)
