"""One model, trained by either library, gives the same answers in both."""

import io
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from xgb_tables import IS_OLDER, LIBRARIES, both, make_frame, make_table

X, Y = make_table(300)
FRAME, FRAME_Y = make_frame(300)
CODES = np.abs(X)
CASES = {
    "one tree": (X, Y, {}, {}),
    "classes": (X, np.digitize(Y, [-2, 2]), {"num_class": 3, "num_parallel_tree": 2}, {}),
    "frame": (FRAME, FRAME_Y > 6, {"objective": "binary:logistic"}, {"enable_categorical": True}),
    "codes": (CODES, Y, {}, {"feature_types": [*"cqcqq"], "enable_categorical": True}),
    "sparse": (csr_matrix(np.nan_to_num(X)), np.exp(Y / 6), {"objective": "count:poisson"}, {}),
    "dart": (X, Y, {"booster": "dart", "rate_drop": 0.5}, {"base_margin": X[:, 4] > 0}),
}


@cache
def train(case, trainer):
    data, labels, params, info = CASES[case]
    xgb, n_rounds = LIBRARIES[trainer], 1 if case == "one tree" else 4
    params = params | {"max_depth": 4, "nthread": 1}
    return xgb.train(params, xgb.DMatrix(data, labels, **info), n_rounds)


@pytest.fixture(params=[(case, trainer) for case in CASES for trainer in (0, 1)], ids=str)
def ask(request):
    """Put a question to both. The library that trained the model keeps its own booster."""
    case, trainer = request.param
    data, labels, _, info = CASES[case]
    trained = train(case, trainer)

    def ask(question):
        def script(xgb):
            is_own = xgb is LIBRARIES[trainer]
            booster = trained if is_own else xgb.Booster(model_file=trained.save_raw())
            return question(booster, xgb.DMatrix(data, labels, **info))

        return both(script)

    return ask


@pytest.mark.parametrize("strict_shape", [False, True])
def test_every_kind_of_prediction(ask, strict_shape):
    for flags in [
        [],
        ["output_margin"],
        ["pred_leaf"],
        ["pred_contribs"],
        ["pred_contribs", "approx_contribs"],
        ["pred_interactions"],
    ]:
        options = dict.fromkeys(flags, True) | {"strict_shape": strict_shape}
        ours, theirs = ask(lambda booster, matrix, own=options: booster.predict(matrix, **own))
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), flags
        assert_allclose(ours, theirs, atol=2e-5, err_msg=str(flags))


def test_ranges_and_slices(ask, request):
    if IS_OLDER and "dart" in request.node.name:
        pytest.skip("XGBoost before 3.4 fails to predict from a part of a DART model")

    def question(booster, matrix):
        last = booster.num_boosted_rounds() - 1
        ranges = [(0, 1), (last, last + 1)]
        parts = [booster[0], booster[last:], booster[::2] if last else booster[...]]
        results = [booster.predict(matrix, iteration_range=rounds) for rounds in ranges]
        return results + [part.predict(matrix, output_margin=True) for part in parts]

    for ours, theirs in zip(*ask(question), strict=True):
        assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("dump_format", ["text", "json", "dot"])
@pytest.mark.parametrize("with_stats", [False, True])
def test_dumps(ask, dump_format, with_stats):
    if IS_OLDER and dump_format == "dot" and not with_stats:
        pytest.skip("XGBoost before 3.4 always draws the statistics of a category")

    def question(booster, _):
        stream = io.StringIO()
        booster.dump_model(stream, with_stats=with_stats, dump_format=dump_format)
        return stream.getvalue()

    ours, theirs = ask(question)
    assert ours.splitlines() == theirs.splitlines()


def test_summaries(ask):
    for kind in "weight", "gain", "cover", "total_gain", "total_cover":
        ours, theirs = ask(lambda booster, _, kind=kind: booster.get_score(importance_type=kind))
        assert list(ours) == list(theirs)
        assert ours == pytest.approx(theirs, rel=1e-5)
    assert_allclose(*ask(lambda booster, _: booster.get_split_value_histogram("f1")), rtol=1e-6)


@pytest.mark.skipif(IS_OLDER, reason="XGBoost 3.4 changed the columns and their types")
def test_the_table_of_nodes(ask):
    pd.testing.assert_frame_equal(*ask(lambda booster, _: booster.trees_to_dataframe()))


