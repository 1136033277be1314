import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeRegressor

import bosky
from bosky import GradientBoostingClassifier, GradientBoostingRegressor
from bosky.ensembles.boosting.subsample import Subsampler

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(400, 3)).astype(np.float32)
Y = X[:, 0] * X[:, 1] + X[:, 2] + RANDOM.normal(size=400) / 2
LABELS = np.digitize(Y, [-0.5, 0.5])
WEIGHTS = RANDOM.uniform(0.2, 3, 400)
NUMBER_LOSSES = ["squared_error", "absolute_error", "huber", "quantile"]
CASES = [
    *((GradientBoostingRegressor(loss=loss), Y) for loss in NUMBER_LOSSES),
    (GradientBoostingClassifier(), Y > 0),
    (GradientBoostingClassifier(loss="exponential"), Y > 0),
    (GradientBoostingClassifier(), LABELS),
]
every_loss = pytest.mark.parametrize(
    ("estimator", "y"), CASES, ids=[*NUMBER_LOSSES, "binary", "exponential", "multiclass"]
)


def with_settings(estimator, **settings):
    return clone(estimator).set_params(**{"n_estimators": 10} | settings)


def test_the_worked_boosting_tree():
    x = np.arange(1, 11)[:, None]
    y = np.array([5.56, 5.70, 5.91, 6.40, 6.80, 7.05, 8.90, 8.70, 9.00, 9.05])
    fitted = GradientBoostingRegressor(n_estimators=6, learning_rate=1, max_depth=1, init="zero")
    forest = fitted.fit(x, y).model_.forest
    assert forest.threshold[::3].tolist() == [6.5, 3.5, 6.5, 4.5, 6.5, 2.5]
    worked = [
        (forest.value[1::3, 0], [6.2367, -0.5133, 0.1467, -0.1608, 0.0715, -0.1506]),
        (forest.value[2::3, 0], [8.9125, 0.2200, -0.2200, 0.1072, -0.1072, 0.0377]),
        (10 * fitted.train_score_, [1.9300, 0.8007, 0.4780, 0.3056, 0.2289, 0.1722]),
        (fitted.predict(x), [5.63, 5.63, 5.8183, 6.5516, 6.8197, 6.8197, *[8.9502] * 4]),
    ]
    for found, expected in worked:
        np.testing.assert_allclose(found, expected, atol=5.1e-5)
    assert fitted.init_ == "zero"


def test_subsamples_have_one_size_and_favour_no_row():
    subsampler, counts = Subsampler(10, 0.35, seed=5), np.zeros(10)
    for index in range(4000):
        has_row, rows, left_out = subsampler.draw(index)
        assert rows.tolist() == np.flatnonzero(has_row).tolist()
        assert left_out.tolist() == np.flatnonzero(~has_row).tolist()
        counts += has_row
    assert counts.sum() == 3 * 4000
    np.testing.assert_allclose(counts / 4000, 0.3, atol=0.025)


def test_subsampled_boosting_against_a_plain_loop():
    settings = {"max_depth": 2, "min_samples_leaf": 20}
    fitted = GradientBoostingClassifier(n_estimators=5, subsample=0.6, random_state=7, **settings)
    fitted.fit(X, LABELS, WEIGHTS)
    one_hot, subsampler = np.eye(3)[LABELS], Subsampler(400, 0.6, 7)
    margins = np.tile(np.log(WEIGHTS @ one_hot), (400, 1))

    def shares():
        return np.exp(margins) / np.exp(margins).sum(axis=1, keepdims=True)

    def score(rows):
        return np.average(-np.log(shares()[rows, LABELS[rows]]), weights=WEIGHTS[rows])

    before = score(subsampler.draw(0).left_out)
    for index in range(5):
        (has_row, rows, left_out), p = subsampler.draw(index), shares()
        for k in range(3):
            residuals, weights = one_hot[:, k] - p[:, k], WEIGHTS * has_row
            leaf = DecisionTreeRegressor(**settings).fit(X, residuals, weights).apply(X)
            slope = np.bincount(leaf, weights * residuals)[leaf]
            curvature = np.bincount(leaf, weights * p[:, k] * (1 - p[:, k]))[leaf]
            margins[:, k] += 0.1 * 2 / 3 * slope / curvature
        assert fitted.train_score_[index] == pytest.approx(score(rows))
        assert fitted.oob_scores_[index] == pytest.approx(score(left_out))
        assert fitted.oob_improvement_[index] == pytest.approx(before - score(left_out))
        before = score(left_out)
    assert fitted.oob_score_ == fitted.oob_scores_[-1]
    np.testing.assert_allclose(fitted.predict_proba(X), shares(), rtol=1e-9)
    assert not hasattr(fitted.set_params(subsample=1.0).fit(X, LABELS), "oob_scores_")


