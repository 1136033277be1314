"""What must hold of every classical learner alike."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.feature_selection import RFE
from sklearn.inspection import partial_dependence

import bosky

STEMS = "DecisionTree", "RandomForest", "ExtraTrees", "Bagging", "AdaBoost", "GradientBoosting"
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
Y = 3 * X[:, 0] + X[:, 1] * X[:, 2]


@pytest.fixture(params=[stem + kind for stem in STEMS for kind in ("Classifier", "Regressor")])
def estimator(request):
    sizes = {} if request.param.startswith("DecisionTree") else {"n_estimators": 12}
    return getattr(bosky, request.param)(**sizes)


def fit_and_answer(estimator, X, y, weights=None, asked=None):
    asked = X if asked is None else asked
    if is_classifier(estimator):
        return estimator.fit(X, y > 0, weights).predict_proba(asked)[:, 1]
    return estimator.fit(X, y, weights).predict(asked)


@pytest.mark.parametrize(
    ("values", "marked"),
    [
        ([0, 1, np.inf, np.nan], 3),
        ([0, 1, np.inf, np.nan], 2),
        ([1.7e9, 1.7e9 + 1, 1.7e9 + 2], 2),
        ([-1.7e308, 1.7e308, 1.79e308], 2),
        ([1.0, np.nextafter(1.0, 2.0)], 1),
    ],
)
def test_awkward_values_are_told_apart(estimator, values, marked):
    is_marked = np.tile(np.arange(len(values)) == marked, 25)
    answers = fit_and_answer(estimator, np.tile(values, 25)[:, None], is_marked * 1.0)
    assert answers[is_marked].min() > answers[~is_marked].max()


def test_scales_and_rows_without_weight_change_nothing(estimator):
    weights = np.arange(len(X)) % 3 * 1.0
    kept = weights > 0
    expected = fit_and_answer(estimator, X[kept], Y[kept], weights[kept], asked=X)
    found = fit_and_answer(estimator, X * 2.0**-130, Y, weights * 2.0**-27)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_columns_and_levels_are_matched_by_name(estimator):
    frame = pd.DataFrame({"x": X[:, 0], "t": pd.Categorical(np.array(list("abcd") * 50))})
    y = Y + 5 * (frame["t"] == "b").to_numpy()
    turned = frame.assign(t=frame["t"].cat.reorder_categories(list("dcba")))[["t", "x"]]
    expected = fit_and_answer(estimator, frame, y)
    np.testing.assert_array_equal(fit_and_answer(estimator, frame, y, asked=turned), expected)


def test_scikit_learns_inspection(estimator):
    y = Y > 0 if is_classifier(estimator) else Y
    assert RFE(estimator, n_features_to_select=1).fit(X, y).support_[0]
    (curve,) = partial_dependence(estimator.fit(X, y), X, [0], grid_resolution=3)["average"]
    assert curve[0] < curve[2]
