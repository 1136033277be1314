import _thread
import inspect
import pickle
import signal
import threading

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from bagging_tables import answer, make_frame, make_numbers, saved_bytes, target_for
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier
from sklearn.metrics import f1_score, log_loss, mean_absolute_error, r2_score
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import parametrize_with_checks

import bosky
from bosky import (
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from bosky.growing.exact.builder import TreeBuilder
from tests.runtime.threads import helper_threads

FORESTS = [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor]
KINDS = [*FORESTS, BaggingClassifier, BaggingRegressor]
X, y = make_numbers()
labels = target_for(RandomForestClassifier(), y)

each_kind = pytest.mark.parametrize("kind", KINDS)


def count_rows(rows):
    return np.bincount(rows, minlength=len(X))


def expected_failures(estimator):
    if not estimator.bootstrap:
        return {}
    reason = "A bag has one draw for each row, so repeating rows gives other and larger bags."
    return {f"check_sample_weight_equivalence_on_{f}_data": reason for f in ("dense", "sparse")}


@parametrize_with_checks(
    [kind(n_estimators=5) for kind in KINDS], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_kind
@pytest.mark.oracle("scikit-learn>=1.8")
def test_the_parameters_are_scikit_learns(kind):
    def describe(kind):
        parameters = inspect.signature(kind).parameters.values()
        ours = "voting", "categorical_features"
        return [(p.name, p.kind, p.default) for p in parameters if p.name not in ours]

    assert describe(kind) == describe(getattr(sklearn.ensemble, kind.__name__))


@each_kind
def test_as_accurate_as_scikit_learn(kind):
    ours = kind(n_estimators=40)
    theirs = getattr(sklearn.ensemble, kind.__name__)(n_estimators=40, random_state=0)
    (X, y), (X_test, y_test) = make_numbers(600), make_numbers(2000, seed=1)
    y, y_test = target_for(ours, y), target_for(ours, y_test)
    scores = [model.fit(X, y).score(X_test, y_test) for model in (ours, theirs)]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


@pytest.mark.parametrize(
    "limits",
    [{"min_samples_leaf": 8}, {"max_leaf_nodes": 6}, {"min_samples_leaf": 8, "ccp_alpha": 0.05}],
)
def test_the_mean_of_scikit_learns_trees_on_the_same_bags(limits):
    forest = RandomForestRegressor(6, **limits).fit(X, y)
    tree = sklearn.tree.DecisionTreeRegressor(random_state=0, **limits)
    trees = [clone(tree).fit(X, y, count_rows(rows)) for rows in forest.estimators_samples_]
    assert forest.predict(X) == pytest.approx(np.mean([t.predict(X) for t in trees], axis=0))
    importances = np.mean([tree.feature_importances_ for tree in trees], axis=0)
    assert forest.feature_importances_ == pytest.approx(importances)


@each_kind
def test_each_member_is_the_tree_that_its_parameters_and_bag_give(kind):
    fitted = kind(n_estimators=3)
    target = target_for(fitted, y)
    fitted.fit(X, target)
    for tree, rows in zip(fitted.estimators_, fitted.estimators_samples_, strict=True):
        again = clone(tree).fit(X, target, count_rows(rows))
        np.testing.assert_array_equal(answer(again, X), answer(tree, X))
    mean = np.mean([answer(tree, X) for tree in fitted.estimators_], axis=0)
    assert answer(fitted, X) == pytest.approx(mean)
    assert len({tree.random_state for tree in fitted.estimators_}) == len(fitted) == 3


@each_kind
def test_a_raw_frame_is_learnt_saved_and_pickled(kind, tmp_path):
    (frame, y), (new, y_new) = make_frame(), make_frame(seed=5)
    fitted = kind(n_estimators=20)
    fitted.fit(frame, target_for(fitted, y)).save(tmp_path / "model.bosky")
    assert fitted.score(new, target_for(fitted, y_new)) > 0.6
    assert set(fitted.feature_names_in_[np.argsort(fitted.feature_importances_)[-2:]]) == {
        "x0",
        "town",
    }
    reordered = new[new.columns[::-1]]
    for copy in bosky.load(tmp_path / "model.bosky"), pickle.loads(pickle.dumps(fitted)):
        np.testing.assert_array_equal(copy.predict(reordered), fitted.predict(new))


def test_sparse_and_dense_agree():
    dense = np.where(X > 0.3, X, 0)
    one, other = (
        RandomForestRegressor(4, max_depth=4).fit(A, y) for A in (dense, csr_array(dense))
    )
    assert one.predict(dense) == pytest.approx(other.predict(csr_array(dense)))


@pytest.mark.parametrize("n_trees", [9, 100])
def test_a_unanimous_forest_gives_no_probability_above_one(n_trees):
    is_high = X[:, 0] > 0
    shares = RandomForestClassifier(n_trees).fit(X[:, :1], is_high).predict_proba(X[:, :1])
    assert 1 - 1e-12 < shares.max() <= 1
    assert log_loss(is_high, shares) < 0.05


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_hard_votes_are_counted_and_saved(kind, tmp_path):
    soft, hard = (kind(6, max_depth=2, voting=way).fit(X, labels) for way in ("soft", "hard"))
    votes = sum(tree.predict(X)[:, None] == soft.classes_ for tree in soft.estimators_)
    assert (votes == 3).all(axis=1, where=votes > 0).any(), "The rows must include a tie."
    hard.save(tmp_path / "model.bosky")
    for voter in hard, bosky.load(tmp_path / "model.bosky"):
        assert voter.predict_proba(X) == pytest.approx(votes / 6)
        np.testing.assert_array_equal(voter.predict(X), soft.classes_[votes.argmax(axis=1)])
    assert (hard.predict(X) != soft.predict(X)).any()


@each_kind
@pytest.mark.parametrize("is_weighted", [False, True])
def test_out_of_bag_predictions_by_brute_force(kind, is_weighted):
    fitted = kind(n_estimators=30, bootstrap=True, oob_score=True)
    target, weights = target_for(fitted, y), np.resize([1.0, 0, 1.2] if is_weighted else 1, len(y))
    fitted.fit(X, target, weights)
    answers = np.array([answer(tree, X) for tree in fitted.estimators_])
    is_out = np.array([count_rows(rows) == 0 for rows in fitted.estimators_samples_])
    assert is_out[:, weights == 0].all()
    expected = np.array([answers[is_out[:, row], row].mean(axis=0) for row in range(len(X))])
    if is_classifier(fitted):
        assert fitted.oob_decision_function_ == pytest.approx(expected)
        score = np.mean(fitted.classes_[expected.argmax(axis=1)] == target, where=weights > 0)
    else:
        assert fitted.oob_prediction_ == pytest.approx(expected)
        score = r2_score(y[weights > 0], expected[weights > 0])
    assert fitted.oob_score_ == pytest.approx(score)


def test_rows_that_are_in_every_bag_are_not_scored():
    with pytest.warns(UserWarning, match="rows are in every bag"):
        forest = RandomForestRegressor(2, oob_score=mean_absolute_error).fit(X, y)
    is_in_both = np.all([count_rows(rows) > 0 for rows in forest.estimators_samples_], axis=0)
    np.testing.assert_array_equal(np.isnan(forest.oob_prediction_), is_in_both)
    assert forest.oob_score_ == pytest.approx(np.nanmean(abs(forest.oob_prediction_ - y)))
    with pytest.warns(UserWarning, match="rows are in every bag"):
        assert np.isnan(forest.fit(X[:1], y[:1]).oob_score_)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_prediction_")


def test_a_scoring_function_gets_the_positions_of_labels():
    forest = RandomForestClassifier(30, oob_score=f1_score).fit(X, np.where(y > 0, "yes", "no"))
    assert forest.oob_score_ == f1_score(y > 0, forest.oob_decision_function_[:, 1] > 0.5)


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_several_outputs_of_classes(voting):
    targets = np.column_stack([np.digitize(y, [-1, 1]), 5 * (X[:, 3] > 0)])
    forest = RandomForestClassifier(30, max_depth=5, oob_score=True, voting=voting).fit(X, targets)
    assert (forest.n_outputs_, list(forest.n_classes_)) == (2, [3, 2])
    assert (forest.predict(X) == targets).mean() > 0.9
    for output, shares in enumerate(forest.predict_proba(X)):
        each = [tree.predict_proba(X)[output] for tree in forest.estimators_]
        assert shares == pytest.approx(np.mean(each, axis=0))
        assert np.isin(each, [0, 1]).all() == (voting == "hard")
    assert forest.oob_decision_function_.sum(axis=1) == pytest.approx(np.ones((len(X), 2)))
    best = forest.oob_decision_function_.argmax(axis=1) * [1, 5]
    assert forest.oob_score_ == (best == targets).all(axis=1).mean()


def test_several_outputs_of_numbers():
    limits = {"n_estimators": 30, "min_samples_leaf": 8, "oob_score": True}
    one = RandomForestRegressor(**limits).fit(X, y)
    both = RandomForestRegressor(**limits).fit(X, np.outer(y, [1, -2]))
    assert both.predict(X) == pytest.approx(np.outer(one.predict(X), [1, -2]))
    assert both.oob_prediction_ == pytest.approx(np.outer(one.oob_prediction_, [1, -2]))


@pytest.mark.parametrize(("max_samples", "n_drawn"), [(None, 200), (7, 7), (0.259, 51), (1.5, 300)])
def test_max_samples_ignores_the_scale_of_the_weights(max_samples, n_drawn):
    forest = RandomForestRegressor(2, max_samples=max_samples).fit(X, y, np.full(len(X), 1e-8))
    assert [len(rows) for rows in forest.estimators_samples_] == [n_drawn] * 2
    assert forest.model_.forest.cover[0] == n_drawn


@each_kind
def test_a_row_of_weight_zero_is_absent(kind, tmp_path):
    frame, y = make_frame()
    weights, model = np.resize([1.0, 0, 3, 2], len(y)), kind(n_estimators=3)
    y, kept = target_for(model, y), weights > 0
    without = saved_bytes(model.fit(frame[kept], y[kept], weights[kept]), tmp_path)
    assert saved_bytes(model.fit(frame, y, weights), tmp_path) == without


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("class_weight", ["balanced", {"low": 4.0, "mid": 1.0, "top": 0.5}])
def test_class_weights_are_sample_weights(class_weight, bootstrap):
    forest = RandomForestClassifier(3, max_depth=2, bootstrap=bootstrap)
    weights = compute_sample_weight(class_weight, labels)
    expected = forest.fit(X, labels, weights).predict_proba(X)
    forest.set_params(class_weight=class_weight).fit(X, labels)
    assert forest.predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_balanced_subsample_balances_each_bag(bootstrap):
    forest = RandomForestClassifier(4, class_weight="balanced_subsample", bootstrap=bootstrap)
    trees = forest.fit(X, np.digitize(y, [1, 3])).model_.forest
    assert trees.value[trees.first_node[:-1]] == pytest.approx(np.full((4, 3), 1 / 3))
    assert trees.cover[trees.first_node[:-1]] == pytest.approx([len(X)] * 4)


def test_a_class_that_a_bag_lacks_keeps_its_column():
    target = np.append(y[1:] > 0, 2)
    forest = RandomForestClassifier(20, class_weight="balanced_subsample").fit(X, target)
    has_it = [len(X) - 1 in rows for rows in forest.estimators_samples_]
    assert 0 < forest.predict_proba(X[-1:])[0, 2] == pytest.approx(np.mean(has_it))


@each_kind
@pytest.mark.parametrize("make_seed", [int, np.random.RandomState])
def test_five_and_five_trees_are_ten(kind, make_seed, tmp_path):
    frame, y = make_frame()
    whole = kind(n_estimators=10, random_state=make_seed(4))
    parts = kind(n_estimators=5, random_state=make_seed(4), warm_start=True)
    y = target_for(whole, y)
    assert len(parts.fit(frame, y).estimators_) == 5
    parts.set_params(n_estimators=10).fit(frame, y)
    assert saved_bytes(parts, tmp_path) == saved_bytes(whole.fit(frame, y), tmp_path)
    np.testing.assert_array_equal(parts.estimators_samples_, whole.estimators_samples_)
    assert len(parts.estimators_) == 10


def test_a_warm_start_scores_all_its_trees_out_of_bag():
    parts = RandomForestRegressor(10, warm_start=True).fit(X, y)
    parts.set_params(n_estimators=30, oob_score=True).fit(X, y)
    assert parts.oob_score_ == RandomForestRegressor(30, oob_score=True).fit(X, y).oob_score_


def test_a_warm_start_on_other_rows_keeps_the_old_trees_and_levels():
    (frame, y), (other, y_other) = make_frame(), make_frame(150, seed=3)
    other["town"] = other["town"].replace("t0", "new")
    forest = RandomForestRegressor(2, warm_start=True).fit(frame, y)
    before = forest.apply(frame)
    forest.set_params(n_estimators=3, max_depth=2).fit(other, y_other)
    np.testing.assert_array_equal(forest.apply(frame)[:, :2], before)
    assert [tree.max_depth for tree in forest.estimators_] == [None, None, 2]
    assert [len(rows) for rows in forest.estimators_samples_] == [300, 300, 150]
    last, rows = forest.estimators_[2], forest.estimators_samples_[2]
    assert last.predict(other.iloc[rows]).mean() == pytest.approx(y_other[rows].mean())


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({"n_estimators": 2}, (X, labels), "n_estimators=2 is below the 3"),
        ({"voting": "hard"}, (X, labels), "voting"),
        ({}, (X, y > 0), "classes"),
        ({}, (X[:, :2], labels), "features"),
        ({"oob_score": True}, (X[:99], labels[:99]), "same rows"),
    ],
)
def test_a_warm_start_that_does_not_fit_the_old_model(changes, arguments, message):
    forest = RandomForestClassifier(3, warm_start=True).fit(X, labels)
    model = forest.model_
    with pytest.raises(ValueError, match=message):
        forest.set_params(**{"n_estimators": 4} | changes).fit(*arguments)
    assert forest.model_ is model
    assert len(forest.estimators_samples_) == 3


