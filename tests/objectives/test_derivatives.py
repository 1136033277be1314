"""Each row gets a leaf of its own, whose cover is its hessian and whose value is -g / h."""

import numpy as np
import pytest
from scipy.special import logsumexp

from bosky import BoskyClassifier, BoskyRegressor

LOSSES = {
    "reg:squarederror": lambda y, m: (m[:, 0] - y) ** 2 / 2,
    "binary:logistic": lambda y, m: np.logaddexp(0, m[:, 0]) - y * m[:, 0],
    "multi:softprob": lambda y, m: logsumexp(m, axis=1) - m[np.arange(len(y)), y],
}
ONE_STEP = {
    "n_estimators": 1,
    "learning_rate": 1.0,
    "max_depth": 0,
    "reg_lambda": 0.0,
    "min_child_weight": 0.0,
}


@pytest.mark.parametrize("objective", LOSSES)
def test_against_numerical_derivatives(objective):
    random, loss = np.random.default_rng(0), LOSSES[objective]
    n_outputs = 3 if objective == "multi:softprob" else 1
    X, y = np.arange(30)[:, None], np.arange(30) % max(2, n_outputs)
    margins, weights = random.uniform(-3, 3, (30, n_outputs)), random.uniform(0.5, 2, 30)
    kind = BoskyRegressor if objective == "reg:squarederror" else BoskyClassifier
    fitted = kind(**ONE_STEP, objective=objective).fit(X, y, weights, base_margin=margins)

    for output, leaves in enumerate(fitted.apply(X).T):
        assert len(set(leaves)) == 30
        tree, step = fitted.model_.forest.tree(output), 1e-3 * np.eye(n_outputs)[output]
        below, at, above = (weights * loss(y, margins + i * step) for i in (-1, 0, 1))
        gradient, hessian = -tree.value[leaves, 0] * tree.cover[leaves], tree.cover[leaves]
        np.testing.assert_allclose(gradient, (above - below) / 2e-3, rtol=1e-4)
        factor = 2 if n_outputs > 1 else 1
        np.testing.assert_allclose(hessian, factor * (above - 2 * at + below) / 1e-6, rtol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("size", [50.0, 1e4, 1e200])
def test_extreme_margins_give_finite_trees(n_classes, size):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 2)), np.arange(60) % n_classes
    margins = size * random.choice([-1, 1], (60, 1 if n_classes == 2 else 3))
    fitted = BoskyClassifier(3).fit(X, y, base_margin=margins)
    assert np.abs(fitted.model_.forest.value).max() <= 0.1 * 60  # Each |g| <= 1, and lambda is 1.


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_classifier_starts_from_the_weighted_class_shares(n_classes):
    X, y, weights = np.zeros((20, 1)), np.arange(20) % n_classes, np.arange(1.0, 21)
    shares = BoskyClassifier(0).fit(X, y, weights).predict_proba(X)[0]
    np.testing.assert_allclose(shares, np.bincount(y, weights) / weights.sum())


def test_a_regressor_starts_from_the_weighted_mean():
    assert BoskyRegressor(0).fit([[0], [1]], [1, 5], [3, 1]).predict([[0]]) == 2


def test_base_score_is_in_the_units_of_a_prediction():
    X, y = [[0], [1]], [0, 1]
    assert BoskyRegressor(0, base_score=-7).fit(X, y).predict([[0]]) == -7
    shares = BoskyClassifier(0, base_score=0.2).fit(X, y).predict_proba([[0]])
    assert shares[0] == pytest.approx([0.8, 0.2])
