import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold, PredefinedSplit, TimeSeriesSplit

import bosky
from bosky import BoskyClassifier, BoskyRegressor, RandomForestRegressor

random = np.random.default_rng(0)
X = random.normal(size=(600, 4))
y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=600)
labels = np.array(["a", "b", "c"])[np.digitize(y, [0, 2.5])]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_it_equals_separate_fits(form):
    weights = np.arange(600) % 4
    estimator = BoskyRegressor(12, eval_metric=["mae", "rmse"], subsample=0.8)
    result = bosky.cv(estimator, form(X), y, KFold(3), sample_weight=weights)
    assert not hasattr(estimator, "model_")
    scores = []
    for (kept, held_out), model in zip(result.folds, result.models, strict=True):
        sets = [(X[kept], y[kept]), (X[held_out], y[held_out])]
        alone = clone(estimator).fit(
            *sets[0],
            weights[kept],
            eval_set=sets,
            sample_weight_eval_set=[weights[kept], weights[held_out]],
        )
        np.testing.assert_array_equal(model.predict(X), alone.predict(X))
        np.testing.assert_array_equal(result.oof_predictions[held_out], alone.predict(X[held_out]))
        scores.append(alone.evals_result_)
    for ours, theirs in [("train", "validation_0"), ("test", "validation_1")]:
        for metric in "mae", "rmse":
            by_fold = np.array([one[theirs][metric] for one in scores])
            np.testing.assert_allclose(result.history[f"{ours}-{metric}-mean"], by_fold.mean(0))
            np.testing.assert_allclose(result.history[f"{ours}-{metric}-std"], by_fold.std(0))
    assert np.isnan(result.oof_predictions[weights == 0]).all()
    assert result.best_rounds == 1 + result.history["test-rmse-mean"].argmin()


def test_early_stopping_ends_everything_at_the_best_round():
    result = bosky.cv(BoskyClassifier(500, early_stopping_rounds=5), X, labels)
    means = result.history["test-mlogloss-mean"]
    assert len(means) == result.best_rounds == 1 + means.argmin() < 100
    assert {model.n_rounds for model in result.models} == {result.best_rounds}
    own = result.oof_predictions[np.arange(600), np.searchsorted(["a", "b", "c"], labels)]
    assert -np.log(own).mean() == pytest.approx(result.best_score)


def test_folds_are_stratified_and_keep_groups_together():
    rare = [
        np.sum(labels[rows] == "c") for _, rows in bosky.cv(BoskyClassifier(1), X, labels).folds
    ]
    assert max(rare) - min(rare) <= 1
    groups = np.arange(600) // 20
    for estimator, targets in [(BoskyClassifier(1), labels), (BoskyRegressor(1), y)]:
        for kept, held_out in bosky.cv(estimator, X, targets, 4, groups=groups).folds:
            assert not set(groups[kept]) & set(groups[held_out])


def test_time_order_and_folds_given_row_by_row():
    result = bosky.cv(BoskyRegressor(2), X, y, TimeSeriesSplit(2))
    assert np.isnan(result.oof_predictions).tolist() == [True] * 200 + [False] * 400
    is_late, weights = np.arange(600) >= 500, np.arange(600) % 2
    for folds in [(~is_late, np.flatnonzero(is_late))], PredefinedSplit(is_late - 1):
        ((_, held_out),) = bosky.cv(BoskyRegressor(2), X, y, folds, sample_weight=weights).folds
        assert held_out.tolist() == list(range(501, 600, 2))


@pytest.mark.parametrize(
    ("estimator", "arguments", "message"),
    [
        (RandomForestRegressor(), {}, "cross_validate"),
        (BoskyRegressor(0), {}, "at least 1"),
        (BoskyRegressor(1), {"folds": 1}, "folds must be from 2"),
        (BoskyRegressor(1), {"folds": "time"}, "folds must be a number"),
        (BoskyRegressor(1), {"folds": [([0, 1], [])]}, "Fold 0 has no rows"),
        (BoskyRegressor(1), {"folds": [([0, 1], [600])]}, "between 0 and 599"),
        (BoskyRegressor(1), {"folds": [([0, 1], [1])]}, "learns from rows that it holds out"),
        (BoskyRegressor(1), {"folds": np.arange(600) % 3}, "PredefinedSplit"),
        (BoskyRegressor(1), {"eval_set": (X, y)}, "unexpected keyword argument 'eval_set'"),
        (BoskyRegressor(1), {"groups": [1, 2]}, "one label for each of the 600 rows"),
    ],
)
def test_refusals(estimator, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bosky.cv(estimator, X, y, **arguments)
