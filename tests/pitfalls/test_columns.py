"""Columns and levels mean at prediction what they meant in training."""

import contextlib

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from learners import Scanned, on
from numpy.testing import assert_allclose, assert_array_equal

RANDOM = np.random.default_rng(0)
CITY, AGE = 'a "city", é', "age:a"
CITIES = pd.Categorical(RANDOM.choice(["Lima", "Malmö", "Oslo", "Pune"], 240))
FRAME = pd.DataFrame({CITY: CITIES, AGE: RANDOM.normal(10, size=240)})
Y = np.array([9, 0, 6, 3])[CITIES.codes] + 2 * FRAME[AGE].to_numpy()
GAPS = FRAME.assign(**{CITY: FRAME[CITY].where(np.arange(240) % 5 > 0)})
Y_OF_GAPS = np.where(GAPS[CITY].isna(), 50, Y)


@on()
def test_columns_go_by_name_and_levels_by_value(learner):
    expected = learner.fit(FRAME, Y).predict(FRAME)
    assert np.corrcoef(expected, Y)[0, 1] > 0.9
    turned = FRAME.assign(**{CITY: CITIES.reorder_categories(CITIES.categories[::-1])})
    assert_array_equal(learner.predict(turned), expected)
    some = FRAME[CITY].isin(["Oslo", "Pune"])
    fewer = FRAME[some].assign(**{CITY: CITIES[some].remove_unused_categories()})
    assert_array_equal(learner.predict(fewer), expected[some])
    for other in FRAME[[AGE, CITY]], FRAME.assign(extra=1.0)[["extra", CITY, AGE]]:
        with contextlib.suppress(ValueError):
            assert_array_equal(learner.predict(other), expected)
    with pytest.raises(ValueError, match="age"):
        learner.predict(FRAME[[CITY]])


@on()
def test_whole_numbers_as_names_are_not_positions(learner):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)))
    expected = learner.fit(frame, frame[0]).predict(frame)
    with contextlib.suppress(ValueError):
        assert_array_equal(learner.predict(frame[[1, 0]]), expected)
    with pytest.raises(ValueError):
        learner.predict(frame.to_numpy()[:, :1])


@on(but=["cli", "xgb"])  # A CSV file has no types, and to XGBoost an array holds codes.
def test_whole_numbers_as_levels_are_not_codes(learner):
    values = np.tile([3, 2, 10, 20_000_000], 30)
    frame = pd.DataFrame({"c": pd.Categorical(values, [10, 20_000_000, 3, 2])})
    expected = learner.fit(frame, np.tile([0.0, 2, 1, 3], 30)).predict(frame)
    assert_allclose(expected[:4], [0, 2, 1, 3], atol=0.1)
    assert_array_equal(learner.predict(values[:, None]), expected)


@on(but=["xgb"])
def test_a_new_level_goes_with_missing_and_not_with_the_first(learner):
    learner.fit(GAPS, Y_OF_GAPS)
    cities = pd.Categorical(["Lima", "Rome", None] * 2)
    first, new, missing = learner.predict(pd.DataFrame({CITY: cities, AGE: 10.0}))[:3]
    assert new == missing > 45 > 35 > first


@on("xgb")
def test_a_new_level_is_an_error_as_in_xgboost(learner):
    learner.fit(GAPS, Y_OF_GAPS)
    with pytest.raises(ValueError, match="Rome"):
        learner.predict(pd.DataFrame({CITY: pd.Categorical(["Lima", "Rome"]), AGE: 10.0}))


@on()
@pytest.mark.parametrize("marked", [[31, 64, 255], [32, 63, 256]])
def test_levels_at_the_edges_of_words_are_told_from_their_neighbours(learner, marked):
    codes = np.tile(np.arange(300), 12)
    frame = pd.DataFrame({"c": pd.Categorical([f"level {code:03}" for code in codes])})
    y = np.isin(codes, marked) * 1.0
    assert_allclose(learner.fit(frame, y).predict(frame[:300]), y[:300], atol=0.2)


