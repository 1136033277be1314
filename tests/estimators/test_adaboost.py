"""AdaBoost against scikit-learn, against its formulas, and at its stop rules."""

import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import bosky
from bosky import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
)

BOTH = [AdaBoostClassifier, AdaBoostRegressor]
DRAWS_ROWS = "A bootstrap has one draw for each row, so repeating rows changes it."


def make_table(n_classes=0, n_rows=300, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4)).astype(np.float32).astype(np.float64)
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + random.normal(size=n_rows) / 2
    return X, np.array(list("dbeac"))[
        y.argsort().argsort() * n_classes // n_rows
    ] if n_classes else y


def table_for(estimator):
    return make_table(3 if estimator is AdaBoostClassifier else 0)


def assert_same(own, expected):
    np.testing.assert_allclose(own, expected, rtol=1e-8, atol=1e-11)


def expected_failures(estimator):
    forms = ["dense", "sparse"] if isinstance(estimator, AdaBoostRegressor) else []
    return {f"check_sample_weight_equivalence_on_{form}_data": DRAWS_ROWS for form in forms}


@parametrize_with_checks(
    [AdaBoostClassifier(n_estimators=10), AdaBoostRegressor(n_estimators=5)],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning:sklearn")
@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize(
    ("make_base", "rate", "is_weighted"),
    [
        (lambda _: None, 1.0, False),
        (lambda _: None, 0.3, True),
        (lambda m: m.DecisionTreeClassifier(max_depth=2, min_samples_leaf=20), 1.5, True),
        (lambda m: m.DecisionTreeClassifier(max_depth=1, criterion="entropy"), 1.0, False),
        (lambda m: m.DecisionTreeClassifier(max_depth=1, class_weight={"b": 1.2}), 0.5, False),
        (lambda m: m.DecisionTreeClassifier(min_samples_leaf=30, ccp_alpha=0.01), 0.5, True),
        (lambda _: GaussianNB(), 0.5, True),
    ],
)
def test_samme_matches_scikit_learn(n_classes, make_base, rate, is_weighted):
    X, y = make_table(n_classes)
    weights = np.random.default_rng(1).uniform(-0.2, 2, len(y)).clip(0) if is_weighted else None
    own, peer = (
        kind(make_base(module), n_estimators=8, learning_rate=rate, random_state=0).fit(
            X, y, weights
        )
        for kind, module in [(AdaBoostClassifier, bosky), (ensemble.AdaBoostClassifier, tree)]
    )
    assert_same(own.estimator_weights_, peer.estimator_weights_)
    assert_same(own.estimator_errors_, peer.estimator_errors_)
    X, y = make_table(n_classes, seed=2)
    for method in "predict_proba", "predict_log_proba", "decision_function":
        assert_same(getattr(own, method)(X), getattr(peer, method)(X))
    for method in "staged_predict_proba", "staged_decision_function":
        assert_same(list(getattr(own, method)(X)), list(getattr(peer, method)(X)))
    assert_same(list(own.staged_score(X, y, weights)), list(peer.staged_score(X, y, weights)))
    np.testing.assert_array_equal(own.predict(X), peer.predict(X))
    assert_same(own[-1].predict_proba(X), peer[-1].predict_proba(X))
    if hasattr(peer, "feature_importances_"):
        shares = peer.feature_importances_
        assert_same(own.feature_importances_, shares / shares.sum())


def test_samme_takes_a_weight_as_repeated_rows():
    X, y = make_table(3)
    counts = np.arange(len(y)) % 4
    weighted = AdaBoostClassifier().fit(X, y, counts)
    repeated = AdaBoostClassifier().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_same(weighted.predict_proba(X), repeated.predict_proba(X))


def test_a_class_that_the_trees_ignore_still_counts_in_the_errors():
    X, y = make_table(3)
    settings = {"max_depth": 1, "class_weight": {"b": 0}}
    own = AdaBoostClassifier(DecisionTreeClassifier(**settings), n_estimators=2).fit(X, y)
    peer = ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(**settings), n_estimators=2)
    assert_same(own.estimator_errors_, peer.fit(X, y).estimator_errors_)