def test_a_warm_start_without_new_trees_warns():
    forest = RandomForestRegressor(3, warm_start=True).fit(X, y)
    before = forest.predict(X)
    with pytest.warns(UserWarning, match="n_estimators"):
        np.testing.assert_array_equal(forest.fit(X, -y).predict(X), before)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(25, max_depth=5, class_weight="balanced_subsample", oob_score=True),
        ExtraTreesRegressor(25, max_depth=6, bootstrap=True, oob_score=True, ccp_alpha=0.001),
        BaggingRegressor(
            bosky.DecisionTreeRegressor(max_depth=5), 25, max_features=0.6, oob_score=True
        ),
    ],
)
def test_the_same_bytes_for_any_number_of_threads(model, tmp_path, monkeypatch):
    frame, y = make_frame(4200)
    results, threads, grow = set(), set(), TreeBuilder.grow

    def grow_and_tell(*arguments):
        threads.add(threading.current_thread())
        return grow(*arguments)

    monkeypatch.setattr(TreeBuilder, "grow", grow_and_tell)
    for n_jobs in 1, 2, 7:
        model.set_params(n_jobs=n_jobs).fit(frame, target_for(model, y))
        results.add((saved_bytes(model, tmp_path), model.oob_score_))
    assert len(results) == 1
    assert len(threads) > 3


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_ctrl_c_keeps_the_old_model_and_joins_the_threads(n_jobs, monkeypatch):
    forest = RandomForestRegressor(2, n_jobs=n_jobs, warm_start=True)
    X, y = make_numbers(3000)
    model, before, first = forest.fit(X, y).model_, helper_threads(), threading.Lock()

    def grow_for_ever(_, weights, seed, on_pause):
        if first.acquire(blocking=False):
            _thread.interrupt_main()
        while True:
            on_pause()

    monkeypatch.setattr(TreeBuilder, "grow", grow_for_ever)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell may ignore it.
    try:
        with pytest.raises(KeyboardInterrupt):
            forest.set_params(n_estimators=1000).fit(X, y)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert (forest.model_, len(forest.estimators_)) == (model, 2)
    assert helper_threads() <= before


