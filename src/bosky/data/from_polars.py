"""Reads Polars columns."""

import numpy as np
import polars as pl

from bosky.data.from_numpy import read_array, read_objects
from bosky.data.schema import Kind
from bosky.data.values import Array, Values, is_large, unsupported

# Up to this many rows, Python tells text apart in less time than Polars takes to plan that.
_LISTED_ROWS = 1000


def read_series(series: pl.Series, subject: str) -> Values:
    dtype = series.dtype
    if dtype.is_float():
        return Values(Kind.NUMBER, series.to_numpy())
    if isinstance(dtype, pl.Decimal) or str(dtype).endswith("Int128"):
        # Through text, which rounds as `float(Decimal)` does. A direct cast rounds twice.
        floats = series.cast(pl.String).cast(pl.Float64).to_numpy()
        if is_large(floats):
            return read_objects(series.to_list(), subject)
        return Values(Kind.NUMBER, floats)
    if dtype.is_integer() or isinstance(dtype, pl.Boolean):
        if not series.has_nulls():
            return Values(Kind.NUMBER, series.to_numpy())
        filled = series.fill_null(strategy="zero").to_numpy()
        return Values(Kind.NUMBER, filled).without(series.is_null().to_numpy())
    if isinstance(dtype, pl.Enum):
        return _read_enum(series, dtype)
    if isinstance(dtype, pl.String | pl.Categorical) and len(series) <= _LISTED_ROWS:
        return read_objects(series.to_list(), subject)
    if isinstance(dtype, pl.Categorical):
        return _read_categorical(series)
    if isinstance(dtype, pl.String):
        enum = pl.Enum(series.unique().drop_nulls())
        return _read_enum(series.cast(enum), enum)
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Duration):
        return read_array(series.to_numpy(), subject)
    if dtype == pl.Time:  # Earlier releases give the class in place of an instance.
        return Values(Kind.TIME, series.to_physical().cast(pl.Duration("ns")).to_numpy())
    if isinstance(dtype, pl.Null | pl.Binary | pl.Object):
        return read_objects(series.to_list(), subject)
    raise unsupported(subject, dtype)


def _read_enum(series: pl.Series, dtype: pl.Enum) -> Values:
    return Values(Kind.CATEGORY, np.array(dtype.categories.to_list(), object), _codes(series))


def _read_categorical(series: pl.Series) -> Values:
    """Its own codes index a dictionary that the whole process shares, so they are renumbered."""
    distinct = series.unique().drop_nulls()
    new_code = np.full(_codes(distinct).max(initial=0) + 2, -1)  # The last is for missing values.
    new_code[_codes(distinct)] = np.arange(len(distinct))
    return Values(Kind.CATEGORY, np.array(distinct.to_list(), object), new_code[_codes(series)])


def _codes(series: pl.Series) -> Array:
    return series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