def test_the_textbook_example():
    # Li Hang's ten points. His member weights have a factor of one half.
    X, y = np.arange(10.0)[:, None], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    fitted = AdaBoostClassifier(n_estimators=3).fit(X, y)
    assert_same(fitted.estimator_errors_, [3 / 10, 3 / 14, 2 / 11])
    assert_same(fitted.estimator_weights_, np.log([7 / 3, 11 / 3, 9 / 2]))
    assert fitted.predict(X).tolist() == y


@pytest.mark.parametrize("base", [None, LinearRegression()])
@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_follows_its_formulas(base, loss):
    X, y = make_table()
    weights = np.random.default_rng(1).uniform(0.1, 2, len(y))
    fitted = AdaBoostRegressor(base, n_estimators=6, learning_rate=0.7, loss=loss)
    fitted.fit(X, y, weights)
    guesses = np.array([member.predict(X) for member in fitted])
    assert len(guesses) == 6
    for guess, say, error in zip(guesses, fitted.estimator_weights_, fitted.estimator_errors_):
        share = abs(guess - y) / abs(guess - y).max()
        losses = {"linear": share, "square": share**2, "exponential": 1 - np.exp(-share)}[loss]
        assert_same(error, np.average(losses, weights=weights))
        beta = error / (1 - error)
        assert_same(say, 0.7 * np.log(1 / beta))
        weights = weights * beta ** (0.7 * (1 - losses))

    for count, staged in enumerate(fitted.staged_predict(X), start=1):
        says = np.broadcast_to(fitted.estimator_weights_[:count, None], (count, len(y)))
        median = np.quantile(guesses[:count], 0.5, axis=0, weights=says, method="inverted_cdf")
        assert_same(staged, median)
    np.testing.assert_array_equal(fitted.predict(X), staged)


def test_r2_grows_the_trees_that_scikit_learn_grows_on_the_same_bootstraps():
    X, y = make_table(n_rows=1000)
    own = AdaBoostRegressor(DecisionTreeRegressor(max_depth=2), n_estimators=5).fit(X, y)
    peer = AdaBoostRegressor(tree.DecisionTreeRegressor(max_depth=2), n_estimators=5).fit(X, y)
    assert_same(own.estimator_weights_, peer.estimator_weights_)
    assert_same(own.predict(X), peer.predict(X))
    assert_same(own.feature_importances_, peer.feature_importances_)


def test_r2_is_as_accurate_as_scikit_learn():
    training, test = make_table(n_rows=1500), make_table(n_rows=3000, seed=1)
    peer = ensemble.AdaBoostRegressor(random_state=0).fit(*training)
    own = AdaBoostRegressor().fit(*training)
    assert own.score(*test) == pytest.approx(peer.score(*test), abs=0.03)


class Spy(RegressorMixin, BaseEstimator):
    """Notes the rows that it is given."""

    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.seen.append(np.bincount(X[:, 0], minlength=6))
        return self

    def predict(self, X):
        return np.zeros(len(X))


def test_a_bootstrap_is_multinomial():
    Spy.seen.clear()
    weights = np.array([3, 0, 1e-30, 1, 4, 2])
    for seed in range(400):
        fitted = AdaBoostRegressor(Spy(), n_estimators=1, random_state=seed)
        fitted.fit(np.arange(6)[:, None], np.ones(6), weights)
    counts, chances = np.array(Spy.seen), weights / 10
    assert set(counts.sum(axis=1)) == {5}
    assert not counts[:, 1:3].any()
    assert counts.mean(axis=0) == pytest.approx(5 * chances, abs=0.15)
    assert counts.var(axis=0) == pytest.approx(5 * chances * (1 - chances), abs=0.2)


@pytest.mark.parametrize("estimator", BOTH)
def test_a_perfect_member_ends_the_fit(estimator):
    X, y = np.repeat([[0], [1]], 20, axis=0), np.repeat([3, 8], 20)
    fitted = estimator(n_estimators=3).fit(X, y)
    assert len(fitted) == fitted.model_.n_trees == 1
    assert fitted.estimator_weights_.tolist() == [1, 0, 0]
    assert fitted.estimator_errors_.tolist() == [0, 1, 1]
    assert fitted.score(X, y) == 1


