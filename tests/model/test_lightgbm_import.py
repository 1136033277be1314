"""Models that LightGBM trained predict here as they do there."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from exchange import (
    assert_close,
    assert_same_partition,
    make_frame,
    make_numbers,
    near_thresholds,
    to_classes,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import bosky
from bosky.model.formats.lightgbm_reader import read_lightgbm

X, Y = make_numbers()
TWO, THREE = to_classes(Y, 2), to_classes(Y, 3)
CASES = {
    **{
        name: ({"objective": name}, np.abs(Y))
        for name in (
            *("regression", "regression_l1", "huber", "fair", "quantile", "mape"),
            *("poisson", "gamma", "tweedie"),
        )
    },
    **{
        name: ({"objective": name}, TWO)
        for name in ("binary", "cross_entropy", "cross_entropy_lambda", "lambdarank", "rank_xendcg")
    },
    "sqrt": ({"reg_sqrt": True}, Y),
    "steep": ({"objective": "binary", "sigmoid": 2.5}, TWO),
    "multiclass": ({"objective": "multiclass", "num_class": 3}, THREE),
    "each against the rest": ({"objective": "ova", "num_class": 3, "sigmoid": 0.5}, THREE),
    "two against each other": ({"objective": "ova", "num_class": 2}, TWO),
    "custom": ({"objective": lambda p, data: (p - data.get_label(), np.ones(len(p)))}, Y),
    "dart": ({"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}, Y),
    "forest": (
        {"boosting": "rf", "objective": "multiclass", "num_class": 3, "feature_fraction": 0.5},
        THREE,
    ),
    "one leaf": ({"min_gain_to_split": 1e9}, Y),
}

pytestmark = pytest.mark.filterwarnings("error")


def train(parameters, y, rows=X, **more):
    common = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 2, "min_data_per_group": 2}
    return lgb.train(common | parameters, lgb.Dataset(rows, y, group=[len(y)], **more), 4)


def read(booster):
    return bosky.Model(**read_lightgbm(booster.model_to_string().encode()))


def assert_agree(model, booster, rows):
    leaves = booster.predict(rows, pred_leaf=True, num_threads=1)
    assert_same_partition(model.apply(rows), leaves.reshape(len(leaves), -1))
    expected = booster.predict(rows, num_threads=1)
    found = model.predict(rows) if model.classes is None else model.predict_proba(rows)
    assert_close(found[:, 1] if found.ndim > expected.ndim else found, expected, 1e-12)


@pytest.mark.parametrize("case", CASES)
def test_every_objective_and_kind_of_booster(case):
    booster = train(*CASES[case])
    model = read(booster)
    assert_agree(model, booster, near_thresholds(model, 0))
    assert model.n_rounds == booster.current_iteration()


@settings(max_examples=15)
@given(st.integers(0, 999), st.booleans(), st.sampled_from(["nan", "zero", "none"]))
def test_rows_on_and_beside_thresholds_reach_the_same_leaves(seed, gaps, missing):
    rows, y = make_numbers(seed, gaps=gaps)
    parameters = {"zero_as_missing": missing == "zero", "use_missing": missing != "none"}
    booster = train(parameters | {"num_leaves": 100}, y, rows)
    model = read(booster)
    probes = near_thresholds(model, seed)
    if missing == "zero":  # Here only zero itself is missing.
        probes[np.abs(probes) < 2e-35] = 0
    assert_agree(model, booster, np.vstack([probes, [[np.inf] * 4, [-np.inf] * 4]]))


@pytest.mark.parametrize("ordered", [False, True])
def test_pandas_levels_are_matched_by_value(ordered):
    frame, y = make_frame()
    frame.insert(0, "unused", frame["city"].where(frame["city"] == "none such"))
    if ordered:  # LightGBM then splits the codes as numbers.
        frame["city"] = frame["city"].cat.as_ordered()
    booster = train({}, y, frame)
    model = read(booster)
    frame["city"] = frame["city"].cat.rename_categories({"Oslo": "unseen"})
    assert_agree(model, booster, frame)
    assert_array_equal(model.predict(frame.astype(object).iloc[:, ::-1]), model.predict(frame))


def test_a_frame_with_a_category_of_plain_codes_too():
    frame, y = make_frame()
    frame["shop"] = frame["shop"].cat.codes
    booster = train({}, y, frame, categorical_feature=["city", "shop"])
    assert_agree(read(booster), booster, frame)


def test_levels_that_fit_two_columns_are_not_guessed():
    frame, y = make_frame()
    frame = frame.assign(city=frame["city"].cat.codes.clip(0))
    with pytest.warns(UserWarning, match="must hold category codes"):
        model = read(train({}, y, frame, categorical_feature=["city", "shop"]))
    assert set(model.schema.columns[2].levels) <= set(range(100))


def test_plain_codes_at_the_edges_of_words_and_unseen_ones():
    random = np.random.default_rng(0)
    codes = random.choice([0, 1, 31, 32, 63, 64, 255, 256, np.nan], (600, 1))
    booster = train({}, np.sin(np.nan_to_num(codes[:, 0])), codes, categorical_feature=[0])
    assert_agree(read(booster), booster, np.append(np.arange(-2.0, 400), np.nan)[:, None])


def test_zero_as_missing_keeps_the_level_zero():
    rows = np.c_[np.nan_to_num(X[:, 3]), np.arange(len(X)) % 3]
    y = rows[:, 0] + 5 * (rows[:, 0] == 0) + 3 * (rows[:, 1] == 0)
    booster = train({"zero_as_missing": True}, y, rows, categorical_feature=[1])
    with pytest.warns(UserWarning, match="levels of 'x1' will follow the level 0"):
        model = read(booster)
    assert_agree(model, booster, rows)


def test_a_file_with_windows_line_endings_its_gains_and_its_covers(tmp_path):
    booster = train({}, Y)
    (tmp_path / "m.json").write_bytes(booster.model_to_string().replace("\n", "\r\n").encode())
    model = bosky.load(tmp_path / "m.json")
    assert_agree(model, booster, X)
    gains = booster.feature_importance("gain")
    assert list(model.importance().values()) == pytest.approx(gains, 1e-5)
    assert (model.forest.cover[model.forest.first_node[:-1]] == len(X)).all()


def test_a_frame_keeps_the_spaces_that_the_file_turns_into_underscores(tmp_path):
    frame = pd.DataFrame(X, columns=["sepal length", "a_b c", "a_b", "plain"])
    booster = train({}, Y, frame)
    read(booster).save(tmp_path / "m")
    model, expected = bosky.load(tmp_path / "m"), booster.predict(frame)
    for same in frame, frame.iloc[:, ::-1], frame.set_axis(booster.feature_name(), axis=1):
        assert_close(model.predict(same), expected)
    assert model.predict_one(frame.iloc[0].to_dict()) == pytest.approx(expected[0])
    model.partial_dependence(frame, "sepal length")
    with pytest.raises(ValueError, match="duplicate column names: 'a_b'"):
        model.predict(frame.assign(**{"a b": 0.0}))
    ours = bosky.DecisionTreeRegressor().fit(frame.set_axis(booster.feature_name(), axis=1), Y)
    with pytest.raises(ValueError, match="lacks columns"):
        ours.predict(frame)


def test_linear_trees_are_refused_by_name():
    with pytest.raises(ValueError, match="linear_tree"):
        read(train({"linear_tree": True}, Y))
