"""`GradientBoosting*` against scikit-learn, on tables where no two splits tie."""

import inspect

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.utils.estimator_checks import parametrize_with_checks

import bosky

REGRESSOR, CLASSIFIER = "GradientBoostingRegressor", "GradientBoostingClassifier"
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 4)).astype(np.float32)
Y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + RANDOM.normal(size=600)
WEIGHTS = RANDOM.uniform(0.2, 3, 600)
TASKS = {
    "squared_error": (REGRESSOR, Y, "squared_error"),
    "absolute_error": (REGRESSOR, Y, "absolute_error"),
    "huber": (REGRESSOR, Y, "huber"),
    "quantile": (REGRESSOR, Y, "quantile"),
    "binary": (CLASSIFIER, np.where(Y > 0.3, "yes", "no"), "log_loss"),
    "exponential": (CLASSIFIER, Y > 0.3, "exponential"),
    "multiclass": (CLASSIFIER, np.digitize(Y, [-0.5, 0.9]), "log_loss"),
}
# Large leaves, since two columns can part a few rows in the same way.
COMMON = {"n_estimators": 12, "min_samples_leaf": 20, "random_state": 3}


def fit_both(task, weights=None, **parameters):
    name, y, loss = TASKS[task]
    kinds = getattr(bosky, name), getattr(ensemble, name)
    return [kind(**COMMON | parameters, loss=loss).fit(X, y, weights) for kind in kinds]


def assert_close(ours, theirs):
    assert np.shape(ours) == np.shape(theirs)
    if np.asarray(theirs).dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11)
    else:
        np.testing.assert_array_equal(ours, theirs)


def assert_same(ours, theirs):
    for method in "predict", "predict_proba", "predict_log_proba", "decision_function":
        if hasattr(theirs, method):
            assert_close(getattr(ours, method)(X), getattr(theirs, method)(X))
        if hasattr(theirs, staged := f"staged_{method}"):
            assert_close(list(getattr(ours, staged)(X)), list(getattr(theirs, staged)(X)))
    for name in "train_score_", "feature_importances_", "n_trees_per_iteration_", "max_features_":
        assert_close(getattr(ours, name), getattr(theirs, name))
    assert ours.n_estimators_ == len(ours) == theirs.n_estimators_


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
@pytest.mark.parametrize("task", TASKS)
def test_every_loss(task, weights):
    assert_same(*fit_both(task, weights))


@pytest.mark.parametrize("task", ["huber", "exponential", "multiclass"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"init": "zero", "learning_rate": 0.5},
        {"max_depth": None, "max_leaf_nodes": 6},
        {"ccp_alpha": 0.005},
        pytest.param(
            {"min_impurity_decrease": 0.005}, marks=pytest.mark.oracle("scikit-learn>=1.9")
        ),
        {"min_weight_fraction_leaf": 0.15},
        {"min_samples_split": 0.4},
    ],
    ids=lambda parameters: list(parameters)[-1],
)
def test_parameters(task, parameters):
    ours, theirs = fit_both(task, WEIGHTS, **parameters)
    assert_same(ours, theirs)
    assert not np.allclose(ours.train_score_, fit_both(task, WEIGHTS)[0].train_score_)


@pytest.mark.parametrize("task", ["huber", "quantile"])
def test_alpha(task):
    assert_same(*fit_both(task, WEIGHTS, alpha=0.3))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("patience", "tol"), [(1, 0.0), (3, 0.01)])
def test_early_stopping(task, patience, tol):
    stopping = {"n_iter_no_change": patience, "tol": tol, "validation_fraction": 0.25}
    ours, theirs = fit_both(task, WEIGHTS, n_estimators=99, learning_rate=0.3, **stopping)
    assert ours.n_estimators_ == theirs.n_estimators_ < 99
    assert_close(ours.train_score_, theirs.train_score_)


@pytest.mark.parametrize("task", ["absolute_error", "exponential", "multiclass"])
def test_the_trees_and_the_start(task):
    ours, theirs = fit_both(task, WEIGHTS)
    assert ours.estimators_.shape == theirs.estimators_.shape
    assert ours.apply(X).shape == theirs.apply(X).shape
    for own, other in zip(ours.estimators_.flat, theirs.estimators_.flat):
        assert_close(own.predict(X), other.predict(X))
        assert_close(np.sort(own.tree_.impurity), np.sort(other.tree_.impurity))
        assert sorted(own.tree_.n_node_samples) == sorted(other.tree_.n_node_samples)
    np.testing.assert_array_equal(
        ours.apply(X).reshape(600, 12, -1)[:, 5, -1], ours[5][-1].apply(X)
    )
    method = "predict" if task == "absolute_error" else "predict_proba"
    assert_close(getattr(ours.init_, method)(X), getattr(theirs.init_, method)(X))


@pytest.mark.parametrize("name", [REGRESSOR, CLASSIFIER])
def test_the_signature(name):
    ours, theirs = (
        [(each.name, each.default) for each in inspect.signature(kind).parameters.values()]
        for kind in (getattr(bosky, name), getattr(ensemble, name))
    )
    # scikit-learn is withdrawing `criterion`, so its default depends on the version.
    assert [each for each in ours if each[0] != "criterion"] == [
        *(each for each in theirs if each[0] != "criterion"),
        ("categorical_features", "auto"),
    ]


@parametrize_with_checks(
    [
        bosky.GradientBoostingClassifier(n_estimators=10),
        bosky.GradientBoostingRegressor(n_estimators=20),
    ],
)
def test_estimator_checks(estimator, check):
    check(estimator)