def test_a_quantile_leaf_ignores_the_rows_left_out():
    stump = {"n_estimators": 1, "max_depth": 1, "init": "zero", "learning_rate": 1.0}
    fitted = GradientBoostingRegressor(loss="quantile", alpha=0.25, subsample=0.5, **stump)
    rows = Subsampler(400, 0.5, 0).draw(0).rows
    predictions = fitted.fit(X, Y).predict(X[rows])
    for value in np.unique(predictions):
        assert value == np.quantile(Y[rows][predictions == value], 0.25, method="inverted_cdf")


@every_loss
def test_a_warm_start_equals_one_fit(estimator, y):
    whole = with_settings(estimator, subsample=0.7, max_features=2).fit(X, y, WEIGHTS)
    halves = with_settings(whole, n_estimators=5, warm_start=True).fit(X, y, WEIGHTS)
    assert len(halves.estimators_) == 5
    for _ in range(2):  # The second adds nothing.
        halves.set_params(n_estimators=10).fit(X, y, WEIGHTS)
        np.testing.assert_equal(tuple(halves.model_.forest), tuple(whole.model_.forest))
        for name in "train_score_", "oob_scores_", "oob_improvement_":
            np.testing.assert_array_equal(getattr(halves, name), getattr(whole, name))
    np.testing.assert_array_equal(halves[7][0].tree_.impurity, whole[7][0].tree_.impurity)
    with pytest.raises(ValueError, match="at least the 10 rounds"):
        halves.set_params(n_estimators=9).fit(X, y)


def test_a_warm_start_keeps_the_levels_the_classes_and_the_earlier_rate():
    frame, y = pd.DataFrame({"c": list("abc") * 20}), np.array(list("xyz") * 20)
    fitted = GradientBoostingClassifier(n_estimators=3, warm_start=True).fit(frame, y)
    before, rest = fitted.decision_function(frame), y != "x"
    fitted.set_params(n_estimators=6, learning_rate=0.05, subsample=0.9).fit(frame[rest], y[rest])
    np.testing.assert_array_equal(list(fitted.staged_decision_function(frame))[2], before)
    assert fitted.predict(frame[rest]).tolist() == y[rest].tolist()
    assert np.isnan(fitted.oob_scores_).tolist() == [True] * 3 + [False] * 3
    with pytest.raises(ValueError, match="labels that training did not"):
        fitted.fit(frame, np.where(rest, y, "new"))


def test_the_monitor_sees_each_round_and_can_stop():
    seen = []

    def monitor(index, so_far, finished):
        seen.append(so_far.predict(X))
        assert so_far.train_score_[index] == finished["scores"]["training"]["loss"]
        return index == 3

    fitted = GradientBoostingRegressor().fit(X, Y, monitor=monitor)
    assert fitted.n_estimators_ == len(fitted.train_score_) == 4
    np.testing.assert_array_equal(seen, list(fitted.staged_predict(X)))


@pytest.mark.parametrize("warm_start", [False, True])
def test_an_interrupted_fit_keeps_the_earlier_model(warm_start):
    def interrupt(*_):
        raise KeyboardInterrupt

    fitted = GradientBoostingRegressor(n_estimators=2, warm_start=warm_start).fit(X, Y)
    model = fitted.model_
    with pytest.raises(KeyboardInterrupt):
        fitted.set_params(n_estimators=5).fit(X, -Y, monitor=interrupt)
    assert fitted.model_ is model
    assert len(fitted.train_score_) == 2


@pytest.mark.parametrize(
    ("verbose", "numbers"), [(0, []), (1, [*range(1, 11), 20]), (2, list(range(1, 26)))]
)
def test_verbose(verbose, numbers, capsys):
    GradientBoostingRegressor(n_estimators=25, subsample=0.5, verbose=verbose).fit(X, Y)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == [f"[{number}]" for number in numbers]
    assert all("training-loss" in line and "out_of_bag-improvement" in line for line in lines)


@every_loss
def test_a_raw_frame_is_learnt_saved_and_pickled(estimator, y, tmp_path):
    town = np.where(X[:, 2] > 0.5, "Oslo", np.where(X[:, 2] > -0.5, "Rome", None))
    frame = pd.DataFrame({"town": town, "size": np.where(X[:, 0] < -1, np.nan, X[:, 0])})
    fitted = with_settings(estimator, subsample=0.8, n_iter_no_change=9).fit(frame, y)
    assert min(fitted.importance().values()) > 0
    fitted.save(tmp_path / "model.bosky")
    for copy in bosky.load(tmp_path / "model.bosky"), pickle.loads(pickle.dumps(fitted)):
        np.testing.assert_array_equal(copy.predict(frame), fitted.predict(frame))
    forest = fitted.model_.forest.tree(0)
    is_leaf = forest.left == 0
    mean = np.average(forest.value[is_leaf, 0], weights=forest.cover[is_leaf])
    assert forest.value[0, 0] == pytest.approx(mean)


