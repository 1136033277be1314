"""Reads Polars columns."""

import numpy as np
import polars as pl

from bosky.data.from_numpy import read_array, read_objects
from bosky.data.schema import Kind
from bosky.data.values import Array, Values, is_large, unsupported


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
    if isinstance(dtype, pl.String | pl.Categorical):
        # A Categorical's own codes index a dictionary that the whole process shares.
        enum = pl.Enum(series.unique().drop_nulls().cast(pl.String))
        return _read_enum(series.cast(enum), enum)
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Duration):
        return read_array(series.to_numpy(), subject)
    if dtype == pl.Time:  # Earlier releases give the class in place of an instance.
        return Values(Kind.TIME, series.to_physical().cast(pl.Duration("ns")).to_numpy())
    if isinstance(dtype, pl.Null | pl.Binary | pl.Object):
        return read_objects(series.to_list(), subject)
    raise unsupported(subject, dtype)


def _read_enum(series: pl.Series, dtype: pl.Enum) -> Values:
    codes: Array = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    return Values(Kind.CATEGORY, np.array(dtype.categories.to_list(), dtype=object), codes)
