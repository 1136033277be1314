"""A model in service: broken batches, other containers, and other processes."""

import locale
import multiprocessing

import numpy as np
import pandas as pd
import pytest
from model_builders import make_model, make_schema, make_tree, random_model, random_rows, split
from numpy.testing import assert_array_equal

import bosky
from bosky.data.table import learn_table

pytestmark = pytest.mark.filterwarnings("error")

TRAIN = pd.DataFrame({"city": ["Lima", "Oslo", None], "age": [1.0, 2.0, np.nan]})


def model_of_gappy_columns(**parts):
    trees = [make_tree(split(0, {0}, 1.0, 2.0)), make_tree(split(1, 1.5, 10.0, 20.0))]
    return make_model(*trees, schema=learn_table(TRAIN).schema, **parts)


@pytest.mark.parametrize("method", ["predict", "apply"])
@pytest.mark.parametrize(("name", "cell"), [("city", "OSLO"), ("city", None), ("age", np.nan)])
def test_a_broken_column_is_named_though_it_had_gaps_in_training(method, name, cell):
    predict = getattr(model_of_gappy_columns(), method)
    batch = pd.concat([TRAIN] * 50, ignore_index=True)
    predict(batch)
    broken = batch.assign(**{name: cell})
    with pytest.warns(UserWarning, match=f"nothing but .*: '{name}'\\.") as caught:
        predict(broken)
    assert [warning.filename for warning in caught] == [__file__]
    predict(pd.concat([broken, TRAIN[:1]]))  # One value, in the last row, is enough.


def test_both_kinds_of_gap_share_one_warning():
    batch = pd.DataFrame({"city": ["OSLO"] * 50, "age": [np.nan] + [1.0] * 49})
    with pytest.warns(UserWarning, match="training: 'age'; and nothing but .*'city'") as caught:
        found = model_of_gappy_columns(complete_columns=[False, True]).predict(batch)
    assert len(caught) == 1
    assert found.tolist() == [22] + [12] * 49


@pytest.mark.parametrize("missing_left", [False, True])
def test_a_column_that_was_nearly_always_missing_may_be_empty_in_a_small_batch(missing_left):
    tree = make_tree(split(0, 0.5, 1.0, 2.0, missing_left))
    tree = tree._replace(cover=np.array([100.0, 99, 1] if missing_left else [100.0, 1, 99]))
    model = make_model(make_tree(0.0), tree)
    model.predict(np.full((1000, 1), np.nan))
    with pytest.warns(UserWarning, match="'x0'"):
        model.predict(np.full((2000, 1), np.nan))


def test_a_small_frame_of_numbers_is_read_as_a_large_one():
    model = random_model(1, n_trees=20)
    X = pd.DataFrame(random_rows(1, 3000), columns=model.schema.names)
    for dtypes in {}, {"x3": "Int64"}, {"x3": "category", "x4": "float32"}:
        frame = X.astype(dtypes)
        assert_array_equal(model.predict(frame[:9]), model.predict(frame)[:9])
    for cell in "1.5", pd.Timestamp("2024-01-04"), pd.Timedelta(1, "s"):
        with pytest.raises(TypeError, match="'x0' holds"):
            model.predict(X[:9].assign(x0=cell))


def test_awkward_names_survive_a_file_and_match_in_any_order(tmp_path):
    names = ["age[y]:a", "größe", 'say "so"\\', "", "\ud800", 7]
    X = pd.DataFrame(np.eye(6), columns=pd.Index(names, dtype=object))
    trees = [make_tree(split(i, 0.5, 0.0, float(i))) for i in range(6)]
    make_model(*trees, schema=learn_table(X).schema).save(tmp_path / "m.bosky")
    model = bosky.load(tmp_path / "m.bosky")
    assert model.predict(X.iloc[:, ::-1]).tolist() == [0, 1, 2, 3, 4, 5]
    assert list(model.importance()) == list(map(str, names))


def test_missing_against_the_rest_keeps_infinity_apart_in_a_file(tmp_path):
    make_model(make_tree(split(0, np.inf, 0.0, 1.0)), schema=make_schema()).save(tmp_path / "m")
    assert bosky.load(tmp_path / "m").predict([[0], [np.inf], [np.nan]]).tolist() == [0, 0, 1]


def test_a_decimal_comma_changes_no_byte(tmp_path):
    make_model(make_tree(split(0, 0.1, 0.2, 0.3)), details={"rate": 1234.5}).save(tmp_path / "a")
    previous = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("needs the locale de_DE.UTF-8")
    try:
        bosky.load(tmp_path / "a").save(tmp_path / "b")
    finally:
        locale.setlocale(locale.LC_NUMERIC, previous)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.process
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_load_and_predict(tmp_path):
    model, X = random_model(3, n_trees=100), random_rows(0, 5000)
    expected = model.predict(X, n_jobs=3)
    model.save(tmp_path / "m")
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(bosky.load(tmp_path / "m").predict(X, n_jobs=3), expected)
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
