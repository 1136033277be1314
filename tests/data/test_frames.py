"""pandas, Polars and Arrow tables."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bosky.data.schema import Column, Kind
from bosky.data.sharing import MIN_SHARED_ROWS
from bosky.data.table import learn_table, read_table
from tests.data.reading import cells_of, learnt, served

nan = np.nan
LIBRARIES = {
    "arrow": lambda table: table,
    "arrow chunks": lambda table: pa.concat_tables([table[:1], table[:0], table[1:]]),
    "arrow batch": lambda table: table.combine_chunks().to_batches()[0],
    "polars": pl.from_arrow,
    "pandas": lambda table: table.to_pandas(),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas objects": lambda table: pd.DataFrame(table.to_pydict(), dtype=object),
}
NOON = dt.datetime(2024, 1, 4, 12)
NOON_SECONDS = 1_704_369_600
# Arrow type, cells, and the kind and numbers that they stand for.
COLUMNS = [
    (pa.float32(), [0.5, nan], Kind.NUMBER, [0.5, nan]),
    (pa.float64(), [0.1, np.inf], Kind.NUMBER, [0.1, np.inf]),
    (pa.int8(), [-3, 0], Kind.NUMBER, [-3, 0]),
    (pa.uint32(), [2**32 - 1, 0], Kind.NUMBER, [2**32 - 1, 0]),
    (pa.int64(), [20240104, 20240105], Kind.NUMBER, [20240104, 20240105]),
    (pa.bool_(), [True, False], Kind.NUMBER, [1, 0]),
    (pa.decimal128(12, 5), [Decimal("54.61"), Decimal("-0.3")], Kind.NUMBER, [54.61, -0.3]),
    (pa.string(), ["é", ""], Kind.CATEGORY, [1, 0]),
    (pa.large_string(), ["a", "B"], Kind.CATEGORY, [1, 0]),
    (pa.binary(), [b"b", b"a"], Kind.CATEGORY, [1, 0]),
    (pa.date32(), [dt.date(1970, 1, 2), dt.date(1969, 12, 31)], Kind.DATETIME, [86400, -86400]),
    (pa.date64(), [dt.date(1970, 1, 2)] * 2, Kind.DATETIME, [86400] * 2),
    *[
        (pa.timestamp(unit, zone), [NOON] * 2, Kind.DATETIME, [NOON_SECONDS] * 2)
        for unit in ("s", "ms", "us", "ns")
        for zone in (None, "Asia/Tokyo")
    ],
    (pa.duration("ms"), [dt.timedelta(0, -1.5), dt.timedelta(1)], Kind.DURATION, [-1.5, 86400]),
    (pa.time32("s"), [dt.time(1), dt.time(0)], Kind.TIME, [3600, 0]),
    (pa.time64("us"), [dt.time(0, 1, 0, 250_000), dt.time(0)], Kind.TIME, [60.25, 0]),
]


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize(("dtype", "cells", "kind", "numbers"), COLUMNS, ids=str)
def test_every_type_in_every_library(convert, dtype, cells, kind, numbers):
    full, gaps = pa.array([*cells, cells[0]], dtype), pa.array([None, *cells], dtype)
    arrow = pa.table({"full": full, "gaps": gaps})
    table = learn_table(convert(arrow))
    assert [column.kind for column in table.schema.columns] == [kind, kind]
    assert table.schema == learn_table(arrow).schema
    assert_array_equal(cells_of(table).T, [[*numbers, numbers[0]], [nan, *numbers]])


@given(st.lists(st.none() | st.text("abé ", max_size=2), min_size=1), st.booleans())
def test_text_gives_the_same_table_everywhere(cells, as_dictionary):
    levels = sorted(set(cells) - {None})
    array = pa.array(cells, pa.string())
    arrow = pa.table({"t": array.dictionary_encode() if as_dictionary else array})
    for convert in LIBRARIES.values():
        table = learn_table(convert(arrow))
        assert table.schema.columns == (Column("t", Kind.CATEGORY, tuple(levels)),)
        assert_array_equal(
            cells_of(table)[:, 0], [nan if x is None else levels.index(x) for x in cells]
        )


TEXT = ["b", None, "a", "b"]


def dictionary(indices, values):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.uint8()), values)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"t": pd.Categorical(TEXT, ["z", "b", "a"], ordered=True)}),
        pd.DataFrame({"t": pd.array(TEXT, "string[python]")}),
        pd.DataFrame({"t": pd.array(TEXT, "string[pyarrow]")}),
        pd.DataFrame({"t": ["b", pd.NA, "a", "b"]}, dtype=object),
        pd.DataFrame({"t": ["b", pd.NaT, "a", "b"]}, dtype=object),
        pl.DataFrame({"t": pl.Series(TEXT, dtype=pl.Enum(["z", "b", "a"]))}),
        pl.DataFrame({"t": pl.Series(["z", *TEXT], dtype=pl.Categorical)})[1:],
        pa.table({"t": pa.array(TEXT, pa.string_view())}),
        pa.table(
            {
                "t": pa.chunked_array(
                    [dictionary([0, 1], ["b", None]), dictionary([2, 0], list("bza"))]
                )
            }
        ),
    ],
)
def test_levels_are_the_values_present(frame):
    table = learn_table(frame)
    assert table.schema.columns[0].levels == ("a", "b")
    assert_array_equal(cells_of(table)[:, 0], [1, nan, 0, 1])


@pytest.mark.parametrize("dtype", ["Int8", "UInt64", "Float32", "boolean", "Sparse[float]"])
def test_pandas_extension_numbers(dtype):
    frame = pd.DataFrame({"a": pd.Series([1, nan, 0]).astype(dtype)})
    assert_array_equal(learnt(frame)[:, 0], [1, nan, 0])
    assert_array_equal(learnt(frame, missing=0)[:, 0], [1, nan, nan])


def test_pandas_intervals_and_periods():
    periods = pd.PeriodIndex(["1970-02", None, "1970-01"], freq="M")
    frame = pd.DataFrame({"cut": pd.cut([1, 7, 99], [0, 5, 9]), "month": periods})
    assert learn_table(frame).schema.columns[0].levels == ("(0, 5]", "(5, 9]")
    assert_array_equal(learnt(frame), [[0, 31 * 86400], [1, nan], [nan, 0]])


@pytest.mark.parametrize("n_rows", [10, 10_000])
def test_pandas_columns_of_interleaved_dtypes(n_rows):
    X = np.random.default_rng(0).integers(0, 100, (n_rows, 6))
    frame = pd.DataFrame(X, columns=list("abcdef"), index=np.arange(n_rows)[::-1])
    frame = frame.astype({"a": "f4", "c": "Int16", "d": "f4", "f": object})
    assert_array_equal(learnt(frame), X)
    assert_array_equal(served(frame, frame[list("fbdace")].iloc[::2]), X[::2])


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize("dtype", [pa.null(), pa.string(), pa.float64(), pa.date32()], ids=str)
def test_an_empty_column_fits_any_schema(convert, dtype):
    train = pa.table({"n": [1], "t": ["a"], "d": [NOON]})
    empty = convert(pa.table(dict.fromkeys("ntd", pa.nulls(2, dtype))))
    assert np.isnan(served(train, empty)).all()
    assert np.isnan(learnt(empty)).all()


def test_a_column_of_unknown_type_in_training_accepts_anything():
    schema = learn_table(pa.table({"a": [None]})).schema
    for cell in (1, "a", NOON):
        assert np.isnan(cells_of(read_table(pa.table({"a": [cell]}), schema))).all()


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize("cell", [[1, 2], {"x": 1}])
def test_nested_columns_are_named(convert, cell):
    with pytest.raises(TypeError, match="column 'nest'"):
        learn_table(convert(pa.table({"a": [1, 2], "nest": [cell, cell]})))


def test_complex_columns_are_named():
    with pytest.raises(ValueError, match="Complex data not supported: column 'z'"):
        learn_table(pd.DataFrame({"z": [1j]}))


def test_lazy_frames_and_series_are_refused():
    with pytest.raises(TypeError, match="collect"):
        learn_table(pl.LazyFrame({"a": [1]}))
    with pytest.raises(ValueError, match="Reshape your data"):
        learn_table(pd.Series([1, 2]))


@pytest.mark.parametrize("convert", [pa.table, pl.from_arrow, pa.Table.to_pandas])
def test_threads_read_a_long_frame_as_one_reads_its_start(convert):
    pl.Series(["elsewhere", "b"], dtype=pl.Categorical)  # Polars shares codes between frames.
    rows = np.arange(MIN_SHARED_ROWS) % 5
    text = pa.array(["b", None, "a", "", "c"]).take(rows)
    times = (1_700_000_000 * 10**9 + rows * np.array([[1000], [1]])).astype("M8[ns]")
    columns = [text, text.dictionary_encode(), rows, *times]
    table = pa.table(dict(zip("vwxyz", columns)))
    long, short = learn_table(convert(table), n_jobs=3), learn_table(convert(table[:5]))
    assert [own.levels for own in long.schema.columns[:2]] == [("", "a", "b", "c")] * 2
    assert long.schema == short.schema
    assert all(len(set(column)) == 5 for column in cells_of(short).T[2:])
    for found in long, read_table(convert(table), short.schema, 3):
        assert_array_equal(cells_of(found), cells_of(short)[rows])
