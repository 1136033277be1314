"""Values that differ stay apart, and equal values stay equal."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bosky.data.measures import measure
from bosky.data.table import learn_table
from tests.data.reading import cells_of, learnt, served

pytestmark = pytest.mark.filterwarnings("error")
IDS = [2**60 + i for i in range(40)]


@pytest.mark.parametrize(
    "X",
    [
        np.array([IDS]).T,
        np.array([IDS], ">i8").T,
        np.array([IDS], np.uint64).T + np.uint64(2**63),
        np.array([IDS]).T - 2**60 + np.iinfo(np.int64).min,
        np.array([IDS]).T - 2**60 + 1_700_000_000,
        np.ma.array([*IDS, 0], mask=[0] * 40 + [1])[:, None],
        sp.csr_array(np.array([[*IDS, 0], [1] * 41]).T),
        [[i, 0.5] for i in IDS],
        [[i + 2**100] for i in IDS] + [[None]],
        [[i] for i in IDS] + [[0.5], [np.inf], [np.nan]],
        pd.DataFrame({"id": IDS, "x": 0.5}),
        pd.DataFrame({"id": pd.array([*IDS, None], "Int64")}),
        pl.DataFrame({"id": [*IDS, None]}),
        pl.DataFrame({"id": [Decimal(i) for i in IDS]}),
        pl.DataFrame({"id": IDS}, schema={"id": pl.Int128}),
        pa.table({"id": [*IDS, None]}),
        pa.table({"id": [Decimal(i) for i in IDS]}),
    ],
)
def test_consecutive_large_integers_are_separated(X):
    assert_array_equal(np.diff(learnt(X)[:40, 0]), 1)
    assert_array_equal(served(X, X), learnt(X))


@pytest.mark.parametrize("unit", ["M8[ns]", "m8[ns]"])
def test_consecutive_nanoseconds_are_separated(unit):
    X = np.array([IDS]).T.view(unit)
    assert (np.diff(learnt(X)[:, 0]) > 0).all()
    for frame in (pd.DataFrame(X), pl.DataFrame({"0": X[:, 0]}), pa.table({"0": X[:, 0]})):
        assert_array_equal(learnt(frame), learnt(X))
    boxed = pd.DataFrame(X).astype(object)
    assert_array_equal(learnt(boxed), learnt(X))


def test_values_that_no_origin_separates_are_reported():
    X = pd.DataFrame({"id": [-(2**62), 1 - 2**62, 2**62, 2**62 + 1]})
    with pytest.warns(UserWarning, match="'id'") as caught:
        cells = learnt(X)
    assert len(caught) == 1
    assert (np.diff(cells[:, 0]) >= 0).all()


def test_large_values_that_are_far_apart_need_no_origin():
    hashes = np.random.default_rng(0).integers(-(2**63), 2**63 - 1, (1000, 1))
    assert_array_equal(learnt(hashes), hashes.astype(float))


def test_the_origin_applies_to_any_dtype_at_prediction():
    train = np.array([IDS]).T
    assert served(train, [[2.0**60]]) == learnt(train)[0]
    assert served(train, np.array([[5]], np.int8)) < learnt(train)[0]
    assert served(train, np.array([[2**64 - 1]], np.uint64)) > learnt(train)[-1]


def test_a_large_missing_marker_is_compared_exactly():
    top = 2**63 - 1
    table = learn_table(np.array([[top], [top - 1], [0]]), missing=top)
    assert_array_equal(np.isnan(cells_of(table)[:, 0]), [True, False, False])


@given(st.integers(-(2**63), 2**63 - 1), st.integers(-(2**63), 2**64 - 1))
def test_subtracting_an_origin_rounds_only_once(value, origin):
    assert measure(np.array([value]), origin)[0] == float(value - origin)


@given(st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2250, 1, 1)))
def test_an_instant_is_the_same_in_every_unit(instant):
    instant = instant.replace(microsecond=instant.microsecond // 1000 * 1000)
    cells = {learnt(np.array([[instant]], f"M8[{unit}]")).item() for unit in ("ms", "us", "ns")}
    assert len(cells) == 1
    assert cells.pop() == pytest.approx(instant.replace(tzinfo=dt.UTC).timestamp(), abs=1e-5)


@pytest.mark.parametrize("unit", ["Y", "M", "D", "h", "15m", "s", "10ms"])
def test_coarse_units(unit):
    assert learnt(np.array([["1971"]], f"M8[{unit}]")) == 365 * 86400