@every_loss
def test_forms_of_the_same_rows(estimator, y):
    def margins(table, y, weights=None):
        fitted = with_settings(estimator, subsample=0.8).fit(table, y, weights)
        return fitted.model_.predict_margin(dense)

    dense, is_kept = X * (X > -0.3), WEIGHTS > 1
    kept = margins(dense[is_kept], y[is_kept])
    np.testing.assert_array_equal(margins(dense, y, is_kept * 1.0), kept)
    np.testing.assert_allclose(margins(sparse.csr_array(dense[is_kept]), y[is_kept]), kept)
    for scale in 2.0**-600, 2.0**900:
        np.testing.assert_allclose(margins(dense, y, scale * WEIGHTS), margins(dense, y, WEIGHTS))


def test_a_whole_weight_repeats_its_row():
    counts, fitted = WEIGHTS.astype(int), GradientBoostingClassifier(n_estimators=5, max_depth=2)
    repeated = fitted.fit(X.repeat(counts, axis=0), LABELS.repeat(counts)).predict_proba(X)
    np.testing.assert_allclose(fitted.fit(X, LABELS, counts).predict_proba(X), repeated)


@pytest.mark.parametrize("loss", NUMBER_LOSSES)
@pytest.mark.parametrize(("scale", "offset"), [(1e-10, 0), (1e20, 0), (1e200, 0), (1, 1e9)])
def test_the_scale_and_offset_of_the_target(loss, scale, offset):
    fitted = GradientBoostingRegressor(loss=loss, n_estimators=5, min_samples_leaf=20)
    expected = fitted.fit(X, Y, WEIGHTS).predict(X)
    moved = fitted.fit(X, Y * scale + offset, WEIGHTS).predict(X)
    np.testing.assert_allclose((moved - offset) / scale, expected, atol=1e-5)


@pytest.mark.parametrize("loss", ["log_loss", "exponential"])
@pytest.mark.parametrize("y", [X[:, 0] > 0, np.full(400, "only")], ids=["separable", "one class"])
def test_easy_labels_stay_finite(loss, y):
    fitted = GradientBoostingClassifier(loss=loss, learning_rate=50, n_estimators=30).fit(X, y)
    assert fitted.predict(X).tolist() == y.tolist()
    np.testing.assert_allclose(fitted.predict_proba(X).max(axis=1), 1)


def test_one_row_with_a_subsample():
    fitted = GradientBoostingRegressor(n_estimators=2, subsample=0.5).fit([[1]], [4])
    assert fitted.predict([[0]]) == 4
    assert np.isnan(fitted.oob_score_)


@pytest.mark.parametrize("stopping", [{}, {"n_iter_no_change": 500}])
@pytest.mark.parametrize("case", [0, 2, 5])
def test_divergence_is_an_error(case, stopping):
    estimator, y = CASES[case]
    with pytest.raises(ValueError, match="diverged: lower learning_rate"):
        with_settings(estimator, learning_rate=1e30, n_estimators=50, **stopping).fit(X, y)


def test_the_seed_decides_every_draw():
    def predictions(**settings):
        fitted = GradientBoostingRegressor(n_estimators=3, **settings).fit(X, Y)
        return fitted.predict(X).tolist()

    for drawn in {"subsample": 0.5}, {"max_features": 1}, {"n_iter_no_change": 5}:
        assert predictions(**drawn) == predictions(**drawn, random_state=0)
        assert predictions(**drawn) != predictions(**drawn, random_state=2**63 - 1)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("loss", "log_loss", ValueError),
        ("learning_rate", -1, ValueError),
        ("n_estimators", 0, ValueError),
        ("subsample", 0, ValueError),
        ("criterion", "poisson", ValueError),
        ("init", "mean", ValueError),
        ("init", DummyRegressor(), ValueError),
        ("alpha", 1, ValueError),
        ("verbose", -1, ValueError),
        ("warm_start", "yes", TypeError),
        ("validation_fraction", 1, ValueError),
        ("n_iter_no_change", 0, ValueError),
        ("tol", -1, ValueError),
        ("ccp_alpha", "cv", TypeError),
        ("max_depth", 0, ValueError),
    ],
)
def test_a_bad_parameter_is_named(name, value, error):
    with pytest.raises(error, match=name):
        GradientBoostingRegressor(**{name: value}).fit(X, Y)


def test_refusals_that_depend_on_the_call():
    with pytest.raises(ValueError, match="two classes, but y has 3"):
        GradientBoostingClassifier(loss="exponential").fit(X, LABELS)
    with pytest.raises(ValueError, match="validation_fraction cannot hold out 1 of 6"):
        GradientBoostingClassifier(n_iter_no_change=1).fit(X[:6], [0, 1] * 3)
    stopping = GradientBoostingClassifier(n_iter_no_change=1, validation_fraction=0.99)
    with pytest.raises(ValueError, match="leaves a class with no training row"):
        stopping.fit(X, np.arange(400) < 2)
    with pytest.raises(TypeError, match="monitor"):
        GradientBoostingRegressor().fit(X, Y, monitor=3)
    with pytest.raises(NotFittedError):
        next(GradientBoostingRegressor().staged_predict(X))