@pytest.mark.parametrize("base", [None, DummyClassifier()])
def test_a_first_classifier_at_chance_is_refused(base):
    with pytest.raises(ValueError, match="no better than random"):
        AdaBoostClassifier(base).fit([[0, 0], [0, 1], [1, 0], [1, 1]] * 3, [0, 1, 1, 0] * 3)


@pytest.mark.parametrize("n_rows", range(5, 12))
def test_a_later_classifier_at_chance_is_dropped_whatever_the_rounding(n_rows):
    y = np.arange(n_rows) < 2
    fitted = AdaBoostClassifier(n_estimators=2).fit(np.zeros((n_rows, 1)), y)
    assert len(fitted.estimators_) == 1
    assert_same(fitted.estimator_errors_, [2 / n_rows, 1])


@pytest.mark.parametrize("base", [None, DummyRegressor()])
def test_a_poor_first_regressor_is_kept_alone(base):
    fitted = AdaBoostRegressor(base, n_estimators=2).fit(np.zeros((400, 1)), [-1, 1] * 200)
    assert fitted.estimator_weights_.tolist() == [1, 0]
    assert 0.5 < fitted.estimator_errors_[0] < 1
    assert abs(fitted.predict([[0]])[0]) < 0.2


def test_a_single_class():
    X, _ = make_table()
    fitted = AdaBoostClassifier().fit(X, ["only"] * len(X))
    assert fitted.predict(X[:1]).tolist() == ["only"]
    assert fitted.predict_proba(X[:1]).tolist() == [[1]]
    assert fitted.decision_function(X[:1]).tolist() == [[0]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [1e-100, 5, 1e100])
@pytest.mark.parametrize("estimator", BOTH)
def test_any_rate_gives_finite_outputs(estimator, rate):
    X, y = table_for(estimator)
    X[::7, 0] = np.nan
    fitted = estimator(n_estimators=100, learning_rate=rate).fit(X, y)
    assert len(fitted) > 1
    assert np.isfinite(fitted.estimator_weights_).all()
    assert np.isfinite(getattr(fitted, "predict_proba", fitted.predict)(X)).all()


@pytest.mark.parametrize("estimator", BOTH)
def test_what_does_not_change_the_model(estimator):
    X, y = table_for(estimator)
    X, weights = X.clip(0), np.arange(len(y)) % 4
    kept = weights > 0
    expected = estimator(n_estimators=5).fit(X[kept], y[kept], weights[kept]).estimator_errors_
    for table, scale in (X, 1), (X, 1e-300), (X, 1e307), (sparse.csr_array(X), 1):
        fitted = estimator(n_estimators=5).fit(table, y, weights * scale)
        assert_same(fitted.estimator_errors_, expected)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_predictions_scale_with_the_target(scale):
    X, y = make_table()
    plain, scaled = (AdaBoostRegressor(n_estimators=3).fit(X, y * s) for s in (1, scale))
    assert_same(scaled.predict(X) / scale, plain.predict(X))
    assert_same(scaled.feature_importances_, plain.feature_importances_)


def test_the_seed_decides_the_bootstraps_and_the_members():
    X, y = make_table()
    random_tree = DecisionTreeClassifier(max_depth=2, splitter="random")
    peer_tree = tree.DecisionTreeClassifier(max_depth=2, splitter="random")
    for estimator, base, targets in [
        (AdaBoostRegressor, None, y),
        (AdaBoostClassifier, random_tree, y > 0),
        (AdaBoostClassifier, peer_tree, y > 0),
    ]:
        first, again, other = (
            estimator(base, n_estimators=3, random_state=seed).fit(X, targets).estimator_errors_
            for seed in (None, 0, 1)
        )
        assert first.tolist() == again.tolist() != other.tolist()


