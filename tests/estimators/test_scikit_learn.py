import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from bosky import BoskyClassifier, BoskyRegressor

# With explicit penalties, which are absolute, the same checks pass.
FOLLOWS_WEIGHTS = "The default penalties follow the mean weight, which repeating rows changes."
ABSOLUTE = {"n_estimators": 20, "reg_lambda": 1.0, "min_child_weight": 0.5}


def expected_failures(estimator):
    if estimator.reg_lambda is not None:
        return {}
    forms = "dense", "sparse"
    return {f"check_sample_weight_equivalence_on_{form}_data": FOLLOWS_WEIGHTS for form in forms}


@parametrize_with_checks(
    [BoskyClassifier(), BoskyRegressor(), BoskyClassifier(**ABSOLUTE), BoskyRegressor(**ABSOLUTE)],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    X, y = load_wine(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), BoskyClassifier())
    search = GridSearchCV(pipeline, {"boskyclassifier__n_estimators": [0, 30]}, cv=3).fit(X, y)
    assert search.best_params_ == {"boskyclassifier__n_estimators": 30}
    assert search.best_score_ > 0.85


def test_cross_validation():
    assert cross_val_score(BoskyRegressor(), *load_diabetes(return_X_y=True), cv=3).mean() > 0.3


def test_clone_and_pickle():
    X, y = load_wine(return_X_y=True, as_frame=True)
    fitted = BoskyClassifier(5, subsample=0.5, eval_metric=["merror"], random_state=3).fit(X, y)
    assert not hasattr(clone(fitted), "model_")
    for copy in pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(X, y):
        np.testing.assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))
        assert copy.feature_names_in_.tolist() == X.columns.tolist()


def test_a_refit_forgets_the_old_column_names():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    assert not hasattr(BoskyRegressor(1).fit(X, y).fit(X.to_numpy(), y), "feature_names_in_")


def test_feature_importances_are_shares_of_the_gain():
    X = np.tile([[0, 0, 0], [0, 0, 1], [1, 0, 0], [1, 0, 1]], (5, 1))
    fitted = BoskyRegressor(1, reg_lambda=0).fit(X, X @ [2, 0, 1])
    assert fitted.feature_importances_ == pytest.approx([0.8, 0, 0.2])
