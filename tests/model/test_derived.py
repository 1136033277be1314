import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from model_builders import make_model, make_tree, split
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bosky
from bosky.data.derived import ARITHMETIC, CALENDAR, Derived
from bosky.data.deriving import extend_table
from bosky.data.table import learn_table
from tests.data.reading import cells_of

pytestmark = pytest.mark.filterwarnings("error")

FRAME = pd.DataFrame(
    {
        "a": [6.0, 1.0, 0.0, np.nan],
        "b": [3.0, 0.0, 0.0, 1.0],
        "when": pd.to_datetime(["2024-02-29 13:30", "1969-12-31 00:00", "2027-01-04 06:00", None]),
        "city": ["Lima", "Oslo", None, "Oslo"],
        "shop": ["x", "y", "y", "x"],
    }
)
SCHEMA = learn_table(FRAME).schema
# (missing, y), (Lima, x) and (Oslo, y).
PAIRS = Derived("lookup", (3, 4), np.array([2, 4, 8]), np.array([0.25, 0.5, 0.75]), -1.0)
DERIVED = (Derived("difference", (0, 1)), Derived("weekday", (2,)), PAIRS)


def derived_cells(table, derived):
    return cells_of(extend_table(table, derived))[:, table.n_columns :]


def derived_model(**parts):
    tests = (5, 2.0, 1.0), (6, 2.5, 10.0), (7, 0.3, 100.0)
    trees = [make_tree(split(feature, cut, 0.0, value, True)) for feature, cut, value in tests]
    return make_model(*trees, schema=SCHEMA, derived=DERIVED, **parts)


def test_arithmetic():
    found = derived_cells(learn_table(FRAME), [Derived(name, (0, 1)) for name in ARITHMETIC])
    assert_array_equal(found, [[3, 9, 18, 2], [1, 1, 0, np.inf], [0, 0, 0, np.nan], [np.nan] * 4])


@pytest.mark.parametrize(("unit", "span"), [("s", 3 * 10**10), ("ms", 10**12), ("ns", 10**15)])
def test_the_calendar_matches_pandas(unit, span):
    ticks = np.random.default_rng(0).integers(-span, span, 5000)
    if unit == "ns":  # Neighbours this large need an origin.
        ticks = np.append(ticks, ticks + 1) + 17 * 10**17
    when = pd.Series(ticks.view(f"M8[{unit}]"))
    table = learn_table(when.to_frame())
    assert bool(table.schema.columns[0].origin) == (unit == "ns")
    hours = (when - when.dt.normalize()).dt.total_seconds() / 3600
    expected = np.column_stack([when.dt.month, when.dt.day, when.dt.day_of_week, hours])
    assert_allclose(derived_cells(table, [Derived(n, (0,)) for n in CALENDAR]), expected, 0, 1e-9)


def test_leap_days_of_centuries():
    when = pd.Series(pd.date_range("1896-01-01", "2104-12-31", unit="s"))
    found = derived_cells(learn_table(when.to_frame()), [Derived(n, (0,)) for n in CALENDAR[:2]])
    assert_array_equal(found.T, [when.dt.month, when.dt.day])


@pytest.mark.parametrize("n_keys", [0, 1, 30_000])
def test_a_lookup_matches_a_dict(n_keys):
    random = np.random.default_rng(0)
    codes = random.integers(0, 41, (5000, 3))
    table = learn_table(codes, missing=0, categorical_features=[0, 1, 2])
    keys, values = np.sort(random.choice(41**3, n_keys, replace=False)), random.random(n_keys)
    known = dict(zip(keys.tolist(), values))
    expected = [known.get(key, 7.0) for key in (codes @ [41**2, 41, 1]).tolist()]
    found = derived_cells(table, [Derived("lookup", (0, 1, 2), keys, values, 7.0)])
    assert_array_equal(found[:, 0], expected)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_taken_rows_and_sparse_columns(container):
    random = np.random.default_rng(0)
    X, rows = random.integers(0, 3, (3000, 2)).astype(float), random.integers(0, 2900, 2500)
    table = learn_table(container(X), missing=2).take(rows)
    extended = extend_table(table, [Derived("sum", (0, 1))], n_threads=2)
    X[X == 2] = np.nan  # A sum of 2 is not missing.
    expected = np.column_stack([X, X.sum(axis=1)])[rows]
    assert_array_equal(cells_of(extended), expected)
    assert_array_equal(cells_of(extended.take([7, 3])), expected[[7, 3]])


def test_names_are_readable_and_distinct():
    model = make_model(schema=SCHEMA, derived=(*DERIVED, PAIRS))
    names = "a - b", "weekday(when)", "lookup(city, shop)", "lookup(city, shop) #2"
    assert model.extended_schema.names == SCHEMA.names + names


def test_trees_split_on_them_in_a_model_its_file_and_its_pickle(tmp_path):
    model = derived_model()
    model.save(tmp_path / "m")
    for copy in model, bosky.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert copy.predict(FRAME).tolist() == [111, 100, 0, 0]
        assert copy.apply(FRAME)[1].tolist() == [1, 1, 2]
        assert not copy.derived[2].keys.flags.writeable


def test_only_a_model_that_has_them_writes_their_section(tmp_path):
    make_model().save(tmp_path / "m")
    assert b"derived" not in (tmp_path / "m").read_bytes()


def test_warnings_name_the_users_columns():
    model = derived_model(complete_columns=[False, True, False, False, True])
    batch = pd.concat([FRAME] * 30)
    model.predict(batch)
    with pytest.warns(UserWarning, match="in training: 'b'; and nothing but .*: 'city'\\."):
        model.predict(batch.assign(b=np.nan, city="OSLO"))


@pytest.mark.parametrize(
    ("one", "message"),
    [
        (Derived("power", (0, 1)), "operation"),
        (Derived("sum", (0, 5)), "out of range"),
        (Derived("sum", (0, -1)), "out of range"),
        (Derived("sum", (0, 3)), "not categories"),
        (Derived("sum", (0,)), "two columns"),
        (Derived("hour", (0,)), "datetime"),
        (Derived("hour", (2,), default=1.0), "only a lookup"),
        (Derived("lookup", ()), "categories"),
        (Derived("lookup", (3, 3, 4, 4)), "categories"),
        (PAIRS._replace(keys=np.array([2, 2, 8])), "rise"),
        (PAIRS._replace(keys=np.array([-1, 2, 8])), "rise"),
        (PAIRS._replace(keys=np.array([1, 2, 9])), "at most 8"),
        (PAIRS._replace(keys=np.array([1, 2])), "one value for each"),
    ],
)
def test_bad_ones_are_refused(one, message):
    with pytest.raises(ValueError, match=message):
        make_model(schema=SCHEMA, derived=(one,))


def test_a_feature_past_the_derived_columns_is_refused():
    with pytest.raises(ValueError, match="feature is out of range"):
        dataclasses.replace(derived_model(), derived=DERIVED[:2])