@pytest.fixture
def raw():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"town": random.choice(list("abcd"), 400), "age": random.normal(size=400)})
    X.loc[::5, "age"] = np.nan
    return X, X["town"].isin(["a", "c"]).to_numpy() + 2 * X["age"].isna().to_numpy()


@pytest.mark.parametrize("estimator", BOTH)
def test_a_raw_frame_is_learnt_and_saved(estimator, raw, tmp_path):
    X, y = raw
    y = y if estimator is AdaBoostRegressor else y > 0
    fitted = estimator().fit(X, y)
    fitted.save(tmp_path / "model.bosky")
    for copy in bosky.load(tmp_path / "model.bosky"), pickle.loads(pickle.dumps(fitted)):
        np.testing.assert_array_equal(copy.predict(X[["age", "town"]]), y)
    assert fitted.apply(X).shape == (400, len(fitted))
    assert fitted[0].feature_names_in_.tolist() == ["town", "age"]


def test_categorical_features_can_be_set_here_or_on_the_tree():
    X = np.arange(40)[:, None] % 4
    stump = DecisionTreeClassifier(max_depth=1, categorical_features=[0])
    for settings, is_perfect in [
        ({}, False),
        ({"categorical_features": [0]}, True),
        ({"estimator": stump}, True),
    ]:
        fitted = AdaBoostClassifier(n_estimators=1, **settings).fit(X, X[:, 0] % 2)
        assert (fitted.estimator_errors_[0] == 0) == is_perfect


def test_another_base_gets_the_frame_and_leaves_no_model(raw, tmp_path):
    X, y = raw
    fitted = AdaBoostRegressor().fit(X, y)
    base = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), LinearRegression())
    fitted.set_params(estimator=base, n_estimators=2).fit(X, y % 2)
    assert_same(fitted.predict(X), y % 2)
    assert fitted.feature_names_in_.tolist() == ["town", "age"]
    assert not hasattr(fitted, "model_") and not hasattr(fitted, "feature_importances_")
    with pytest.raises(AttributeError, match="pickle"):
        fitted.save(tmp_path / "model.bosky")


def test_a_tree_that_cross_validates_does_so_in_every_round():
    base = DecisionTreeClassifier(ccp_alpha="cv", cv=3, max_depth=3)
    fitted = AdaBoostClassifier(base, n_estimators=2).fit(*make_table(2))
    assert [member.pruning_table_ is None for member in fitted] == [False, False]


@pytest.mark.parametrize(
    ("settings", "error", "named"),
    [
        ({"n_estimators": 0}, ValueError, "n_estimators"),
        ({"learning_rate": 0}, ValueError, "learning_rate"),
        ({"learning_rate": "fast"}, TypeError, "learning_rate"),
        ({"estimator": "tree"}, TypeError, "estimator"),
        ({"estimator": GaussianNB}, TypeError, "estimator"),
        ({"estimator": DecisionTreeRegressor()}, TypeError, "must be a classifier"),
        ({"estimator": KNeighborsClassifier()}, ValueError, "sample_weight"),
        ({"estimator": DecisionTreeClassifier(monotonic_cst=[1] * 4)}, ValueError, "monotonic_cst"),
        ({"estimator": DecisionTreeClassifier(max_depth=0)}, ValueError, "max_depth"),
        ({"estimator": LogisticRegression(), "categorical_features": [0]}, ValueError, "categ"),
    ],
)
def test_a_bad_parameter_is_named_and_the_earlier_model_is_kept(settings, error, named):
    X, y = make_table(2)
    fitted = AdaBoostClassifier(n_estimators=2).fit(X, y)
    before = fitted.predict_proba(X)
    with pytest.raises(error, match=named):
        fitted.set_params(**settings).fit(X, y)
    np.testing.assert_array_equal(fitted.predict_proba(X), before)


def test_a_bad_loss_and_an_unfitted_estimator_are_refused():
    X, y = make_table()
    with pytest.raises(ValueError, match="loss"):
        AdaBoostRegressor(loss="huber").fit(X, y)
    with pytest.raises(NotFittedError):
        next(AdaBoostRegressor().staged_score(X, y))
