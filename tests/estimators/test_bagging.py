import pickle

import joblib
import numpy as np
import pytest
from bagging_tables import answer, make_frame, make_numbers, target_for
from scipy.sparse import coo_array
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import bosky
from bosky import (
    BaggingClassifier,
    BaggingRegressor,
    BoskyRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)

X, y = make_numbers()
labels = target_for(BaggingClassifier(), y)


class SlowClassifier(DecisionTreeClassifier):
    """A subclass is bagged as any estimator is."""


class SlowRegressor(DecisionTreeRegressor):
    pass


def expected_failures(_):
    reason = "A bag has one draw for each row, so repeating rows gives other and larger bags."
    return {f"check_sample_weight_equivalence_on_{f}_data": reason for f in ("dense", "sparse")}


@parametrize_with_checks(
    [BaggingClassifier(KNeighborsClassifier(1), 3), BaggingRegressor(LinearRegression(), 2)],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "bags",
    [
        {},
        {"max_features": 0.5},
        {"bootstrap_features": True},
        {"bootstrap": False, "max_samples": 90},
    ],
)
@pytest.mark.parametrize(
    ("kind", "fast", "slow", "parameters"),
    [
        (BaggingRegressor, DecisionTreeRegressor, SlowRegressor, {}),
        (BaggingRegressor, DecisionTreeRegressor, SlowRegressor, {"ccp_alpha": 0.1}),
        (BaggingRegressor, DecisionTreeRegressor, SlowRegressor, {"splitter": "random"}),
        (BaggingClassifier, DecisionTreeClassifier, SlowClassifier, {"class_weight": {0: 2.7}}),
    ],
)
def test_trees_on_one_table_equal_trees_fitted_one_by_one(kind, fast, slow, parameters, bags):
    parameters = {"max_depth": 3, "min_samples_leaf": 10, **parameters}
    one, other = (kind(tree(**parameters), 4, **bags) for tree in (fast, slow))
    for model in one, other:
        target = np.digitize(y, [-1, 1]) if kind is BaggingClassifier else y
        model.fit(X, target, np.resize([1.0, 0, 1.3, 2.1], len(y)))
    assert (hasattr(one, "model_"), hasattr(other, "model_")) == (True, False)
    assert answer(one, X) == pytest.approx(answer(other, X))


@pytest.mark.parametrize("base", [None, DecisionTreeRegressor(max_features=1), BoskyRegressor(5)])
def test_members_take_their_own_columns_of_a_frame(base):
    frame, y = make_frame()
    model = BaggingRegressor(base, 30, max_features=3, oob_score=True).fit(frame, y)
    pairs = zip(model.estimators_, model.estimators_features_, strict=True)
    each = np.array([member.predict(frame.iloc[:, columns]) for member, columns in pairs])
    assert np.shape(model.estimators_features_) == (30, 3)
    assert set(np.ravel(model.estimators_features_)) == set(range(7))
    assert model.predict(frame[frame.columns[::-1]]) == pytest.approx(each.mean(axis=0))
    is_out = [~np.isin(range(len(y)), rows) for rows in model.estimators_samples_]
    assert model.oob_prediction_ == pytest.approx(np.average(each, 0, is_out))


def test_trees_on_some_columns_are_saved_as_one_model(tmp_path):
    model = BaggingClassifier(max_features=2).fit(X, labels)
    model.save(tmp_path / "model.bosky")
    loaded = bosky.load(tmp_path / "model.bosky")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    for i, columns in enumerate(model.estimators_features_):
        assert set(loaded.forest.tree(i).feature) == {-1, *columns}


@pytest.mark.parametrize("base", [LinearRegression(), KNeighborsRegressor()])
def test_the_mean_of_fits_to_repeated_rows(base):
    model = BaggingRegressor(base, 4).fit(X.astype(float), y)
    each = [clone(base).fit(X[rows], y[rows]).predict(X) for rows in model.estimators_samples_]
    assert model.predict(X) == pytest.approx(np.mean(each, axis=0), abs=1e-4)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_several_outputs():
    slopes = np.arange(12.0).reshape(6, 2)
    model = BaggingRegressor(LinearRegression(), 30, oob_score=True).fit(X, X @ slopes)
    assert model.predict(X) == pytest.approx(X @ slopes, abs=1e-3)
    assert model.oob_score_ == pytest.approx(1)


