"""One row must get what a batch gets: the same bits, errors and warnings."""

import dataclasses
import datetime as dt
import tracemalloc
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_builders import make_model, make_tree, naive_walk, random_model, random_rows, split
from numpy.testing import assert_array_equal

from bosky.data.derived import Derived
from bosky.data.rows import RowReader, read_row
from bosky.data.schema import Column, Kind, Schema
from bosky.data.table import learn_table
from bosky.model.links import LINKS
from tests.data.reading import cells_of

pytestmark = pytest.mark.filterwarnings("error")

FRAME = pd.DataFrame(
    {
        "age": [41.0, 20.0, np.nan],
        "city": ["Oslo", "Lima", None],
        "zip": pd.Categorical([10, 20, 30]),
        "when": pd.to_datetime(["2024-01-06 12:00", "2020-02-04 01:00", None]),
    }
)
ROW = {"age": 41, "city": "Oslo", "zip": 10, "when": dt.datetime(2024, 1, 6, 12)}


def frame_model(**parts):
    tests = (0, 30.0), (1, {0}), (2, {1, 2}), (3, 1.7e9), (4, 4.5), (5, 0.5)
    trees = [make_tree(split(*test, 0.0, 10.0**i, True)) for i, test in enumerate(tests)]
    derived = Derived("weekday", (3,)), Derived("lookup", (1, 2), np.array([9]), np.ones(1))
    return make_model(*trees, schema=learn_table(FRAME).schema, derived=derived, **parts)


@pytest.mark.parametrize("n_trees", [0, 5, 300])
@pytest.mark.parametrize("sets", [False, True])
def test_matches_a_naive_walk(n_trees, sets):
    model, X = random_model(0, n_trees, 9, sets=sets), random_rows(0, 30)
    expected = naive_walk(model, X)[0][:, 0].tolist()
    assert [model.predict_one(row) for row in X] == expected
    assert [model.predict_one(dict(zip(model.schema.names, row))) for row in X] == expected


@pytest.mark.parametrize("link", sorted(set(LINKS) - {"softmax"}))
@pytest.mark.parametrize("n_outputs", [1, 3])
def test_every_link_of_numbers(link, n_outputs):
    model, X = (
        random_model(1, 9, n_outputs=1 if link == "median" else n_outputs),
        random_rows(1, 40),
    )
    forest = model.forest._replace(weight=np.abs(model.forest.weight))
    model = dataclasses.replace(model, link=link, forest=forest)
    assert_array_equal([model.predict_one(row) for row in X], model.predict(X), strict=True)
    with pytest.raises(ValueError, match="regressor"):
        model.predict_proba_one(X[0])


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize(
    ("link", "n_outputs", "classes"),
    [
        ("logistic", 1, ["no", "yes"]),
        ("step", 1, [False, True]),
        ("logistic", 3, [5, 6, 7]),
        ("softmax", 11, np.arange(11).astype("M8[ns]")),
        ("identity", 3, [5, 6, 7]),
        ("logistic", 2, [np.array([0, 1]), np.array(["a", "b"])]),
        ("identity", 4, [np.array([0, 1]), np.array([2, 3])]),
    ],
)
def test_every_kind_of_classifier(link, n_outputs, classes, scale):
    model, X = random_model(2, 30, n_outputs=n_outputs), random_rows(2, 100)
    forest = model.forest._replace(weight=scale * model.forest.weight)
    model = dataclasses.replace(model, link=link, classes=classes, forest=forest)
    assert_array_equal([model.predict_one(row) for row in X], model.predict(X))
    expected = model.predict_proba(X)
    expected = np.stack(expected, axis=1) if isinstance(expected, list) else expected
    assert_array_equal([model.predict_proba_one(row) for row in X], expected)


def test_text_dates_and_derived_columns_in_any_container():
    model = frame_model()
    expected = model.predict(FRAME).tolist()
    assert expected == [111_111, 0, 0]
    assert [model.predict_one(row) for row in FRAME.to_dict("records")] == expected
    assert [model.predict_one(row[::-1]) for _, row in FRAME.iterrows()] == expected
    for row in (
        dict(reversed(ROW.items())),
        list(ROW.values()),
        np.array(list(ROW.values()), object),
        ROW | {"age": Decimal("41.5"), "city": b"Oslo", "zip": np.float32(10)},
        ROW | {"when": np.datetime64("2024-01-06")},
    ):
        assert model.predict_one(row) == 111_111
    assert model.predict_one(dict.fromkeys(ROW)) == 0
    assert type(model.predict_one(ROW)) is float


