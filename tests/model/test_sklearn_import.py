"""scikit-learn's fitted estimators predict here as they do there."""

import numpy as np
import pytest
from exchange import (
    assert_close,
    assert_same_partition,
    make_frame,
    make_numbers,
    near_thresholds,
    to_classes,
)
from numpy.testing import assert_array_equal
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.utils import get_tags
from threadpoolctl import threadpool_limits

from bosky import Model

FAMILIES = [
    *("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees", "Bagging", "AdaBoost"),
    *("GradientBoosting", "HistGradientBoosting"),
]
LABELS = np.array(["low", "middle", "high"])


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def make(family, n_classes, **parameters):
    name = family + ("Classifier" if n_classes else "Regressor")
    estimator = getattr(tree if hasattr(tree, name) else ensemble, name)(random_state=0)
    sizes = dict.fromkeys({"n_estimators", "max_iter"} & estimator.get_params().keys(), 5)
    if unknown := parameters.keys() - estimator.get_params().keys():
        pytest.skip(f"this scikit-learn has no {unknown}")
    return estimator.set_params(**sizes | parameters)


def assert_agree(estimator, rows):
    model = Model.from_sklearn(estimator)
    if not is_classifier(estimator):
        assert_close(model.predict(rows), estimator.predict(rows), 1e-12)
        return
    assert_close(
        np.hstack(model.predict_proba(rows)), np.hstack(estimator.predict_proba(rows)), 1e-12
    )
    assert_array_equal(model.predict(rows), estimator.predict(rows))


def check(estimator, n_classes, target=None):
    gaps = get_tags(estimator).input_tags.allow_nan
    rows, y = make_numbers(gaps=gaps)
    y = LABELS[to_classes(y, n_classes)] if n_classes else np.abs(y)
    model = Model.from_sklearn(estimator.fit(rows, y if target is None else target))
    probes = near_thresholds(model, 0)
    assert_agree(estimator, probes if gaps else np.nan_to_num(probes))
    return model, probes


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_every_family_on_and_beside_its_thresholds(family, n_classes):
    check(make(family, n_classes), n_classes)


@pytest.mark.parametrize(
    ("family", "n_classes", "parameters"),
    [
        ("DecisionTree", 3, {"max_leaf_nodes": 30, "class_weight": "balanced"}),
        ("DecisionTree", 0, {"ccp_alpha": 1e9}),
        ("Bagging", 3, {"max_features": 3, "bootstrap_features": True, "max_samples": 3}),
        ("AdaBoost", 2, {"estimator": tree.DecisionTreeClassifier()}),  # Stops after one tree.
        ("GradientBoosting", 2, {"loss": "exponential"}),
        ("GradientBoosting", 3, {"init": "zero"}),
        ("GradientBoosting", 0, {"loss": "quantile", "n_iter_no_change": 1, "n_estimators": 50}),
        ("HistGradientBoosting", 0, {"loss": "poisson"}),
        ("HistGradientBoosting", 0, {"loss": "absolute_error"}),
    ],
)
def test_parameters_that_change_the_prediction(family, n_classes, parameters):
    check(make(family, n_classes, **parameters), n_classes)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_forests_of_several_targets_keep_their_leaves_and_importances(n_classes):
    _, y = make_numbers()
    forest = make("RandomForest", n_classes)
    model, probes = check(forest, 0, np.c_[to_classes(y, 3), to_classes(y**2, 2)])
    assert_same_partition(model.apply(probes), forest.apply(probes))
    gains = np.array(list(Model.from_sklearn(forest[0]).importance().values()))
    assert_close(gains / gains.sum(), forest[0].feature_importances_, 1e-9)


@pytest.mark.parametrize("family", ["HistGradientBoosting", *FAMILIES[:4]])
def test_categories_with_missing_and_unseen_levels(family):
    frame, y = make_frame()
    estimator = make(family, 0, categorical_features="from_dtype").fit(frame, y)
    frame["city"] = frame["city"].cat.rename_categories({"Oslo": "unseen"})
    assert_agree(estimator, frame)
    model = Model.from_sklearn(estimator)
    assert_array_equal(model.predict(frame.astype(object).iloc[:, ::-1]), model.predict(frame))


def test_what_cannot_be_read_is_refused_with_the_reason():
    rows, y = make_numbers(gaps=False)
    with pytest.raises(NotFittedError):
        Model.from_sklearn(make("RandomForest", 0))
    with pytest.raises(TypeError, match="not sklearn.*LinearRegression"):
        Model.from_sklearn(LinearRegression().fit(rows, y))
    with pytest.raises(TypeError, match="must be decision trees, not LinearRegression"):
        Model.from_sklearn(make("Bagging", 0, estimator=LinearRegression()).fit(rows, y))
    with pytest.raises(ValueError, match="init must give every row the same score"):
        Model.from_sklearn(make("GradientBoosting", 0, init=LinearRegression()).fit(rows, y))
    text = np.array([["a"], [None], ["b"]] * 100, dtype=object)
    with pytest.raises(ValueError, match="'x0' has None as a level"):
        Model.from_sklearn(make("HistGradientBoosting", 0, categorical_features=[0]).fit(text, y))