@on(but=["dask", "xgb"])  # Workers warn in their own logs, and XGBoost does not at all.
@pytest.mark.parametrize(
    ("name", "column"),
    [
        (CITY, CITIES.rename_categories(lambda level: level + "!")),
        (AGE, np.full(240, np.nan)),
        (AGE, FRAME[AGE].where(np.arange(240) != 200)),
    ],
    ids=["new levels", "all missing", "first missing"],
)
def test_a_broken_batch_is_predicted_with_one_warning(learner, name, column):
    learner.fit(FRAME, Y)
    with pytest.warns(UserWarning) as caught:
        found = learner.predict(FRAME.assign(**{name: column}))
    assert Y.min() - 1 < found.min() <= found.max() < Y.max() + 1
    (message,) = {str(warning.message) for warning in caught}  # A scan repeats it for each batch.
    assert name in message
    assert len(caught) == 1 or isinstance(learner, Scanned)


@on("default", "hist", "approx", "exact", "scan", "dask", "cli")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("route", "expected"), [("heavier", 0), ("right", 1)])
def test_a_missing_value_first_seen_at_prediction_takes_its_route(learner, route, expected):
    X = np.tile([9.0, 9, 9, 11], 30)[:, None]
    learner.fit(X, X[:, 0] // 10, unseen_missing=route)
    assert_allclose(learner.predict(np.full((3, 1), np.nan)), expected, atol=0.05)


@on(but=["xgb"])  # Which refuses brackets, as XGBoost does.
def test_a_name_may_have_brackets(learner):
    frame = FRAME.rename(columns={AGE: "age[y]<3"})
    assert np.corrcoef(learner.fit(frame, Y).predict(frame), Y)[0, 1] > 0.9
    assert learner.model.importance()["age[y]<3"] > 0


@on(but=["cli"])  # It numbers repeated names, and says so.
def test_repeated_names_are_refused(learner):
    with pytest.raises(ValueError, match="duplicate|unique"):
        learner.fit(pd.DataFrame(np.ones((9, 2)), columns=["a", "a"]), np.arange(9.0))


@on(but=["cli", "dask"])
def test_polars_and_arrow_text_give_the_model_of_pandas(learner):
    expected = learner.fit(GAPS, Y_OF_GAPS).predict(GAPS)
    coded = pa.Table.from_pandas(GAPS)
    tables = [coded, pl.from_arrow(coded)]
    if learner.family != "XGB":  # Which takes only categories, as XGBoost does.
        for text in pa.string(), pa.large_string():
            tables.append(coded.cast(pa.schema({CITY: text, AGE: pa.float64()})))
        tables.append(pl.from_arrow(tables[-1]))
    for table in tables:
        assert_array_equal(learner.fit(table, Y_OF_GAPS).predict(GAPS), expected)


@on("default", "hist", "tree")
def test_many_levels_can_matter_only_together_with_another_column(learner):
    codes, x = np.arange(3000) % 50, np.random.default_rng(0).normal(size=3000)
    frame = pd.DataFrame({"c": pd.Categorical(codes), "x": x})
    y = np.where(codes % 2, 1, -1) * np.sign(x)
    found = learner.fit(frame[:2000], y[:2000]).predict(frame[2000:])
    assert np.abs(found - y[2000:]).mean() < 0.2


@on("hist", "scan")
@pytest.mark.parametrize(
    "column", [CITIES, pd.date_range("2024", periods=240)], ids=["text", "dates"]
)
def test_a_column_that_was_empty_in_training_may_be_filled_later(learner, column):
    filled = FRAME.assign(late=column)
    empty = filled.assign(late=filled["late"].mask(Y == Y))
    assert_array_equal(learner.fit(empty, Y).predict(filled), learner.predict(empty))
