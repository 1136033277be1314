"""What must hold of a fit under any objective."""

import numpy as np
import pytest
from objective_cases import CASES, make_case
from scipy.stats import spearmanr

import bosky

pytestmark = [pytest.mark.parametrize("name", CASES), pytest.mark.filterwarnings("error")]
MODES = {
    "hist": {},
    "exact": {"tree_method": "exact"},
    "approx": {"tree_method": "approx", "max_bin": 16},
    "local": {"tree_method": "approx", "proposal": "local", "max_bin": 16},
    "dart": {"booster": "dart", "rate_drop": 0.2},
    "forest": {"num_parallel_tree": 2, "subsample": 0.7},
}


def margins_of(fitted, X):
    return fitted.predict_margin(X).reshape(len(X), -1)


def assert_has_learnt(fitted):
    X = np.random.default_rng(9).normal(size=(200, 3))
    signal = 0.7 * X[:, 0] + np.sin(3 * X[:, 0]) / 2 + X[:, 1] / 2
    assert all(spearmanr(own, signal).statistic > 0.7 for own in margins_of(fitted, X).T)


@pytest.mark.parametrize("mode", MODES)
def test_it_learns_and_keeps_monotone_constraints(name, mode):
    options = {"max_depth": 3, "learning_rate": 0.3, "monotone_constraints": [1, 0, -1]}
    estimator, X, y, others = make_case(name, n_estimators=12, **options, **MODES[mode])
    assert_has_learnt(estimator.fit(X, y, **others))
    for column, sign in (0, 1), (2, -1):
        sweep = X[:20].repeat(50, axis=0)
        sweep[:, column] = np.tile(np.linspace(-3, 3, 50), 20)
        assert (sign * np.diff(margins_of(estimator, sweep).reshape(20, 50, -1), axis=1) >= 0).all()


def test_the_defaults_learn_and_the_file_agrees(name, tmp_path):
    estimator, X, y, others = make_case(name, max_depth=2)
    assert_has_learnt(estimator.fit(X, y, **others))
    assert estimator.best_score_ is not None
    estimator.save(tmp_path / "model.bosky")
    np.testing.assert_array_equal(
        bosky.load(tmp_path / "model.bosky").predict(X), estimator.predict(X)
    )


def test_continuing_equals_one_fit(name):
    estimator, X, y, others = make_case(name, n_estimators=3, subsample=0.8)
    first = estimator.fit(X, y, **others).model_
    continued = margins_of(estimator.fit(X, y, init_model=first, **others), X)
    whole = estimator.set_params(n_estimators=6).fit(X, y, **others)
    np.testing.assert_array_equal(continued, margins_of(whole, X))


def test_cross_validation_scores_each_fold_as_a_fit_would(name):
    estimator, X, y, others = make_case(name, n_estimators=4)
    result = bosky.cv(estimator, X, y, 2, **others)
    scores = []
    for kept, held_out in result.folds:
        if name == "pseudo-Huber":  # The folds share one slope.
            estimator.set_params(huber_slope=result.models[0].details["settings"]["huber_slope"])
        ids = {key: [qid[held_out]] for key, qid in zip(["eval_qid"], others.values())}
        ids |= {key: qid[kept] for key, qid in others.items()}
        estimator.fit(X[kept], y[kept], eval_set=[(X[held_out], y[held_out])], **ids)
        ((metric, history),) = estimator.evals_result_["validation_0"].items()
        scores.append(history)
    np.testing.assert_allclose(result.history[f"test-{metric}-mean"], np.mean(scores, axis=0))
    assert np.isfinite(result.oof_predictions).all()


def test_threads_change_nothing(name):
    estimator, X, y, others = make_case(name, 9000, n_estimators=2, max_depth=3)
    X, results = np.tile(X, 4), []
    ids = {key: [qid] for key, qid in zip(["eval_qid"], others.values())}
    for n_jobs in 1, 3:
        estimator.set_params(n_jobs=n_jobs).fit(X, y, eval_set=[(X, y)], **others, **ids)
        results.append((estimator.model_.forest.value.tobytes(), estimator.evals_result_))
    assert results[0] == results[1]


def test_the_scale_of_the_weights_and_rows_of_no_weight_change_nothing(name):
    estimator, X, y, others = make_case(name, n_estimators=4, max_depth=2)
    weights = np.random.default_rng(0).uniform(1, 3, len(X)) * (np.arange(len(X)) % 7 > 0)
    rows = weights > 0
    ids = {key: qid[rows] for key, qid in others.items()}
    expected = margins_of(estimator.fit(X[rows], y[rows], weights[rows], **ids), X)
    for scale in 2.0**-200, 2.0**200:
        estimator.fit(X, y, scale * weights, **others)
        np.testing.assert_allclose(margins_of(estimator, X), expected, rtol=1e-5, atol=1e-7)
