import inspect

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import bosky

X = np.random.default_rng(0).normal(size=(200, 3))
Y = X[:, 0] + X[:, 1] * X[:, 2]
ESTIMATORS = [
    name for name in bosky.__all__ if name.endswith(("Classifier", "Regressor", "Ranker"))
]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_method_of_a_model_is_there(name):
    methods = {name for name, _ in inspect.getmembers(bosky.Model, inspect.isfunction)}
    public = {method for method in methods if not method.startswith(("_", "with_"))}
    absent = public - set(dir(getattr(bosky, name)))
    assert absent == (set() if name.endswith("Classifier") else {"predict_proba"})


def test_calls_reach_the_model_with_the_estimators_threads():
    forest = bosky.RandomForestClassifier(3, n_jobs=1).fit(X, Y > 0)
    assert_array_equal(forest.shap_values(X), forest.model_.shap_values(X))
    assert_array_equal(forest.predict_proba_one(X[0]), forest.predict_proba(X)[0])
    assert forest.to_dot(2, max_depth=1) == forest.model_.to_dot(2, max_depth=1)
    forest.n_jobs = 0
    with pytest.raises(ValueError, match="n_jobs"):
        forest.shap_values(X)
    assert forest.shap_values(X, n_jobs=2).shape == (200, 2, 4)


def test_calibrate_replaces_the_model():
    tree = bosky.DecisionTreeRegressor(max_depth=3)
    with pytest.raises(NotFittedError):
        tree.calibrate(X, Y)
    before = tree.fit(X[:100], Y[:100]).model_
    assert tree.calibrate(X[100:], Y[100:]) is tree
    assert not before.calibrations
    expected = before.calibrate(X[100:], Y[100:]).predict_interval(X, 0.8)
    assert_array_equal(tree.predict_interval(X, coverage=0.8), expected)
