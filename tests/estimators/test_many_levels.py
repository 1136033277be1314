"""An ensemble must not let a category of many levels fit noise, and must still learn from one."""

import numpy as np
import pytest

import bosky

ENSEMBLES = [
    bosky.RandomForestRegressor(20),
    bosky.BaggingRegressor(n_estimators=20),
    bosky.AdaBoostRegressor(n_estimators=10),
    bosky.GradientBoostingRegressor(n_estimators=40),
]
RANDOM = np.random.default_rng(0)
X = np.column_stack([RANDOM.normal(size=(4000, 2)), RANDOM.integers(500, size=4000)])
NOISE = RANDOM.normal(size=4000)


def error_of(estimator, X, y, **parameters):
    fitted = estimator.set_params(**parameters).fit(X[:2000], y[:2000])
    return np.mean((fitted.predict(X[2000:]) - y[2000:]) ** 2)


@pytest.mark.filterwarnings("ignore:X has missing values or unseen levels")
@pytest.mark.parametrize("estimator", ENSEMBLES, ids=lambda each: type(each).__name__)
def test_many_levels(estimator):
    y = X[:, 0] * X[:, 1] + NOISE
    as_numbers = error_of(estimator, X, y, categorical_features="auto")
    assert error_of(estimator, X, y, categorical_features=[2]) < 1.1 * as_numbers

    y = 3 * np.sign(np.sin(X[:, 2] ** 2)) + NOISE
    assert error_of(estimator, X, y) < 0.25 * y.var()


def test_the_gain_that_is_stored_is_not_discounted():
    y = 3 * np.sign(np.sin(X[:, 2] ** 2)) + NOISE
    options = {"max_depth": 1, "categorical_features": [2]}
    forest = bosky.RandomForestRegressor(1, bootstrap=False, **options).fit(X, y)
    tree = bosky.DecisionTreeRegressor(**options).fit(X, y)
    assert forest.importance() == pytest.approx(tree.importance())