def test_apply_and_decision_path_follow_the_trees():
    forest = RandomForestRegressor(3, max_depth=4).fit(X, y)
    (paths, first_nodes), leaves = forest.decision_path(X), forest.apply(X)
    for i, tree in enumerate(forest.estimators_):
        np.testing.assert_array_equal(leaves[:, i], tree.apply(X))
        own = paths[:, first_nodes[i] : first_nodes[i + 1]]
        np.testing.assert_array_equal(own.toarray(), tree.decision_path(X).toarray())


def test_trees_without_a_split_have_no_importance():
    assert not RandomForestRegressor(2).fit(X, np.ones(len(X))).feature_importances_.any()
    rare = RandomForestRegressor(10).fit(X, np.arange(len(X)) == 0)
    assert {len(tree.model_.forest.left) > 1 for tree in rare.estimators_} == {False, True}
    assert rare.feature_importances_.sum() == pytest.approx(1)


def test_only_verbose_shows_progress(capsys):
    RandomForestRegressor(3).fit(X, y)
    assert capsys.readouterr() == ("", "")
    RandomForestRegressor(3, verbose=1).fit(X, y)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("parameters", "error"),
    [
        ({"n_estimators": 0}, ValueError),
        ({"n_estimators": 2.0}, TypeError),
        ({"max_samples": 0}, ValueError),
        ({"max_samples": 0.0}, ValueError),
        ({"max_samples": 1e300}, ValueError),
        ({"max_samples": 0.5, "bootstrap": False}, ValueError),
        ({"oob_score": True, "bootstrap": False}, ValueError),
        ({"oob_score": "r2"}, TypeError),
        ({"bootstrap": "no"}, TypeError),
        ({"warm_start": None}, TypeError),
        ({"voting": "majority"}, ValueError),
        ({"class_weight": "even"}, ValueError),
        ({"ccp_alpha": "cv"}, TypeError),
        ({"monotonic_cst": [1] * 6}, ValueError),
        ({"criterion": "poisson"}, ValueError),
        ({"max_features": "half"}, ValueError),
        ({"n_jobs": 0}, ValueError),
        ({"verbose": -1}, ValueError),
    ],
)
def test_a_bad_parameter_is_named(parameters, error):
    with pytest.raises(error, match=next(iter(parameters))):
        RandomForestClassifier(**parameters).fit(X, labels)


def test_poisson_refuses_negative_targets():
    with pytest.raises(ValueError, match="(?i)poisson"):
        RandomForestRegressor(criterion="poisson").fit(X, y)
