import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import bosky
from bosky import BoskyClassifier, BoskyRegressor, Checkpoint

SAMPLING = {"subsample": 0.7, "colsample_bytree": 0.8, "colsample_bynode": 0.8, "random_state": 3}


def make_frame(n_rows=3000, n_towns=5, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc"))
    towns = random.integers(n_towns, size=n_rows)
    y = frame["a"] * frame["b"] + np.sin(towns) * 2 + random.normal(size=n_rows) / 2
    return frame.assign(town=[f"town {town}" for town in towns]), y.to_numpy()


@pytest.mark.parametrize("n_towns", [5, 1500])
@pytest.mark.parametrize(
    "extra",
    [
        {},
        {"tree_method": "exact"},
        {"tree_method": "approx"},
        {"num_parallel_tree": 2},
        {"booster": "dart", "rate_drop": 0.3, "sample_type": "weighted"},
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", [BoskyRegressor, BoskyClassifier])
def test_five_and_five_rounds_equal_ten(kind, extra, n_towns, tmp_path):
    X, y = make_frame(n_towns=n_towns)
    y = y if kind is BoskyRegressor else np.array(["low", "mid", "top"])[np.digitize(y, [-1, 1])]
    whole = kind(10, **SAMPLING, **extra).fit(X, y).model_
    half = kind(5, **SAMPLING, **extra).fit(X, y)
    half.save(tmp_path / "half.bosky")
    for earlier in half, half.model_, tmp_path / "half.bosky":
        joined = kind(5, **SAMPLING, **extra).fit(X, y, init_model=earlier).model_
        assert joined.schema == whole.schema
        for one, other in zip(joined.forest, whole.forest, strict=True):
            np.testing.assert_array_equal(one, other)


def test_new_levels_are_learnt_and_the_earlier_trees_keep_their_answers():
    X, y = make_frame()
    X.loc[::9, "town"] = None
    earlier = BoskyRegressor(20).fit(X, y)
    X_new, y_new = make_frame(n_towns=90, seed=1)
    X_new = X_new[["town", "c", "b", "a"]]
    unchanged = BoskyRegressor(0).fit(X_new, y_new, init_model=earlier)
    np.testing.assert_array_equal(unchanged.predict(X_new), earlier.predict(X_new))
    later = BoskyRegressor(60).fit(X_new, y_new, init_model=earlier)
    assert later.n_estimators_ == 80
    assert earlier.score(X_new, y_new) < 0.3 < 0.85 < later.score(X_new, y_new)


def test_new_rows_may_lack_a_class_but_not_add_one():
    X, y = make_frame()
    labels = np.digitize(y, [-1, 1])
    earlier = BoskyClassifier(3).fit(X, labels)
    later = BoskyClassifier(3).fit(X[labels > 0], labels[labels > 0], init_model=earlier)
    assert later.classes_.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="3"):
        BoskyClassifier(3).fit(X, labels + 1, init_model=earlier)


def test_early_stopping_counts_from_the_earlier_rounds():
    (X, y), valid = make_frame(500), make_frame(500, seed=1)
    earlier = BoskyRegressor(4).fit(X, y)
    later = BoskyRegressor(early_stopping_rounds=3).fit(X, y, eval_set=valid, init_model=earlier)
    assert later.n_estimators_ == 4 + 1 + np.argmin(later.evals_result_["validation_0"]["rmse"])


def test_training_resumes_from_a_checkpoint(tmp_path):
    X, y = make_frame(500)

    def crash(finished):
        if finished.number == 7:
            raise KeyboardInterrupt

    path = tmp_path / "checkpoint.bosky"
    with pytest.raises(KeyboardInterrupt):
        BoskyRegressor(10, callbacks=[Checkpoint(path, every=3), crash], **SAMPLING).fit(X, y)
    assert bosky.load(path).n_rounds == 6
    resumed = BoskyRegressor(4, **SAMPLING).fit(X, y, init_model=path)
    assert (resumed.predict(X) == BoskyRegressor(10, **SAMPLING).fit(X, y).predict(X)).all()


@pytest.mark.parametrize("n_bytes", [0, 9000])
def test_dart_gives_the_same_model_when_it_cannot_remember_leaves(n_bytes, monkeypatch):
    (X, y), (X_valid, y_valid) = make_frame(300), make_frame(100, seed=1)
    edges, settings = np.quantile(y, [0.3, 0.6]), {"subsample": 0.7, "num_parallel_tree": 2}
    dart = BoskyClassifier(12, booster="dart", rate_drop=0.1, **settings)

    def fit():
        dart.fit(X, np.digitize(y, edges), eval_set=(X_valid, np.digitize(y_valid, edges)))
        return dart.predict_margin(X).tolist(), dart.evals_result_

    expected = fit()
    monkeypatch.setattr("bosky.ensembles.boosting.dart.MAX_REMEMBERED_BYTES", n_bytes)
    assert fit() == expected


def test_dart_keeps_the_weights_of_its_best_round():
    (X, y), (X_valid, y_valid) = make_frame(300), make_frame(300, seed=1)
    dart = {"booster": "dart", "rate_drop": 0.1, "one_drop": True, "learning_rate": 0.8}
    stopped = BoskyRegressor(200, early_stopping_rounds=5, **dart)
    stopped.fit(X, y, eval_set=(X_valid, y_valid))
    assert stopped.n_estimators_ < 190
    error = np.sqrt(np.mean((stopped.predict(X_valid) - y_valid) ** 2))
    assert error == pytest.approx(stopped.best_score_)


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (BoskyClassifier(1), "init_model is a regressor"),
        (BoskyRegressor(1, num_parallel_tree=2), "num_parallel_tree"),
        (BoskyRegressor(1, objective="reg:logistic"), "trained with objective='reg:squarederror'"),
        (BoskyRegressor(1, base_score=99), "base_score is 99"),
        (BoskyRegressor(1, monotone_constraints={"a": 1}), "cannot hold for 'a'"),
        (BoskyRegressor(1, interaction_constraints=[["a"], ["b"]]), "constraints cannot hold"),
        (BoskyRegressor(1, missing=-1), "missing is -1"),
        (BoskyRegressor(1, categorical_features=["a"]), "numbers of init_model: 'a'"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(later, message):
    X, y = make_frame(100)
    with pytest.raises(ValueError, match=message):
        later.fit(X, y > 0, init_model=BoskyRegressor(2).fit(X, y))


def test_training_goes_on_from_xgboost_under_its_constraints(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    X, y = make_frame(500)
    X = X.astype({"town": "category"})
    rules = {"monotone_constraints": {"a": 1, "c": -1}, "interaction_constraints": [["a", "b"]]}
    theirs = xgboost.XGBRegressor(n_estimators=5, enable_categorical=True, **rules).fit(X, y)
    theirs.save_model(path := tmp_path / "theirs.json")
    later = BoskyRegressor(5, **rules).fit(X, y, init_model=path)
    start = theirs.predict(X)
    alone = BoskyRegressor(5, **rules).fit(X, y, base_margin=start)
    np.testing.assert_allclose(later.predict(X), alone.predict(X, base_margin=start), atol=1e-5)


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
@pytest.mark.parametrize("least_weight", [0, 1])
def test_going_on_from_xgboost_reads_absent_entries_as_it_did(method, least_weight, tmp_path):
    xgboost, random = pytest.importorskip("xgboost"), np.random.default_rng(0)
    X = sparse.random(400, 30, density=0.15, format="csr", random_state=0)
    X.data[::3] = 0
    dense = np.full(X.shape, np.nan)
    dense[X.tocoo().row, X.tocoo().col] = X.data
    y, weights = np.nansum(dense[:, :5] + 1, axis=1), random.integers(least_weight, 3, 400)
    xgboost.XGBRegressor(n_estimators=2).fit(X, y).save_model(path := tmp_path / "theirs.json")
    later = BoskyRegressor(3, tree_method=method)
    expected = later.fit(dense, y, weights, init_model=path).predict(dense)
    later.fit(X, y, weights, init_model=path, eval_set=(X, y))
    np.testing.assert_array_equal(later.predict(X), expected)
    error = np.sqrt(np.mean((expected - y) ** 2))
    assert later.evals_result_["validation_0"]["rmse"][-1] == pytest.approx(error)
    with pytest.raises(ValueError, match="open one with bosky.load"):
        BoskyRegressor(1, missing=-1).fit(X, y, init_model=path)
