"""Columns are matched by name, and levels by value."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from bosky.data.table import learn_table
from tests.data.reading import cells_of, learnt, served

nan = np.nan


def column(cells):
    return pd.DataFrame({"c": cells})


def test_the_order_of_categories_does_not_matter():
    train = column(pd.Categorical(list("abcd")))
    reverse = column(pd.Categorical(list("abcd"), categories=list("dcba")))
    assert_array_equal(served(train, reverse)[:, 0], [0, 1, 2, 3])


def test_unseen_and_missing_levels_are_not_level_zero():
    assert_array_equal(served(column(["a", "b"]), column(["A", None, "a"]))[:, 0], [nan, nan, 0])


@pytest.mark.parametrize(
    "X",
    [
        np.array([[40], [10], [1]]),
        np.array([[40], [10], [10.5]], np.float32),
        column(pd.Categorical([40.0, 10.0, nan])),
        column(pd.array([40, 10, None], "Int8")),
        pl.DataFrame({"c": [40, 10, 0]}),
    ],
)
def test_numeric_levels_match_by_value(X):
    assert_array_equal(served(column(pd.Categorical([10, 20, 30, 40])), X)[:, 0], [3, 0, nan])


def test_a_categorical_of_numbers_is_read_by_value_where_numbers_were():
    assert_array_equal(served(column([1.5]), column(pd.Categorical([30, None])))[:, 0], [30, nan])


def test_many_levels_and_large_ids_are_recoded_densely():
    codes = np.random.default_rng(0).permutation(300)[:, None]
    assert_array_equal(learnt(10**7 + 3 * codes, categorical_features=[0]), codes)
    assert_array_equal(learnt(2**60 + codes, categorical_features=[0]), codes)
    assert_array_equal(learnt(column(pd.Categorical(codes[:, 0]))), codes)


def test_levels_come_from_the_chosen_rows():
    X = pd.DataFrame({"t": list("cabd"), "n": [7, 5, 6, 8]})
    table = learn_table(X, categorical_features=["n"], rows=[3, 0])
    assert [c.levels for c in table.schema.columns] == [("c", "d"), (7, 8)]
    assert_array_equal(cells_of(table), [[1, 1], [0, 0]])


@pytest.mark.parametrize("cells", [[-1, 4, 2], pd.Categorical([-1, 4, 2]), [-1.0, 4.0, 2.0]])
def test_the_missing_marker_is_neither_a_level_nor_a_code(cells):
    options = {"categorical_features": ["c"]}
    assert_array_equal(learnt(column(cells), missing=-1, **options)[:, 0], [nan, 1, 0])
    assert_array_equal(learnt(column(cells), missing=0, **options)[:, 0], [0, 2, 1])


def test_dates_as_levels_match_across_units():
    train = pa.table({"c": [dt.date(2024, 1, 5), dt.date(2024, 1, 4)]})
    X = np.array([["2024-01-05"], ["2024-01-05T00:00:01"], ["NaT"]], "M8[ns]")
    assert_array_equal(served(train, X, categorical_features=["c"])[:, 0], [1, nan, nan])


@pytest.mark.parametrize(
    ("train", "X", "message"),
    [
        ([1.5], ["1.5"], "text, but held numbers"),
        (["10"], [10], "numbers, but held text"),
        (pd.Categorical([10]), ["10"], "text, but held numbers"),
        ([dt.date(2024, 1, 4)], [20240104], "numbers, but held dates"),
        ([dt.date(2024, 1, 4)], ["2024-01-04"], "text, but held dates"),
        ([1], [dt.date(2024, 1, 4)], "dates, but held numbers"),
        ([dt.time(1)], [dt.timedelta(hours=1)], "durations, but held times"),
        (pd.Categorical([dt.timedelta(0, 1)]), [1], "numbers, but held durations"),
    ],
)
def test_a_change_of_kind_is_an_error(train, X, message):
    with pytest.raises(TypeError, match=f"'c' holds {message}"):
        served(column(train), column(X))


@pytest.mark.parametrize("labels", [["age[y]:a", 'é "q"', ""], [0, 1, 2], [2, 0, 1]])
def test_columns_match_by_name(labels):
    train = pd.DataFrame([[1, "b", 3.5], [4, "a", 6.5]], columns=labels)
    for order in ([2, 1, 0], [1, 2, 0]):
        assert_array_equal(served(train, train.iloc[:, order]), [[1, 1, 3.5], [4, 0, 6.5]])


def test_columns_match_by_position_unless_both_have_names():
    frame = pd.DataFrame({"x1": [1], "x0": [2]})
    assert_array_equal(served([[0, 0]], frame), [[1, 2]])
    assert_array_equal(served(frame, [[3, 4]]), [[3, 4]])
    with pytest.raises(ValueError, match=r"X has 1 features, but \w+ is expecting 2 features"):
        served(frame, [[3]])


def test_missing_extra_and_duplicate_columns_are_named():
    train = pd.DataFrame({"a": [1], "b": [2]})
    with pytest.raises(ValueError, match="lacks .*: 'b'"):
        served(train, train[["a"]])
    with pytest.raises(ValueError, match="not trained on: 'c'"):
        served(train, train.assign(c=1))
    with pytest.raises(ValueError, match="duplicate column names: 'a'"):
        served(train, train[["a", "b", "a"]])
    with pytest.raises(ValueError, match="duplicate column names: 'a'"):
        learn_table(pa.table([[1], [2]], names=["a", "a"]))


@pytest.mark.parametrize("entries", [["b"], [1], np.array([1]), ("b", 1), pd.Index(["b"])])
def test_categorical_features_adds_to_the_automatic_ones(entries):
    X = pd.DataFrame({"a": [1], "b": [2], "c": ["x"]})
    schema = learn_table(X, categorical_features=entries).schema
    assert [c.is_category for c in schema.columns] == [False, True, True]


@pytest.mark.parametrize("entries", ["a", ["z"], [2], [-1], [0.0], [True, False], None, 0, [1]])
def test_bad_categorical_features(entries):
    X = pd.DataFrame({1: [1], "a": [2]})
    with pytest.raises((TypeError, ValueError), match="categorical_features"):
        learn_table(X, categorical_features=entries)
