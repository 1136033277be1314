"""A cluster gives the model that the same rows give in memory, however they are divided."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from loopback import assert_same, spread
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.metrics import brier_score_loss

import bosky.dask
from bosky import BoskyClassifier, BoskyRanker, BoskyRegressor

pytestmark = pytest.mark.process

UNEVEN = [1, 1, 700, 1500, 1501, 1501, 1900]


def make_rows(n_rows=2000, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 5))
    y = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=n_rows)
    X[random.random(n_rows) < 0.1, 2] = np.nan
    order = np.argsort(y)  # So that no worker's rows are typical.
    return X[order], y[order]


def fit_both(client, estimator, X, y, bounds=UNEVEN, n_workers=3, **by_row):
    expected = clone(estimator).fit(X, y, **by_row)  # First, so that one process compiles.
    found = bosky.dask.fit(
        clone(estimator),
        *(spread(client, one, bounds, n_workers) for one in (X, y)),
        client=client,
        **by_row,
    )
    return found, expected


@pytest.mark.parametrize("n_workers", [1, 2, 3])
def test_sampled_rows_and_cuts_do_not_depend_on_the_workers(client, n_workers):
    X, y = make_rows(70_000)
    X[:, 4] = np.isin(np.arange(len(X)), [5, 60_001])  # The sample for the cuts misses these.
    y, weights = y + 1e6 + 100 * X[:, 4], np.random.default_rng(0).random(len(X)).round(1)
    estimator = BoskyRegressor(4, subsample=0.6, colsample_bynode=0.8, random_state=3)
    bounds = [9000, 9000, 30_001, 66_000]
    found, expected = fit_both(client, estimator, X, y, bounds, n_workers, sample_weight=weights)
    assert_same(found, expected)
    assert found.cluster_["workers"] == n_workers


@pytest.mark.parametrize(
    "settings",
    [
        {"max_leaves": 50, "grow_policy": "lossguide", "max_bin": 600},
        {"max_depth": 0, "min_child_weight": 0, "n_estimators": 1},
        {"booster": "dart", "rate_drop": 0.5, "monotone_constraints": [0, 0, 1, 0, 0]},
        {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.9]},
        {"objective": "reg:pseudohubererror"},
        {"objective": "reg:tweedie"},
        {"objective": "reg:squaredlogerror"},
        {"objective": "survival:aft"},
        {"objective": lambda y, margins: (margins - y, 1 + y * 0)},
    ],
    ids=lambda settings: str(next(iter(settings.items())))[:40],
)
def test_settings_and_objectives(client, settings):
    X, y = make_rows()
    y = np.exp(y / 3) if settings.get("objective") == "survival:aft" else y.clip(0)
    assert_same(*fit_both(client, BoskyRegressor(**{"n_estimators": 4} | settings), X, y))


def test_levels_and_classes_that_some_workers_never_see(client):
    X, y = make_rows()
    frame = pd.DataFrame(X, columns=list("abcde"))
    frame["text"] = pd.Series(np.round(y * 3).astype(str)).where(y > 1)
    frame["shop"] = np.random.default_rng(0).integers(1500, size=len(y)) + (y > 0) * 500
    frame["day"] = pd.to_datetime(np.round(y + X[:, 3]), unit="D")
    labels = pd.Series(np.select([y < -2, y < 1], ["rare", "mid"], "high"))
    estimator = BoskyClassifier(3, categorical_features=["shop"])
    weights, margins = np.where(np.arange(len(y)) < 1900, 1 + (y > 0) / 3, 0), X[:, [0, 1, 3]]
    found, expected = fit_both(
        client, estimator, frame, labels, sample_weight=weights, base_margin=margins
    )
    assert_same(found, expected)
    frame["text"] = frame["text"].fillna("new")
    assert_same(*fit_both(client, estimator, frame, labels, init_model=found))


def test_frames_from_files_and_arrays_of_unknown_chunks(client, tmp_path):
    X, y = make_rows()
    frame = pd.DataFrame(X, columns=list("abcde")).assign(y=y, z=-y, kind=np.round(y).astype(str))
    for i in range(4):
        frame[500 * i : 500 * (i + 1)].astype({"kind": "category"}).to_parquet(
            tmp_path / f"{i}.parquet"
        )
    files = dd.read_parquet(tmp_path)
    files, frame = files[files["a"] > -1], frame[frame["a"] > -1]
    for columns, convert in (
        (["a", "b", "kind"], lambda one: one),
        (["a", "b"], lambda one: one.values),
    ):
        rows, targets = convert(files[columns]), convert(files[["y", "z"]])
        found = bosky.dask.fit(BoskyRegressor(3), rows, targets, client=client)
        expected = BoskyRegressor(3).fit(convert(frame[columns]), frame[["y", "z"]])
        assert_same(found, expected)
        predicted = client.compute(bosky.dask.predict(found, rows)).result()
        np.testing.assert_array_equal(predicted, expected.predict(frame[columns]))


def test_mostly_empty_columns_are_cut_from_all_their_entries(client):
    random = np.random.default_rng(0)
    X = random.normal(size=(40_000, 26)) * (random.random((40_000, 26)) < 0.05)
    y = X[:, :4].sum(axis=1) + random.normal(size=len(X)) > 0
    chunks = da.from_array(X, (9000, 10)).map_blocks(csr_matrix)
    expected = BoskyClassifier(3).fit(csr_matrix(X), y)
    found = bosky.dask.fit(BoskyClassifier(3), chunks, da.from_array(y, 7000), client=client)
    assert_same(found, expected)


def test_validation_stops_at_the_same_round(client):
    (X, y), (X_valid, y_valid) = make_rows(), make_rows(500, seed=1)
    weights, seen = 1 + np.arange(500) % 3, []
    metrics = ["auc", brier_score_loss, "rmse", "logloss", "error"]
    estimator = BoskyClassifier(
        300, learning_rate=0.5, early_stopping_rounds=4, eval_metric=metrics
    )
    expected = clone(estimator).fit(
        X,
        y > 0,
        eval_set=[(X, y > 0), (X_valid, y_valid > 0)],
        sample_weight_eval_set=[None, weights],
    )
    rows = spread(client, X, UNEVEN), y > 0
    found = bosky.dask.fit(
        estimator.set_params(callbacks=[lambda round: seen.append(round.to_model().n_rounds)]),
        *rows,
        eval_set=[rows, (spread(client, X_valid, [100]), y_valid > 0)],
        sample_weight_eval_set=[None, da.from_array(weights, 77)],
        client=client,
    )
    assert_same(found, expected)
    assert seen == list(range(1, found.n_estimators_ + 5))
    for name, scores in expected.evals_result_.items():
        pd.testing.assert_frame_equal(
            pd.DataFrame(found.evals_result_[name]), pd.DataFrame(scores), rtol=1e-12
        )


def test_a_callback_stops_and_the_training_rows_are_scored_there(client):
    estimator = BoskyRegressor(50, eval_metric="mae", callbacks=[lambda round: round.number == 3])
    found, expected = fit_both(client, estimator, *make_rows())
    assert_same(found, expected)
    assert found.training_scores_ == pytest.approx(expected.training_scores_, rel=1e-12)


def test_the_rounds_are_chosen_alike_by_any_workers(client):
    X, y = make_rows()
    first, second = (
        bosky.dask.fit(BoskyRegressor(max_depth=3), spread(client, X, bounds), y, client=client)
        for bounds in ([], [300, 1200, 1700])
    )
    assert_same(first, second)
    assert 10 < first.n_estimators_ < 1000
    assert first.score(*make_rows(seed=1)) > 0.5


@pytest.mark.parametrize("is_sorted", [True, False])
def test_queries_are_made_whole(client, is_sorted):
    X, y = make_rows()
    X, y = X[np.argsort(X[:, 4])], np.digitize(y[np.argsort(X[:, 4])], [0, 1, 2])
    qid = (np.arange(len(y)) // 23 if is_sorted else np.arange(len(y)) % 90).astype(str)
    estimator = BoskyRanker(4, subsample=0.8, eval_metric=["auc", "ndcg@5"])
    expected = clone(estimator).fit(X, y, qid=qid, eval_set=(X, y), eval_qid=[qid])
    rows, ids = (spread(client, X, UNEVEN), y), dd.from_pandas(pd.Series(qid), 3)
    found = bosky.dask.fit(estimator, *rows, qid=ids, eval_set=rows, eval_qid=[ids], client=client)
    assert_same(found, expected)
    for name, scores in expected.evals_result_["validation_0"].items():
        assert found.evals_result_["validation_0"][name] == pytest.approx(scores, rel=1e-12)


def test_approx_cuts_each_tree_at_quantiles_of_the_hessian(client):
    X, y = make_rows(6000)
    estimator = BoskyClassifier(30, tree_method="approx", max_bin=8, max_depth=3)
    found, expected = fit_both(client, estimator, X, y > 0, [2000, 4000])
    forest, (X_test, y_test) = found.model_.forest, make_rows(6000, seed=1)
    assert len(np.unique(forest.threshold[forest.feature == 0])) > 8
    assert found.score(X_test, y_test > 0) > expected.score(X_test, y_test > 0) - 0.025

    # Only the positive values have any hessian to speak of, so only they are cut finely.
    X = np.linspace(-9, 1, 6000)[:, None]
    y, margins = X[:, 0] > 0.5, np.where(X[:, 0] < 0, -30.0, 0.0)
    found, _ = fit_both(
        client,
        estimator.set_params(n_estimators=1),
        X,
        y,
        [5700, 5900],
        base_margin=margins,
    )
    assert found.model_.forest.threshold[0] == pytest.approx(0.5, abs=0.03)


def test_traffic_does_not_grow_with_the_rows(client):
    def count_per_tree(n_rows):
        X, y = make_rows(n_rows)
        few, many = (
            bosky.dask.fit(
                BoskyRegressor(n, max_depth=3), spread(client, X, [900]), y, client=client
            ).cluster_
            for n in (1, 3)
        )
        return [(many[name] - few[name]) / 2 for name in ("bytes_sent", "round_trips")]

    # Two workers each send four histograms, of one group of 8 x 256 cells of 8 bytes.
    expected = [pytest.approx(2 * 4 * 8 * 256 * 8, rel=0.01), 2 * 3 + 2]
    assert count_per_tree(2000) == count_per_tree(20_000) == expected


@pytest.mark.parametrize("method", ["predict", "predict_proba", "apply"])
def test_predictions_keep_the_partitions(client, method):
    X, y = make_rows()
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1], columns=list("abcde"))
    estimator = BoskyClassifier(3).fit(frame, np.where(y > 0, "yes", "no"))
    expected = getattr(estimator, method)(frame)
    found = bosky.dask.predict(
        estimator, spread(client, frame, UNEVEN), method=method, client=client
    )
    found = client.compute(found).result()
    np.testing.assert_array_equal(found, expected)
    assert found.index.equals(frame.index)
    lazy = bosky.dask.predict(
        estimator.model_, da.from_array(X, ((700, 0, 1300), 2)), method=method
    )
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(client.compute(lazy).result(), expected)


def test_predictions_start_from_given_margins(client):
    X, y = make_rows()
    estimator, frame = BoskyRegressor(2).fit(X, y), dd.from_array(np.c_[X, y], 700)
    for rows, margins in (
        (da.from_array(X, 700), da.from_array(y, 700)),
        (frame.iloc[:, :5], frame[5]),
    ):
        found = client.compute(bosky.dask.predict(estimator, rows, base_margin=margins)).result()
        np.testing.assert_array_equal(found, estimator.predict(X, base_margin=y))


def test_labels_that_dask_has_not_sorted_with_the_rows_are_refused(client):
    frame = pd.DataFrame({"a": np.arange(100.0)}).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="sort_index"):
        bosky.dask.fit(BoskyRegressor(1), dd.from_pandas(frame, 4), frame["a"], client=client)