def test_descriptions(ask):
    def question(booster, matrix):
        learner = json.loads(booster.save_config())["learner"]
        shape = learner["learner_model_param"]
        name, score = booster.eval(matrix, "rows", 7).split(":")
        facts = [name, booster.feature_names, booster.feature_types, booster.num_features()]
        facts += [learner["objective"]["name"], shape["num_class"], shape["num_target"]]
        return facts, [float(score), *json.loads(shape["base_score"])]

    ours, theirs = ask(question)
    assert ours[0] == theirs[0]
    assert_allclose(ours[1], theirs[1], rtol=1e-5)


def test_float64_rows_beside_a_threshold_take_the_way_of_their_float32():
    booster = train("one tree", 0)
    splits = booster.trees_to_dataframe().Split.dropna().to_numpy(float)
    steps = 1 + np.array([0, 1e-12, 2e-8, 5e-8, 1e-7, 2e-7])[:, None] * [1, -1]
    rows = np.random.default_rng(0).choice(np.outer(splits, steps).ravel(), (3000, 5))
    theirs = LIBRARIES[1].Booster(model_file=booster.save_raw()).inplace_predict(rows)
    assert_allclose(booster.inplace_predict(rows), theirs, atol=1e-6)


def test_codes_that_training_never_saw():
    booster, rows = train("codes", 0), CODES + np.array([5, 0, 0.5, 0, 0])
    ours, theirs = both(
        lambda xgb: xgb.Booster(model_file=booster.save_raw()).inplace_predict(rows)
    )
    assert_array_equal(booster.inplace_predict(rows), ours)
    assert_allclose(ours, theirs, atol=1e-5)


def test_a_feature_map_and_styles_of_graphs(tmp_path):
    path = tmp_path / "map.txt"
    path.write_text("0\tage\tint\n1\tsize\tq\n2\tyes\ti\n3\td\tfloat\n4\te\tq\n")
    raw = train("one tree", 1).save_raw()
    styles = {"rankdir": "LR", "yes_color": "green", "leaf_node_params": {"shape": "box"}}

    def script(xgb):
        booster = xgb.Booster(model_file=raw)
        graph = xgb.to_graphviz(booster, fmap=path, **styles)
        return booster.get_dump(path), booster.get_fscore(path), graph.source

    pytest.importorskip("graphviz")
    ours, theirs = both(script)
    assert ours == theirs


def test_the_configuration_of_either_library_loads():
    params = {"eta": 0.125, "max_depth": 2, "objective": "reg:tweedie", "eval_metric": "mae"}
    configs = both(lambda xgb: xgb.train(params, xgb.DMatrix(X, np.exp(Y / 6)), 1).save_config())
    for config in configs:
        booster = LIBRARIES[0].Booster()
        booster.load_config(config)
        learner = json.loads(booster.save_config())["learner"]
        assert learner["gradient_booster"]["tree_train_param"]["eta"] == "0.125"
        assert (booster.objective, learner["metrics"]) == ("reg:tweedie", [{"name": "mae"}])


@pytest.mark.parametrize(
    "params",
    [
        {"multi_strategy": "multi_output_tree", "objective": "multi:softprob", "num_class": 3},
        {"objective": "rank:pairwise", "lambdarank_pair_method": "mean"},
    ],
    ids=["vector leaves", "mean pairs"],
)
def test_models_that_only_xgboost_trains_are_served_but_not_extended(params):
    ours, theirs = LIBRARIES
    labels = np.digitize(Y, [-2, 2])
    trained = theirs.train(params | {"nthread": 1}, theirs.DMatrix(X, labels), 3)
    booster = ours.Booster({"eta": 0.1}, model_file=trained.save_raw())
    expected = trained.inplace_predict(X, iteration_range=(1, 3))
    assert_allclose(booster[1:].inplace_predict(X), expected, atol=1e-6)
    again = theirs.Booster(model_file=booster.save_raw())
    assert_allclose(again.inplace_predict(X), trained.inplace_predict(X), atol=1e-6)
    with pytest.raises(ValueError, match="does not"):
        booster.update(ours.DMatrix(X, labels), 3)
