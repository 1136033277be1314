"""Models that XGBoost trained predict here as they do there."""

import json

import numpy as np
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
from model_builders import assert_same_forest
from numpy.testing import assert_array_equal
from scipy import sparse

import bosky
from bosky.model.formats.float32 import choose_conditions, to_conditions, to_thresholds
from bosky.model.formats.xgboost_reader import read_xgboost
from bosky.model.formats.xgboost_writer import write_xgboost

X, Y = make_numbers()
TWO, THREE, PAIR = to_classes(Y, 2), to_classes(Y, 3), np.c_[Y, Y**2]
CASES = {
    **{
        name: ({"objective": name}, np.abs(Y))
        for name in (
            *("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror", "reg:gamma"),
            *("reg:absoluteerror", "reg:tweedie", "count:poisson", "survival:cox", "survival:aft"),
        )
    },
    **{
        name: ({"objective": name}, TWO)
        for name in (
            *("binary:logistic", "binary:logitraw", "binary:hinge", "reg:logistic"),
            *("rank:ndcg", "rank:map", "rank:pairwise"),
        )
    },
    "softprob": ({"objective": "multi:softprob", "num_class": 3}, THREE),
    "softmax": ({"objective": "multi:softmax", "num_class": 3}, THREE),
    "quantile": ({"objective": "reg:quantileerror", "quantile_alpha": 0.2}, Y),
    "quantiles": ({"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5, 0.6]}, Y),
    "own start": ({"objective": "count:poisson", "base_score": 3000}, np.abs(Y) * 3000),
    "nearly sure": ({"objective": "binary:logistic", "base_score": 0.99999}, TWO),
    "targets": ({}, PAIR),
    "labels": ({"objective": "binary:logistic"}, PAIR > 1),
    "vectors": ({"multi_strategy": "multi_output_tree"}, PAIR),
    "class vectors": (
        {"objective": "multi:softprob", "num_class": 3, "multi_strategy": "multi_output_tree"},
        THREE,
    ),
    "dart": ({"booster": "dart", "rate_drop": 0.5}, Y),
    "parallel": (
        {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2, "subsample": 0.5},
        THREE,
    ),
    "deep": ({"max_depth": 0, "grow_policy": "lossguide", "min_child_weight": 0}, Y),
    "one leaf": ({"gamma": 1e9}, Y),
}

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*booster=(dart|gblinear)")


def train(parameters, y, rows=X, n_rounds=4, **more):
    data = xgb.DMatrix(rows, y, enable_categorical=True, nthread=1, **more)
    if parameters.get("objective") == "survival:aft":
        data.set_info(label_lower_bound=y, label_upper_bound=y)
    return xgb.train({"nthread": 1} | parameters, data, n_rounds)


def read(booster, encoding="ubj"):
    return bosky.Model(**read_xgboost(bytes(booster.save_raw(encoding))))


def read_document(document):
    return bosky.Model(**read_xgboost(json.dumps(document).encode()))


def write(model, binary):
    return xgb.Booster(
        {"nthread": 1}, model_file=bytearray().join(write_xgboost(model, binary=binary))
    )


def assert_agree(model, booster, rows, **more):
    data = xgb.DMatrix(rows, enable_categorical=True, nthread=1, **more)
    assert_array_equal(model.apply(rows), booster.predict(data, pred_leaf=True))
    assert_close(model.predict_margin(rows), booster.predict(data, output_margin=True))


@pytest.mark.parametrize("case", CASES)
def test_every_objective_and_kind_of_booster_goes_there_and_back(case, tmp_path):
    booster = train(*CASES[case])
    model = read(booster)
    assert_same_forest(read(booster, "json").forest, model.forest)
    assert model.n_rounds == 4
    rows = near_thresholds(model, 0)
    assert_agree(model, booster, rows)
    expected = booster.inplace_predict(rows)
    if model.classes is None or case in ("softmax", "binary:hinge"):
        assert_close(model.predict(rows), expected)
    else:
        shares = model.predict_proba(rows)
        assert_close(shares[:, 1] if expected.ndim == 1 else shares, expected)

    model.save(tmp_path / "m")
    for binary in False, True:
        again = write(bosky.load(tmp_path / "m"), binary)
        assert_agree(model, again, rows)
        assert_close(again.inplace_predict(rows), expected)
        assert again.num_boosted_rounds() == 4
        objectives = [json.loads(b.save_config())["learner"]["objective"] for b in (again, booster)]
        assert objectives[0] == objectives[1]


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from(["hist", "approx", "exact"]), st.integers(1, 14))
def test_rows_on_and_beside_thresholds_reach_the_same_leaves(seed, method, depth):
    rows, y = make_numbers(seed)
    booster = train({"tree_method": method, "max_depth": depth}, y, rows, n_rounds=2)
    model = read(booster, "json")
    assert_agree(model, booster, near_thresholds(model, seed))


@given(st.floats(width=32, allow_nan=False).filter(lambda x: x > -np.inf))
def test_a_threshold_is_the_last_number_that_rounds_below_its_condition(condition):
    conditions = np.array([condition], np.float32)
    last = to_thresholds(conditions)
    with np.errstate(over="ignore"):
        assert last.astype(np.float32) < conditions <= np.nextafter(last, np.inf).astype(np.float32)
    assert to_conditions(last) == choose_conditions(last) == conditions


def test_pruned_exact_trees_lose_their_stray_nodes():
    booster = train({"tree_method": "exact", "gamma": 3, "max_depth": 8}, Y)
    assert b'"num_deleted":"0"' not in booster.save_raw("json")
    model = read(booster)
    rows = near_thresholds(model, 0)
    assert_close(model.predict(rows), booster.inplace_predict(rows))


def test_covers_gains_and_inner_values_are_those_of_xgboost():
    booster = train({}, Y)
    model = read(booster)
    for kind in "gain", "cover":
        theirs = booster.get_score(importance_type=f"total_{kind}")
        assert list(model.importance(kind).values()) == pytest.approx(list(theirs.values()), 1e-5)
    bias = booster.predict(xgb.DMatrix(X[:1]), pred_contribs=True)[0, -1]
    roots = model.forest.value[model.forest.first_node[:-1]]
    assert model.base_margin[0] + roots.sum() == pytest.approx(bias, abs=1e-6)


@pytest.mark.parametrize("parameters", [{}, {"max_cat_to_onehot": 500}])
@pytest.mark.parametrize("dtype", ["int64", "int16", "uint8", "uint32"])
def test_levels_are_matched_by_value(parameters, dtype):
    if dtype == "uint32" and not IS_NEW_XGBOOST:
        pytest.skip("this XGBoost cannot train on such levels")
    frame, y = make_frame(cities=CITIES if IS_NEW_XGBOOST else ASCII_CITIES)
    frame["shop"] = frame["shop"].cat.rename_categories(np.arange(250, 50, -2).astype(dtype))
    booster = train(parameters, y, frame)
    for encoding in "json", "ubj":
        model = read(booster, encoding)
        assert_agree(model, booster, frame)
        assert_agree(model, write(model, encoding == "ubj"), frame)
    assert_array_equal(model.predict(frame.astype(object).iloc[:, ::-1]), model.predict(frame))


def test_codes_as_plain_numbers_that_no_split_lists_go_left_and_not_as_missing():
    random = np.random.default_rng(0)
    codes = random.choice([0, 1, 31, 32, 63, 64, 255, 256, np.nan], (600, 1))
    y = np.isin(np.nan_to_num(codes[:, 0], nan=1), [1, 31, 64, 256]) + random.normal(size=600) / 9
    booster = train({}, y, codes, feature_types=["c"])
    model, rows = read(booster), np.append(np.arange(500.0), np.nan)[:, None]
    assert not model.forest.missing_left[model.forest.feature == 0].all()
    assert_agree(model, booster, rows, feature_types=["c"])
    assert_agree(model, write(model, True), rows, feature_types=["c"])


def test_large_codes_are_numbered_densely():
    codes = np.random.default_rng(0).choice([3.0, 4.0, 70_000, 90_000], (100, 1))
    booster = train({}, -codes[:, 0], codes, n_rounds=2, feature_types=["c"])
    with pytest.warns(UserWarning, match="'x0'.*65536"):
        model = read(booster)
    assert len(model.schema.columns[0].levels) <= 2**16 + 2
    assert_agree(model, booster, codes, feature_types=["c"])


def test_an_early_stop_predicts_as_the_object_that_saved_it(tmp_path):
    wrapper = xgb.XGBClassifier(early_stopping_rounds=3, learning_rate=1, n_jobs=1)
    wrapper.fit(X[:200], THREE[:200], eval_set=[(X[200:], THREE[200:])], verbose=False)
    wrapper.save_model(tmp_path / "m.json")
    model = bosky.load(tmp_path / "m.json")
    assert model.n_rounds == wrapper.best_iteration + 1
    assert model.classes.tolist() == [0, 1, 2]
    assert_close(model.predict_proba(X), wrapper.predict_proba(X))
    whole = bosky.Model(**read_xgboost((tmp_path / "m.json").read_bytes(), all_rounds=True))
    assert_agree(whole, wrapper.get_booster(), X)
    assert_agree(read(wrapper.get_booster()), wrapper.get_booster(), X)
    assert write(whole, False).best_iteration == wrapper.best_iteration


@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_files_are_known_by_their_contents_and_take_a_marker(encoding, tmp_path):
    rows = np.nan_to_num(X, nan=-999)
    booster = train({}, Y, rows, missing=-999)
    (tmp_path / "m.bosky").write_bytes(booster.save_raw(encoding))
    model = bosky.load(tmp_path / "m.bosky", missing=-999)
    assert_agree(model, booster, rows, missing=-999)
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match="marker of its own"):
        bosky.load(tmp_path / "m", missing=0)
    with pytest.raises(TypeError, match="missing must be a number"):
        bosky.load(tmp_path / "m", missing="0")