ZONES = st.sampled_from([None, dt.UTC, dt.timezone(dt.timedelta(hours=-7))])
CELLS = {
    Kind.DATETIME: st.dates()
    | st.datetimes(timezones=ZONES).map(pd.Timestamp)
    | st.datetimes(dt.datetime(2, 1, 1), dt.datetime(9998, 1, 1), timezones=ZONES),
    Kind.DURATION: st.timedeltas(dt.timedelta(days=-(10**6)), dt.timedelta(days=10**6)),
    Kind.NUMBER: st.integers(-(2**63), 2**63 - 1),
    Kind.TIME: st.times(timezones=ZONES),
}


@pytest.mark.parametrize("kind", CELLS)
@given(data=st.data(), origin=st.sampled_from([1, 1_700_000_000]))
def test_measured_cells_are_read_as_a_table_reads_them(kind, data, origin):
    schema, row = Schema((Column("t", kind, origin=origin),)), {"t": data.draw(CELLS[kind])}
    cells = np.zeros(1)
    assert RowReader(schema).write(row, cells)
    assert_array_equal(cells, cells_of(read_row(row, schema))[0])


@pytest.mark.parametrize("missing", [-999.0, 0.1, 2**60 + 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_the_marker_is_matched_as_a_table_matches_it(missing, dtype):
    X = np.array([[missing], [missing + 1]], dtype)
    model = make_model(
        make_tree(split(0, np.inf, 0.0, 1.0)), schema=Schema((Column("x0"),), missing=missing)
    )
    expected = model.predict(X, base_margin=np.zeros(2)).tolist()  # Read as a table.
    assert model.predict(X).tolist() == expected
    assert [model.predict_one(row) for row in X] == expected
    assert [model.predict_one({"x0": row[0]}) for row in X] == expected


@pytest.mark.parametrize(
    "row",
    [
        ROW | {"age": "41"},
        ROW | {"city": 3.0},
        ROW | {"zip": "10"},
        ROW | {"when": 5},
        ROW | {"age": [1, 2]},
        ROW | {"age": 10**400},
        ROW | {"height": 2},
        {"Age" if name == "age" else name: cell for name, cell in ROW.items()},
        defaultdict(float, list(ROW.items())[1:]),
    ],
)
def test_errors_are_those_of_a_batch(row):
    model = frame_model()
    with pytest.raises((TypeError, ValueError)) as expected:
        model.predict(pd.DataFrame({name: pd.Series([x], dtype=object) for name, x in row.items()}))
    with pytest.raises(expected.type) as found:
        model.predict_one(row)
    assert str(found.value) == str(expected.value)
    assert model.predict_one(ROW) == 111_111


@pytest.mark.parametrize(
    ("row", "error", "message"),
    [
        (np.zeros((1, 5)), ValueError, "1 dimension"),
        (np.zeros(4), ValueError, "4 features"),
        (dict.fromkeys("abcde", 0.0), ValueError, "lacks columns"),
        (3.0, TypeError, "dict or a 1-D array"),
        ("hello", TypeError, "dict or a 1-D array"),
    ],
)
def test_what_is_no_row_is_refused(row, error, message):
    with pytest.raises(error, match=message):
        random_model(0).predict_one(row)


def test_each_broken_row_warns_and_no_other_does():
    model = frame_model(complete_columns=[False, True, True, False])
    for name, cell in ("city", "OSLO"), ("zip", 11), ("city", None):
        with pytest.warns(UserWarning, match=f"in training: '{name}'\\.") as caught:
            model.predict_one(ROW | {name: cell})
        assert [warning.filename for warning in caught] == [__file__]
        model.predict_one(ROW | {"age": None})


def test_many_threads_get_their_own_results():
    model, X = random_model(3, 20), random_rows(3, 2000)
    expected = model.predict(X).tolist()

    def serve(start):
        ones = [model.predict_one(row) for row in X[start::4]]
        return ones, [model.predict(X[i : i + 60])[0] for i in range(start, len(X), 4)]

    with ThreadPoolExecutor(4) as pool:
        for start, (ones, firsts) in enumerate(pool.map(serve, range(4))):
            assert ones == firsts == expected[start::4]


def test_memory_does_not_grow_with_new_levels():
    model = frame_model()
    model.predict_one(ROW)
    tracemalloc.start(20)
    for i in range(5000):
        model.predict_one(ROW | {"city": f"town {i}", "zip": i})
    snapshot = tracemalloc.take_snapshot()
    tracemalloc.stop()
    # Only what was allocated under this test counts, and not what other threads did meanwhile.
    held = snapshot.filter_traces([tracemalloc.Filter(True, __file__, all_frames=True)])
    assert sum(trace.size for trace in held.traces) < 20_000
