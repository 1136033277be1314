import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit

import bosky
from bosky import DecisionTreeClassifier, DecisionTreeRegressor
from bosky.estimators.classical.tree_parameters import make_builder
from bosky.estimators.inputs import read_training
from bosky.growing.exact.columns import Columns
from bosky.growing.exact.pruning import prune_tree
from bosky.model.predictor import Predictor


def make_data(criterion, n_rows=150, n_outputs=1, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3)).astype(np.float32)
    y = np.exp((X[:, :n_outputs] > 0) + 0.5 * random.normal(size=(n_rows, n_outputs)))
    y = np.digitize(y, [1.2, 2.5]) if criterion in ("gini", "entropy") else y
    return X, y.squeeze(), random.uniform(0.5, 2, n_rows)


def make_tree(criterion, library=bosky, **options):
    kind = "Classifier" if criterion in ("gini", "entropy") else "Regressor"
    return getattr(library, f"DecisionTree{kind}")(criterion=criterion, **options)


def row_errors(fitted, X, y):
    predicted = fitted.predict(X)
    if fitted.criterion == "poisson":
        errors = xlogy(y, y / predicted) - y + predicted
    else:
        errors = (predicted - y) ** 2 if fitted.criterion == "squared_error" else predicted != y
    return errors.reshape(len(y), -1).mean(axis=1)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_the_path_matches_scikit_learn(criterion):
    data = make_data(criterion, 400)
    ours, theirs = (
        make_tree(criterion, library, min_samples_leaf=5).cost_complexity_pruning_path(*data)
        for library in (bosky, sklearn.tree)
    )
    assert len(ours.ccp_alphas) > 15
    # scikit-learn may split a pure node whose impurity is rounding.
    is_real = np.append(True, theirs.ccp_alphas[1:] > 1e-15)
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas[is_real], atol=1e-12)
    np.testing.assert_allclose(ours.impurities, theirs.impurities[is_real], atol=1e-12)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40), st.floats(1e-4, 0.3))
def test_the_pruned_tree_has_the_least_cost(y, alpha):
    X = np.arange(len(y))[:, None]
    full = DecisionTreeRegressor().fit(X, y).tree_

    def least_cost(node):
        as_leaf = full.impurity[node] * full.n_node_samples[node] / len(y) + alpha
        left, right = full.children_left[node], full.children_right[node]
        return as_leaf if left < 0 else min(as_leaf, least_cost(left) + least_cost(right))

    pruned = DecisionTreeRegressor(ccp_alpha=alpha).fit(X, y)
    cost = row_errors(pruned, X, np.array(y)).mean() + alpha * pruned.get_n_leaves()
    assert cost == pytest.approx(least_cost(0))


@pytest.mark.parametrize(
    ("criterion", "n_outputs", "cv"),
    [
        ("gini", 1, KFold(3)),
        ("entropy", 2, KFold(3)),
        ("squared_error", 2, KFold(3)),
        ("poisson", 1, ShuffleSplit(1, test_size=0.4, random_state=0)),
    ],
)
def test_cross_validation_equals_a_fit_for_each_fold_and_alpha(criterion, n_outputs, cv):
    X, y, weights = make_data(criterion, n_outputs=n_outputs)
    weights[::10] = 0
    plain = make_tree(criterion, min_samples_leaf=6)
    fitted = clone(plain).set_params(ccp_alpha="cv", cv=cv).fit(X, y, weights)
    table, alphas = fitted.pruning_table_, fitted.pruning_table_["alpha"]
    means, standard_errors = [], []
    for alpha in [*np.sqrt(alphas[:-1] * alphas[1:]), 1e9]:
        errors, shares = [], []
        for train, test in cv.split(X):
            fold = clone(plain).set_params(ccp_alpha=alpha).fit(X[train], y[train], weights[train])
            errors += list(row_errors(fold, X[test], y[test]))
            shares += list(weights[test])
        shares = np.array(shares) / sum(shares)
        means.append(shares @ errors)
        standard_errors.append(np.sqrt(shares @ (errors - means[-1]) ** 2 * (shares @ shares)))
    np.testing.assert_allclose(table["validation_error"], means)
    np.testing.assert_allclose(table["standard_error"], standard_errors)

    best = np.flatnonzero(np.isclose(means, min(means), rtol=1e-12))[-1]
    assert (fitted.ccp_alpha_, fitted.get_n_leaves()) == (alphas[best], table["n_leaves"][best])
    simplest = np.flatnonzero(np.array(means) <= means[best] + standard_errors[best])[-1]
    assert fitted.set_params(ccp_alpha="cv-1se").fit(X, y, weights).ccp_alpha_ == alphas[simplest]


@pytest.mark.parametrize(
    ("criterion", "n_outputs", "options"),
    [("gini", 1, {"class_weight": {0: 3}}), ("gini", 2, {}), ("squared_error", 2, {})],
)
def test_a_validation_set_scores_every_subtree(criterion, n_outputs, options):
    X, y, _ = make_data(criterion, 60, n_outputs)
    X_new, y_new, weights = make_data(criterion, 80, n_outputs, seed=1)
    fitted = make_tree(criterion, **options)
    fitted.fit(X, y, eval_set=(X_new, y_new), sample_weight_eval_set=[weights])
    weights = weights * np.where(y_new == 0, 3, 1) if options else weights
    table = pd.DataFrame(fitted.pruning_table_)
    for row in table.itertuples():
        subtree = make_tree(criterion, ccp_alpha=row.alpha, **options).fit(X, y)
        assert subtree.get_n_leaves() == row.n_leaves
        error = np.average(row_errors(subtree, X_new, y_new), weights=weights)
        assert row.validation_error == pytest.approx(error)
    best = table[table.validation_error <= table.validation_error.min() + 1e-12]
    assert fitted.get_n_leaves() == best.n_leaves.min() < table.n_leaves.max()