@pytest.mark.parametrize(
    ("base", "voting"), [(LogisticRegression(), "hard"), (RidgeClassifier(), "soft")]
)
def test_majority_votes(base, voting):
    model = BaggingClassifier(base, 5, max_features=3, voting=voting).fit(X, labels)
    pairs = list(zip(model.estimators_, model.estimators_features_, strict=True))
    votes = sum(member.predict(X[:, own])[:, None] == range(3) for member, own in pairs)
    assert model.predict_proba(X) == pytest.approx(votes / 5)
    np.testing.assert_array_equal(model.predict(X), model.classes_[votes.argmax(axis=1)])
    scores = [member.decision_function(X[:, own]) for member, own in pairs]
    assert model.decision_function(X) == pytest.approx(np.mean(scores, axis=0), abs=1e-6)


def test_a_class_that_a_bag_lacks_keeps_its_column():
    model = BaggingClassifier(KNeighborsClassifier(1), 20).fit(X, np.append("few", labels[1:]))
    has_it = np.mean([0 in rows for rows in model.estimators_samples_])
    assert 0 < model.predict_proba(X[:1])[0, 0] == pytest.approx(has_it)
    assert has_it < 1
    assert not hasattr(model, "decision_function")


def test_a_pipeline_picks_columns_by_name():
    frame, y = make_frame()
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((encoder, ["town"]), (StandardScaler(), ["x0"]))
    model = BaggingRegressor(make_pipeline(columns, LinearRegression()), 3).fit(frame, y)
    assert model.score(frame, y) > 0.7


def test_lists_and_sparse_matrices_reach_the_base():
    model = BaggingRegressor(KNeighborsRegressor(), 2, max_features=4)
    expected = model.fit(X, y).predict(X)
    for form in X.tolist(), coo_array(X):
        assert model.fit(form, y).predict(form) == pytest.approx(expected)


def test_a_warm_start_equals_one_fit_and_members_get_seeds():
    base = make_pipeline(StandardScaler(), ExtraTreeRegressor())
    parts = BaggingRegressor(base, 2, warm_start=True).fit(X, y)
    first = parts.estimators_[0]
    parts.set_params(n_estimators=4).fit(X, y)
    np.testing.assert_array_equal(parts.predict(X), BaggingRegressor(base, 4).fit(X, y).predict(X))
    assert parts.estimators_[0] is first
    assert len({member[-1].random_state for member in parts.estimators_}) == 4
    with pytest.raises(ValueError, match="warm_start"):
        parts.set_params(estimator=None, n_estimators=5).fit(X, y)


def test_parallel_jobs_give_the_same_members():
    one, other = (BaggingRegressor(ExtraTreeRegressor(), 4, n_jobs=n_jobs) for n_jobs in (1, 2))
    with joblib.parallel_config("threading"):  # Processes would take seconds to start.
        np.testing.assert_array_equal(one.fit(X, y).predict(X), other.fit(X, y).predict(X))


def test_categories_may_be_named_by_the_ensemble_or_its_tree():
    codes = np.arange(60).reshape(-1, 1) % 6
    stump = DecisionTreeRegressor(max_depth=1)
    for model in (
        BaggingRegressor(stump, categorical_features=[0]),
        BaggingRegressor(clone(stump).set_params(categorical_features=[0])),
    ):
        assert model.fit(codes, codes[:, 0] % 2).predict(codes) == pytest.approx(codes[:, 0] % 2)


def test_another_base_leaves_no_model(tmp_path):
    model = BaggingRegressor().fit(X, y).set_params(estimator=LinearRegression()).fit(X, y)
    assert not hasattr(model, "model_")
    assert not hasattr(model, "feature_importances_")
    with pytest.raises(AttributeError, match="LinearRegression"):
        model.save(tmp_path / "model.bosky")


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"estimator": "tree"}, TypeError, "estimator"),
        ({"estimator": DecisionTreeClassifier()}, TypeError, "must be a regressor"),
        ({"max_features": 7}, ValueError, "max_features"),
        ({"max_features": "sqrt"}, TypeError, "max_features"),
        ({"max_samples": 201, "bootstrap": False}, ValueError, "max_samples"),
        ({"bootstrap_features": 1}, TypeError, "bootstrap_features"),
        ({"estimator": KNeighborsRegressor(), "bootstrap": False}, ValueError, "sample_weight"),
        ({"estimator": LinearRegression(), "categorical_features": [0]}, ValueError, "categorical"),
    ],
)
def test_a_bad_parameter_is_named(parameters, error, message):
    with pytest.raises(error, match=message):
        BaggingRegressor(**parameters).fit(X, y, 1 + abs(y))
