"""XGBoost loads our models, and predicts from them as we do."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost as xgb
from exchange import (
    ASCII_CITIES,
    CITIES,
    IS_NEW_XGBOOST,
    assert_close,
    make_frame,
    make_numbers,
    near_thresholds,
    to_classes,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from model_builders import (
    make_chain,
    make_model,
    make_schema,
    make_tree,
    random_model,
    random_rows,
    split,
)
from numpy.testing import assert_array_equal

import bosky
from bosky.data.derived import Derived
from bosky.data.table import learn_table


@pytest.fixture(scope="module", params=["m.json", "m.UBJ"])
def export(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / request.param

    def there(model):
        model.export(path)
        return xgb.Booster({"nthread": 1}, model_file=bytearray(path.read_bytes()))

    return there


def leaves_of(booster, rows):
    return booster.predict(xgb.DMatrix(rows, enable_categorical=True), pred_leaf=True)


@pytest.mark.filterwarnings("ignore:XGBoost rounds")
@settings(max_examples=15)
@given(seed=st.integers(0, 9999), width=st.integers(1, 2), n_outputs=st.integers(2, 3))
def test_random_trees_route_every_float32_alike(export, seed, width, n_outputs):
    model = random_model(seed, max_depth=9, width=width, n_outputs=n_outputs)
    rows = random_rows(seed, 400)
    rows[:, :3] = near_thresholds(model, seed, np.float32)[:, :3]
    rows[0, :3] = np.finfo(np.float32).max * np.array([1, -1, 1])
    booster = export(model)
    assert_array_equal(leaves_of(booster, rows), model.apply(rows).repeat(width, axis=1))
    assert_close(booster.inplace_predict(rows), model.predict(rows))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("learner", "n_classes"),
    [
        (f"{family}{'Classifier' if n_classes else 'Regressor'}", n_classes)
        for family in ("Bosky", "DecisionTree", "RandomForest", "AdaBoost", "GradientBoosting")
        for n_classes in (0, 2, 3)
        if (family, n_classes) != ("AdaBoost", 0)
    ],
)
def test_every_learner_on_a_frame(export, learner, n_classes):
    frame, y = make_frame(n_rows=300, cities=ASCII_CITIES)
    estimator = getattr(bosky, learner)(**{} if "Tree" in learner else {"n_estimators": 3})
    model = estimator.fit(frame, to_classes(y, n_classes) if n_classes else y).model_
    for name in "city", "shop":  # XGBoost refuses unseen levels, even if no row has them.
        frame[name] = frame[name].cat.remove_unused_categories()
    booster = export(model)
    found = booster.inplace_predict(frame)
    expected = model.predict_proba(frame) if n_classes else model.predict(frame)
    assert_close(found, expected[:, 1] if found.ndim < expected.ndim else expected)
    assert booster.feature_names == list(frame)
    assert booster.num_boosted_rounds() == model.n_rounds
    if n_classes:
        wrapper = xgb.XGBClassifier(enable_categorical=True)
        wrapper.load_model(booster.save_raw())
        assert_close(wrapper.predict_proba(frame), expected)


def test_non_ascii_levels_are_written_rightly_and_earlier_releases_are_warned_of(export):
    frame = pd.DataFrame({"city": pd.Categorical(CITIES, CITIES)})
    model = bosky.DecisionTreeRegressor().fit(frame, np.arange(7.0)).model_
    with pytest.warns(UserWarning, match="3.1 to 3.3 misread .* 'city'.* Polars"):
        booster = export(model)
    enums = pl.DataFrame({"city": pl.Series(CITIES, dtype=pl.Enum(CITIES))})
    assert_close(booster.inplace_predict(enums), np.arange(7.0))
    if IS_NEW_XGBOOST:
        assert_close(booster.inplace_predict(frame), np.arange(7.0))


@pytest.mark.filterwarnings("ignore:XGBoost before 3.4")
@pytest.mark.parametrize(
    ("link", "base", "classes"),
    [
        ("exp", [8.0], None),
        ("logistic", [-1.0], None),
        ("logistic", [15.0], None),  # Beyond what a base score can be.
        ("logistic", [1.0, -1.0], None),
        ("step", [0.5], None),
        ("sorted", [1.0, 0.0, -1.0], None),
        ("identity", [1e-9], None),
        ("softmax", [1.0, 0.0, -1.0], np.arange(3)),
    ],
)
@pytest.mark.parametrize("n_trees", [0, 1, 3])
def test_links_and_starting_scores(export, link, base, classes, n_trees):
    if n_trees == 0 and base == [15.0]:
        base = [2.0]
    trees = [make_tree(split(0, 0.5, -2.0, 1.0 + i), i % len(base)) for i in range(n_trees)]
    model = make_model(*trees, link=link, base_margin=np.array(base), classes=classes)
    rows, booster = np.array([[0.0], [1.0], [np.nan]]), export(model)
    assert_close(booster.inplace_predict(rows, predict_type="margin"), model.predict_margin(rows))
    expected = model.predict(rows) if classes is None else model.predict_proba(rows)
    found = booster.inplace_predict(rows)
    assert_close(np.sort(found) if link == "sorted" and not IS_NEW_XGBOOST else found, expected)


@pytest.mark.filterwarnings("ignore:XGBoost before 3.4")
@pytest.mark.parametrize(
    ("objective", "parameters"),
    [
        ("reg:gamma", {}),
        ("reg:absoluteerror", {}),
        ("count:poisson", {}),
        ("survival:cox", {}),
        ("reg:tweedie", {"tweedie_variance_power": 1.25}),
        ("reg:pseudohubererror", {"huber_slope": 2.0}),
        ("reg:quantileerror", {"quantile_alpha": [0.25, 0.5]}),
    ],
)
def test_a_booster_keeps_its_objective(export, objective, parameters):
    rows, y = make_numbers()
    regressor = bosky.BoskyRegressor(n_estimators=3, objective=objective, **parameters)
    booster = export(regressor.fit(rows, np.abs(y)).model_)
    assert_close(booster.inplace_predict(rows), regressor.predict(rows))
    found = json.loads(booster.save_config())["learner"]["objective"]
    assert found.pop("name") == objective
    for key, value in parameters.items():
        assert [json.loads(block[key]) for block in found.values()] == [value]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("digits", [1, 2])
def test_decimals_that_lie_on_thresholds_keep_their_branch(export, dtype, digits):
    rows, y = make_numbers(n_rows=1000)
    rows = (rows * [1, 1e3, 1e-5, 100]).round(digits).astype(dtype)
    model = bosky.RandomForestRegressor(5, random_state=0).fit(rows[:500], y[:500]).model_
    assert_array_equal(leaves_of(export(model), rows), model.apply(rows))


def test_a_chain_a_single_leaf_and_missing_against_the_rest(export):
    trees = make_chain(1500), make_tree(0.25), make_tree(split(0, np.inf, 0.0, 0.5))
    rows = np.array([[0.0], [777.0], [1500.0], [np.nan]])
    assert export(make_model(*trees)).inplace_predict(rows).tolist() == [
        0.25,
        777.25,
        1500.25,
        1500.75,
    ]


def test_integer_levels_of_an_array_are_their_own_codes(export):
    rows = np.array([[10.0], [20.0], [3000.0], [np.nan]])
    schema = learn_table(rows, categorical_features=[0]).schema
    model = make_model(make_tree(split(0, {0, 2}, 1.0, 2.0, True)), schema=schema)
    assert export(model).inplace_predict(rows).tolist() == [1, 2, 1, 1]


def test_awkward_names_and_the_way_back(tmp_path):
    rows, y = make_numbers()
    frame = pd.DataFrame(rows, columns=["age[y]:a", "größe", 'say "so"\\', "INF"]).astype("f4")
    model = bosky.BoskyRegressor(n_estimators=3).fit(frame, y).model_
    for name in "m.json", "m.ubj":
        model.export(tmp_path / name)
        assert xgb.Booster(model_file=tmp_path / name).feature_names == list(frame)
        again = bosky.load(tmp_path / name)
        assert_array_equal(again.apply(frame.iloc[:, ::-1]), model.apply(frame))


def test_what_xgboost_will_do_differently_is_reported(export):
    with pytest.warns(UserWarning, match="float32.*'x0'") as caught:
        export(make_model(make_tree(split(0, 20240104.5, 0.0, 1.0))))
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="missing=-999"):
        export(make_model(make_tree(0.0), schema=replace(make_schema(), missing=-999)))
    with pytest.warns(UserWarning, match="before 3.4 does not sort"):
        export(make_model(make_tree(0.0), link="sorted", base_margin=np.zeros(2)))


STUMP = make_tree(split(0, 0.5, 0.0, 1.0))


@pytest.mark.parametrize(
    ("tree", "parts", "reason"),
    [
        (STUMP, {"link": "median"}, "median of trees; export to .onnx"),
        (STUMP, {"link": "softplus"}, "softplus link"),
        (make_tree(1e300), {}, "too large for XGBoost's float32"),
        (
            make_tree(split(1, 0.5, 0.0, 1.0)),
            {"derived": (Derived("sum", (0, 0)),)},
            "derived columns; fit with derived_columns=False",
        ),
        (STUMP, {"schema": learn_table([[2**60], [2**60 + 1]]).schema}, "values of 'x0' are too"),
        (STUMP, {"schema": learn_table([[0.5]], categorical_features=[0]).schema}, "levels.*'x0'"),
    ],
)
def test_refusals_give_the_reason_and_keep_the_earlier_file(tree, parts, reason, tmp_path):
    (tmp_path / "m.json").write_text("earlier")
    with pytest.raises(ValueError, match=f"cannot export to .*m.json: .*{reason}"):
        make_model(tree, **parts).export(tmp_path / "m.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(ValueError, match="must end in"):
        make_model(STUMP).export(tmp_path / "m.txt")