def test_cross_validation_finds_the_true_rules_in_a_raw_frame():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"city": random.choice([*"abcd", None], 1000), "noise": random.random(1000)})
    y = X.city.isin(["a", "c"]) ^ (random.random(1000) < 0.1)
    fitted = DecisionTreeClassifier(ccp_alpha="cv-1se").fit(X, y)
    conditions = [line.split(":")[0] for line in fitted.to_text().splitlines()]
    assert conditions == ["city in {'a', 'c'}", "city not in {'a', 'c'} or missing"]
    assert DecisionTreeClassifier(ccp_alpha=fitted.ccp_alpha_).fit(X, y).get_n_leaves() == 2


def test_groups_keep_copies_of_a_row_in_one_fold():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 5)
    X, y = random.random((60, 2))[groups], random.random(60)[groups]
    assert DecisionTreeRegressor(ccp_alpha="cv").fit(X, y).get_n_leaves() > 50
    fitted = DecisionTreeRegressor(ccp_alpha="cv-1se", cv=GroupKFold()).fit(X, y, groups=groups)
    assert fitted.get_n_leaves() < 5


@pytest.mark.parametrize("y", [[1], [1, 1], [0, 1], [0, 0, 1]])
@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_fewer_rows_than_folds(criterion, y):
    fitted = make_tree(criterion, ccp_alpha="cv").fit(np.arange(len(y))[:, None], y)
    assert fitted.pruning_table_["n_leaves"].tolist() == [2, 1][-len(set(y)) :]
    assert np.isfinite(fitted.pruning_table_["validation_error"]).all()


def test_a_fold_may_grow_a_larger_tree_than_all_the_rows():
    random, n_larger = np.random.default_rng(0), 0
    for _ in range(20):
        X, y = random.normal(size=(60, 3)), random.integers(2, size=60)
        folds = [(np.arange(1, 60, 30), np.arange(60)), (np.arange(3, 60), np.arange(3))]
        whole, fold = (DecisionTreeClassifier().fit(X[first:], y[first:]) for first in (0, 3))
        n_larger += fold.get_n_leaves() > whole.get_n_leaves()
        pruned = DecisionTreeClassifier(ccp_alpha="cv", cv=folds).fit(X, y)
        assert pruned.get_n_leaves() <= whole.get_n_leaves()
    assert n_larger


def test_a_split_without_gain_goes_at_any_alpha_above_zero():
    X, y = [[0], [0], [1], [1]], [0, 1, 0, 1]
    path = DecisionTreeClassifier().cost_complexity_pruning_path(X, y)
    found = [DecisionTreeClassifier(ccp_alpha=a).fit(X, y).get_n_leaves() for a in path.ccp_alphas]
    assert found == path.n_leaves.tolist() == [2, 1]


def test_pruning_keeps_category_sets_and_the_leaves_of_rows():
    random = np.random.default_rng(0)
    X, y, weights = random.integers(90, size=(300, 2)), random.random(300), np.arange(300) % 3
    training = read_training(X, y, None, has_classes=False, categorical_features=[0, 1])
    table = training.sample.table
    grown = make_builder(DecisionTreeRegressor(), training, Columns(table)).grow(
        weights, 0, finds_leaves=True
    )
    pruned = prune_tree(grown, 3e-4)
    assert 9 < len(pruned.n_rows) < len(grown.n_rows) / 2
    leaves, _ = Predictor(pruned.forest, table.schema).find_leaves(table, 1)
    np.testing.assert_array_equal(pruned.leaf_of_row, np.where(weights, leaves[:, 0], -1))


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"ccp_alpha": 0.1}, {"eval_set": ([[0]], [0])}, "already 0.1"),
        ({"ccp_alpha": "cv", "cv": 3}, {"eval_set": ([[0]], [0])}, "takes the place of cv"),
        ({}, {"eval_set": [([[0]], [0])] * 2}, "one eval_set, not 2"),
        ({}, {"eval_set": ([[0]], [[0, 1]])}, "shape"),
        ({}, {"sample_weight_eval_set": [[1]]}, "sample_weight_eval_set"),
        ({"criterion": "poisson"}, {"eval_set": ([[0]], [-1])}, "negative"),
        ({"ccp_alpha": "cv"}, {"groups": [0, 1]}, "groups needs a splitter"),
    ],
)
def test_arguments_that_cannot_take_effect_are_refused(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor(**options).fit([[0], [1]], [0, 1], **arguments)


def test_folds_without_pruning_get_a_warning():
    with pytest.warns(UserWarning, match="cv and groups have no effect"):
        DecisionTreeRegressor(cv=5).fit([[0], [1]], [0, 1])


def test_a_fold_with_no_counts_has_a_finite_deviance():
    fitted = DecisionTreeRegressor(criterion="poisson", ccp_alpha="cv").fit([[0], [1]], [0, 1])
    assert np.isfinite(fitted.pruning_table_["standard_error"]).all()
