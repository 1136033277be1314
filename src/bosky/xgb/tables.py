"""From XGBoost's features to the engine's schemas and tables."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bosky.binning.levels import MOST_KEPT
from bosky.data.absence import STORED_ZERO
from bosky.data.layout import Layout
from bosky.data.schema import Column, Kind, Schema, list_some
from bosky.data.table import Table
from bosky.data.values import Array
from bosky.model.formats.xgboost_columns import DENSE_CODES, choose_types
from bosky.model.model import Model
from bosky.xgb.conventions import XGBoostError
from bosky.xgb.features import CATEGORY, Features

_NO_LEVELS = 0  # The type that XGBoost's files give a column of text levels, or of none.


def default_names(n_columns: int) -> list[str]:
    return [f"f{i}" for i in range(n_columns)]


def learn_schema(features: Features, types: list[str] | None, known: Schema | None) -> Schema:
    """A column that is a category in the `known` schema keeps its levels."""
    columns = list(known.columns if known else map(Column, default_names(features.cells.shape[1])))
    for i, kind in enumerate(types or ()):
        if kind == CATEGORY and not columns[i].is_category:
            levels = features.levels[i] if i in features.levels else list_codes(features, i)
            if len(levels) > MOST_KEPT:
                raise XGBoostError(
                    f"Category {i} has {len(levels):,} levels, and the limit is {MOST_KEPT:,}."
                )
            columns[i] = Column(columns[i].name, Kind.CATEGORY, tuple(levels))
    return Schema(tuple(columns))


def list_codes(features: Features, position: int) -> range:
    codes = features.column(position)
    if (codes < 0).any():
        raise XGBoostError(f"Category {position} has a negative code.")
    return range(int(min(np.fmax.reduce(codes, initial=0), 2**24)) + 1)


def choose_level_types(schema: Schema, features: Features) -> list[int]:
    """What a file records for each column. Only the levels of a frame are worth recording."""
    if not features.levels:
        return []
    types = choose_types(replace(schema, named=True))
    return [kind if i in features.levels else _NO_LEVELS for i, kind in enumerate(types)]


def find_named_levels(model: Model) -> set[int]:
    """The categories that a frame is matched to by value. The others take plain codes."""
    types, columns = model.details["xgboost"]["level_types"], model.schema.columns
    return {
        i
        for i in (model.schema.converted if types else ())
        if types[i] != _NO_LEVELS or any(isinstance(x, str) for x in columns[i].levels[:1])
    }


def rename(schema: Schema, names: list[str] | None) -> Schema:
    given = names or default_names(len(schema))
    if len(given) != len(schema):
        raise XGBoostError(f"There are {len(given)} feature names for {len(schema)} features.")
    columns = (Column(name, *column[1:]) for name, column in zip(given, schema.columns))
    return Schema(tuple(columns), names is not None)


def fit_cells(features: Features, n_columns: int) -> Any:
    """The cells for the engine. A sparse array may lack the last columns, as LIBSVM files do."""
    cells = features.cells
    n_rows, width = cells.shape
    if width > n_columns or (width < n_columns and not features.is_sparse):
        raise XGBoostError(f"Feature shape mismatch, expected: {n_columns}, got {width}.")
    if not features.is_sparse or (width == n_columns and cells.data.all()):
        return cells
    cells = cells.astype(cells.dtype if cells.data.all() else np.float64)
    cells.data[cells.data == 0] = STORED_ZERO
    cells.resize(n_rows, n_columns)
    return cells


def lay_out(features: Features, model: Model, is_read: bool = True) -> Table:
    """The features as a table of the model's columns."""
    schema, marker = model.schema, 0.0 if features.is_sparse else math.nan
    cells = fit_cells(features, len(schema))
    layout = Layout(*cells.shape)
    layout.place_matrix(
        np.arange(len(schema)), cells.tocsc() if features.is_sparse else cells, marker
    )
    for i, codes in _recode(features, model, is_read):
        layout.place_column(i, codes)
    return Table(replace(schema, missing=marker), layout.cells, layout.memory, layout.sparse)


def recode_cells(features: Features, model: Model) -> Array:
    """A copy of dense features, with the model's own codes for the categories."""
    cells: Array = fit_cells(features, len(model.schema)).astype(np.float64)
    for i, codes in _recode(features, model, is_read=True):
        cells[:, i] = codes
    return cells


def _recode(features: Features, model: Model, is_read: bool) -> Iterator[tuple[int, Array]]:
    columns, named = model.schema.columns, find_named_levels(model)
    for i in features.levels:
        if not columns[i].is_category and i in model.forest.feature:
            name = features.names[i] if features.names else i
            raise XGBoostError(f"Column {name!r} was not categorical in training, but is here.")
    for i in model.schema.converted:
        if i in named:
            yield i, _match_levels(features, i, columns[i])
        else:
            yield i, _match_codes(features, i, columns[i], is_read)


def _match_codes(features: Features, position: int, column: Column, is_read: bool) -> Array:
    """The levels are rising codes. Any other code is missing."""
    if position >= features.cells.shape[1]:
        return np.full(features.cells.shape[0], np.nan, np.float32)
    codes, known = np.trunc(features.column(position)), np.array([*column.levels, math.inf])
    if is_read and len(column.levels) < DENSE_CODES:
        codes = np.minimum(codes, known[-2])
    places = known[:-1].searchsorted(codes)
    return np.where((known[places] == codes) & (codes < math.inf), places, np.nan)


def _match_levels(features: Features, position: int, column: Column) -> Array:
    codes, own = features.column(position), features.levels.get(position)
    name = features.names[position] if features.names else column.name
    if own == column.levels:
        return codes
    if own is None:
        if features.types and not np.isnan(codes).all():
            raise XGBoostError(f"Column {name!r} was categorical in training, but is not here.")
        if ((codes < 0) | (codes >= len(column.levels))).any():
            raise XGBoostError(f"The codes of {name!r} must be 0 to {len(column.levels) - 1}.")
        return np.trunc(codes)
    place_of = {level: place for place, level in enumerate(column.levels)}
    places = np.array([*(place_of.get(level, -1) for level in own), np.nan], np.float32)
    found = places[np.where(codes == codes, codes, len(own)).astype(np.intp)]
    if unknown := [own[int(code)] for code in np.unique(codes[found < 0])]:
        raise XGBoostError(
            f"Column {name!r} has a category not in the training set: {list_some(unknown)}."
        )
    return np.asarray(found)