@pytest.mark.parametrize("missing", [np.nan, 0, 2])
@pytest.mark.parametrize("types", [None, ["q", "c", "q"]])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_absent_sparse_entries_are_missing_and_stored_zeros_are_not(
    missing, types, dtype, tmp_path
):
    random = np.random.default_rng(0)
    cells = random.integers(0, 4, (3000, 3)) - [1, 0, 0]
    is_stored = random.random(cells.shape) < 0.3
    rows = sparse.csr_matrix((cells[is_stored].astype(dtype), is_stored.nonzero()), cells.shape)
    y, more = np.where(is_stored, np.cos(2 * cells), 3).sum(axis=1), {"feature_types": types}
    booster = train({}, y, rows, missing=missing, **more)
    booster.save_model(tmp_path / "m.ubj")
    bosky.load(tmp_path / "m.ubj", missing=missing).save(tmp_path / "m")
    model, before = bosky.load(tmp_path / "m"), rows.data.copy()
    for part in rows, rows.tocsc(), rows[:10], rows[:300]:
        assert_agree(model, booster, part, missing=missing, **more)
    data = xgb.DMatrix(rows, missing=missing, enable_categorical=True, **more)
    assert_close(model.shap_values(rows), booster.predict(data, pred_contribs=True), 1e-4)
    assert_array_equal(model.predict(np.where(is_stored, cells, np.nan)), model.predict(rows))
    assert_array_equal(rows.data, before)

    sequel = bosky.BoskyRegressor(n_estimators=2, subsample=1.0)
    from_sparse = sequel.fit(rows, y, init_model=model).predict(rows)
    dense = np.where(is_stored, cells, np.nan)
    assert_close(from_sparse, sequel.fit(dense, y, init_model=model).predict(dense))


