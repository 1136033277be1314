import numpy as np
import pandas as pd
import pytest
from objective_cases import make_case
from sklearn.model_selection import GroupKFold

import bosky
from bosky import BoskyRanker


@pytest.fixture
def rows():
    _, X, y, others = make_case("NDCG")
    return X, y, others["qid"]


@pytest.mark.parametrize("name", ["pairwise", "NDCG", "MAP"])
def test_the_trees_match_xgboost(name):
    xgboost = pytest.importorskip("xgboost")
    shared = {"n_estimators": 4, "max_depth": 2, "learning_rate": 0.3}
    estimator, X, y, others = make_case(name, 240, **shared, pruning="pre")
    qid, start = np.sort(others["qid"]), np.random.default_rng(1).normal(size=len(y))
    peer = xgboost.XGBRanker(**shared, objective=estimator.objective, n_jobs=1)
    own, other = (
        one.fit(X, y, qid=qid, base_margin=start).predict(X, base_margin=start)
        for one in (estimator, peer)
    )
    np.testing.assert_allclose(own, other, atol=1e-4)


def test_the_rows_of_a_query_need_not_be_adjacent_and_ids_may_be_text(rows):
    X, y, qid = rows
    order, ranker = np.argsort(qid, kind="stable"), BoskyRanker(5, max_depth=2)
    expected = ranker.fit(X[order], y[order], qid=qid[order]).predict(X)
    ranker.fit(X, y, qid=pd.Series([f"query {i}" for i in qid]))
    np.testing.assert_allclose(ranker.predict(X), expected, atol=1e-5)


def test_weights_may_be_given_for_each_query(rows):
    X, y, qid = rows
    weights, ranker = np.arange(qid.max() + 1) % 3, BoskyRanker(3)
    expected = ranker.fit(X, y, weights[qid], qid=qid).predict(X)
    ranker.fit(
        X, y, weights, qid=qid, eval_set=[(X, y)], eval_qid=[qid], sample_weight_eval_set=[weights]
    )
    np.testing.assert_array_equal(ranker.predict(X), expected)
    assert (
        ranker.score(X, y, weights, qid=qid) == ranker.evals_result_["validation_0"]["ndcg@32"][-1]
    )


def test_held_out_rows_are_whole_queries(rows):
    X, y, qid = rows
    sizes = set()

    def spy(y, scores, qid):
        sizes.update(np.unique(qid, return_counts=True)[1])
        return 0

    BoskyRanker(eval_metric=spy, early_stopping_rounds=1).fit(X, y, qid=qid)
    for folds in 3, GroupKFold(3):
        bosky.cv(BoskyRanker(1, eval_metric=spy), X, y, folds, qid=qid)
    assert sizes == {12}
    with pytest.raises(ValueError, match="divides a query"):
        bosky.cv(BoskyRanker(1), X, y, [(np.arange(100), np.arange(100, 200))], qid=qid)


def test_a_function_gets_the_queries(rows):
    X, y, qid = rows

    def centred(y, scores, qid):
        errors = scores - y
        return errors - (np.bincount(qid, errors) / np.bincount(qid))[qid], np.ones(len(y))

    assert BoskyRanker(20, objective=centred).fit(X, y, qid=qid).score(X, y, qid=qid) > 0.95


@pytest.mark.parametrize("qid", [np.zeros(300), np.arange(300)])
def test_one_query_or_no_pair_at_all(rows, qid):
    X, y, _ = rows
    assert np.isfinite(BoskyRanker(max_depth=1).fit(X, y, qid=qid).predict(X)).all()


def test_refusals(rows):
    X, y, qid = rows
    for parameters, arguments, message in [
        ({}, {"qid": None}, "needs qid"),
        ({}, {"qid": qid[1:]}, "qid must have shape"),
        ({}, {"qid": np.where(qid, qid, np.nan)}, "qid contains NaN"),
        ({}, {"y": y - 1}, "not be negative"),
        ({}, {"y": 20 * y}, "ndcg_exp_gain"),
        ({}, {"sample_weight": [1, 2]}, "each of the 300 rows or of the 25 queries"),
        ({}, {"eval_set": [(X, y)]}, r"needs eval_qid\[0\]"),
        ({}, {"eval_qid": [qid]}, "eval_qid must be a list of 0"),
        ({"objective": "rank:map"}, {}, "be 0 or 1"),
        ({"objective": "reg:squarederror"}, {}, "rank:pairwise"),
        ({"eval_metric": "rmse"}, {}, "ndcg"),
    ]:
        with pytest.raises(ValueError, match=message):
            BoskyRanker(1, **parameters).fit(**{"X": X, "y": y, "qid": qid} | arguments)
