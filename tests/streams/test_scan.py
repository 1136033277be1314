"""A scan gives the model that the same rows give in memory."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file

import bosky
from bosky import BoskyClassifier, BoskyRanker, BoskyRegressor

LIMIT = "200KB"  # So that all but the smallest arrays are in files.


def make_frame(n_rows=3000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["a", "b"])
    frame["city"] = random.choice(["Oslo", "Lima", "Pune", None], n_rows)
    frame["shop"] = pd.Categorical(random.integers(400, size=n_rows) * 10)
    frame["count"] = pd.array(random.choice([1, 2, 5, None], n_rows), "Int64")
    frame["id"] = pd.array([None, *(2**60 + random.integers(50, size=n_rows - 1))], "Int64")
    frame["flag"] = random.random(n_rows) < 0.3
    frame["day"] = pd.to_datetime(random.choice([*range(90), None], n_rows), unit="D")
    frame["hour"] = [
        datetime.time(hour) if hour else None for hour in random.integers(9, size=n_rows)
    ]
    frame.loc[: n_rows // 2, "b"] = np.nan
    effects = [pd.factorize(frame[name])[0] % 3 for name in frame.columns[2:]]
    return frame, frame["a"].to_numpy() + np.sum(effects, axis=0) + random.normal(size=n_rows)


def in_batches(*arrays, size=700):
    return [tuple(one[i : i + size] for one in arrays) for i in range(0, arrays[0].shape[0], size)]


def assert_same(first, second):
    first, second = first.model_, second.model_
    assert first.schema == second.schema
    assert first.n_trees < len(first.forest.feature)
    np.testing.assert_equal(first.forest, second.forest)
    np.testing.assert_equal(first.classes, second.classes)
    np.testing.assert_equal(first.base_margin, second.base_margin)
    np.testing.assert_equal(first.complete_columns, second.complete_columns)


@pytest.mark.parametrize("size", [1, 97, 5000])
@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table])
def test_any_batches_of_any_types_give_the_model_in_memory(size, convert):
    frame, y = make_frame(60 if size == 1 else 3000)
    weights = np.arange(len(y)) % 4 / 3
    batches = [
        (convert(X.reset_index(drop=True)), *rest)
        for X, *rest in in_batches(frame, y, weights, size=size)
    ]
    streamed = BoskyRegressor(8, subsample=0.7).fit(bosky.scan(batches, memory_limit=LIMIT))
    assert_same(streamed, BoskyRegressor(8, subsample=0.7).fit(frame, y, weights))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tree_method": "exact"},
        {"booster": "dart", "rate_drop": 0.3},
        {"objective": "reg:absoluteerror", "max_leaves": 40, "grow_policy": "lossguide"},
    ],
)
def test_arrays_in_files_give_the_model_in_memory(settings, tmp_path):
    X = np.random.default_rng(0).normal(size=(80_000, 4)).astype(np.float32)
    X[:, 3] = np.isin(np.arange(len(X)), [5, 70_001])  # The sample for the cuts misses these.
    y = X[:, 0] * X[:, 1] + 500 * X[:, 3]
    rows = bosky.scan(in_batches(X, y, size=9000), memory_limit=LIMIT, scratch=tmp_path)
    assert_same(BoskyRegressor(4, **settings).fit(rows), BoskyRegressor(4, **settings).fit(X, y))
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:X has nothing but missing")
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_files_train_validate_and_predict(suffix, tmp_path):
    frame, y = make_frame()
    frame = frame[["a", "b", "city", "count"]].round(3)
    frame = frame.assign(
        label=np.where(y > np.median(y), "yes", "no"), w=1 + np.arange(3000) % 2, note="x"
    )
    frame.loc[2400:, "city"] = None  # Alone, this file could not tell that the column is text.
    for name, rows in ("t1", frame[:1000]), ("t2", frame[1000:2400]), ("v", frame[2400:]):
        getattr(rows, f"to_{suffix}")(tmp_path / f"{name}.{suffix}", index=False)
    roles = {"target": "label", "weight": "w", "ignored": "note"}
    training, validation = (
        bosky.scan(tmp_path / f"{one}.{suffix}", **roles) for one in ("t*", "v")
    )
    streamed = BoskyClassifier(200, early_stopping_rounds=3).fit(training, eval_set=validation)

    X, y, weights = frame.iloc[:, :4], frame["label"], frame["w"]
    expected = BoskyClassifier(200, early_stopping_rounds=3).fit(
        *(one[:2400] for one in (X, y, weights)),
        eval_set=[(X[2400:], y[2400:])],
        sample_weight_eval_set=[weights[2400:]],
    )
    assert_same(streamed, expected)
    assert streamed.evals_result_ == expected.evals_result_
    assert streamed.n_estimators_ < 200
    assert streamed.model_.details["file"]["target"] == "label"
    predicted = np.concatenate(list(training.predict(streamed, "predict_proba")))
    np.testing.assert_array_equal(predicted, expected.predict_proba(X[:2400]))
    unlabelled = bosky.scan(tmp_path / f"v.{suffix}")
    np.testing.assert_array_equal(streamed.predict(unlabelled), expected.predict(X[2400:]))


def test_the_defaults_are_those_in_memory():
    frame, y = make_frame()
    frame = pl.from_pandas(frame[["a", "b", "city"]].assign(y=y))
    streamed = BoskyRegressor().fit(bosky.scan(frame.iter_slices(400), "y", memory_limit=LIMIT))
    assert_same(streamed, BoskyRegressor().fit(frame.drop("y"), y))


def test_a_ranker_takes_queries_across_batches_and_from_libsvm(tmp_path):
    random = np.random.default_rng(0)
    X = csr_array(random.integers(9, size=(900, 6)) * (random.random((900, 6)) < 0.5))
    y, qid = X.toarray()[:, 0] // 3, np.arange(900) // 13
    expected = BoskyRanker(5).fit(X, y, qid=qid)
    batches = [dict(zip(["X", "y", "qid"], batch)) for batch in in_batches(X, y, qid, size=100)]
    assert_same(BoskyRanker(5).fit(bosky.scan(batches)), expected)
    dump_svmlight_file(X.toarray(), y, str(tmp_path / "rows.svm"), query_id=qid)
    assert_same(BoskyRanker(5).fit(bosky.scan(tmp_path / "rows.svm")), expected)
    with pytest.raises(ValueError, match="queries, which BoskyRegressor cannot use"):
        BoskyRegressor(5).fit(bosky.scan(batches))


def test_types_widen_and_training_goes_on():
    X = np.arange(2000).reshape(-1, 2) % 37 * np.repeat([1, 0.5], 500)[:, None]
    y = np.stack([X[:, 0] % 5, X[:, 1]], axis=1)
    frames = pd.DataFrame(X[:500].astype(np.int8)), pd.DataFrame(X[500:])[[1, 0]]
    rows = bosky.scan(lambda: zip(frames, (y[:500], y[500:])))
    streamed = BoskyRegressor(3).fit(rows, init_model=BoskyRegressor(3).fit(rows))
    assert_same(streamed, BoskyRegressor(6).fit(pd.DataFrame(X), y))


ONES, TEXT = (np.ones((2, 2)), [0, 1]), (pd.DataFrame({"a": ["x", "y"]}), [0, 1])


@pytest.mark.parametrize(
    ("batches", "error", "message"),
    [
        (list, ValueError, "no rows"),
        ([ONES[0]], ValueError, "Name the target"),
        ([ONES, (np.ones((2, 3)), [0, 1])], ValueError, "batch 1 .* 3 columns"),
        ([ONES, (*ONES, [1, 1])], ValueError, "batch 1 .* sample_weight"),
        ([ONES, (ONES[0], [0, 1, 2])], ValueError, "batch 1 .* y must have shape"),
        ([ONES, (ONES[0], [0, None])], ValueError, "y contains NaN .* row 3"),
        ([TEXT, (pd.DataFrame({"a": [1, 2]}), [0, 1])], TypeError, "'a': it holds numbers"),
        ([TEXT, (pd.DataFrame({"b": [1, 2]}), [0, 1])], ValueError, "lacks columns"),
        ([3], TypeError, "A batch must be"),
        (
            lambda: [(pd.DataFrame({"id": np.arange(70_000).astype(str)}), np.zeros(70_000))],
            ValueError,
            "levels do not fit in memory_limit: column 'id'",
        ),
    ],
)
def test_bad_batches_are_named_and_lose_nothing(batches, error, message, tmp_path):
    estimator = BoskyRegressor(2).fit(*ONES)
    earlier = estimator.model_
    with pytest.raises(error, match=message):
        estimator.fit(bosky.scan(batches, memory_limit=LIMIT, scratch=tmp_path))
    assert estimator.model_ is earlier
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"memory_limit": "much"}, ValueError, "memory_limit"),
        ({"memory_limit": 512}, ValueError, "at least"),
        ({"memory_limit": None}, TypeError, "memory_limit"),
        ({"scratch": "no/such/folder"}, ValueError, "scratch"),
        ({"seperator": ";"}, TypeError, "'seperator'"),
        ({"separator": ";"}, ValueError, "is for files"),
        ({"source": np.ones((2, 2))}, TypeError, "not ndarray"),
        ({"source": "no/such/*.csv"}, ValueError, "no file"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, error, message):
    with pytest.raises(error, match=message):
        bosky.scan(**{"source": [ONES]} | arguments)


def test_sizes_and_spent_iterators():
    sizes = [bosky.scan([ONES], memory_limit=one).memory_limit for one in ("1.5 gb", "2MiB", 1e6)]
    assert sizes == [1_500_000_000, 2**21, 10**6]
    rows = bosky.scan(iter([ONES]))
    with pytest.raises(ValueError, match="y must come from"):
        BoskyRegressor(1).fit(rows, [0, 1])
    BoskyRegressor(1).fit(rows)
    with pytest.raises(ValueError, match="used up"):
        BoskyRegressor(1).fit(rows)