def test_the_layouts_of_earlier_releases():
    booster = train({"multi_strategy": "multi_output_tree", "base_score": 0.5}, PAIR)
    document = json.loads(booster.save_raw("json"))
    document["learner"]["learner_model_param"]["base_score"] = "5E-1"
    trees = document["learner"]["gradient_booster"]["model"]
    del trees["cats"], trees["iteration_indptr"]
    for tree in trees["trees"]:
        del tree["leaf_weights"], tree["sum_hessian"], tree["loss_changes"]
        tree["right_children"] = [left + 1 if left > 0 else -1 for left in tree["left_children"]]
    model = read_document(document)
    assert_agree(model, booster, X)
    assert model.n_rounds == 4
    assert model.forest.cover[0] == (model.forest.first_node[1] + 1) / 2

    document = json.loads(train(*CASES["quantiles"]).save_raw("json")) | {"version": [3, 3, 0]}
    assert read_document(document).link == "identity"


def test_levels_that_earlier_releases_lose_are_reported():
    frame, y = make_frame()
    booster = train({}, y, frame)
    document = json.loads(booster.save_raw("json")) | {"version": [3, 2, 0]}
    trees = document["learner"]["gradient_booster"]["model"]
    trees["cats"]["enc"][1]["offsets"][2] -= 3  # Now in the middle of a character.
    with pytest.warns(UserWarning, match="garbles .* 'city'"):
        model = read_document(document)
    coded = frame.assign(city=frame["city"].cat.codes.replace(-1, np.nan))
    assert_close(model.predict(coded), booster.inplace_predict(frame))
    del trees["cats"]
    with pytest.warns(UserWarning, match="'city', 'shop' must hold category codes"):
        model = read_document(document)
    with pytest.raises(TypeError, match="'city' holds text"):
        model.predict(frame)


def test_what_is_not_supported_is_named():
    with pytest.raises(ValueError, match="'gblinear' is not supported"):
        read(train({"booster": "gblinear"}, Y))
    document = json.loads(train({}, PAIR).save_raw("json"))
    for name, reason in ("reg:new", "'reg:new' is not"), ("reg:expectileerror", "only one"):
        document["learner"]["objective"] = {"name": name}
        with pytest.raises(ValueError, match=reason):
            read_document(document)
