"""Each node of a fitted tree is checked against all the splits of its rows, so ties do no harm."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import xlogy

from bosky import DecisionTreeClassifier, DecisionTreeRegressor

CRITERIA = ["gini", "entropy", "squared_error", "poisson"]
KINDS = ["number", "few", "mostly zero", "category", "lopsided category", "constant"]


def make_column(random, kind, n_rows, missing):
    column = {
        "number": random.normal(size=n_rows),
        "few": random.integers(-1, 3, n_rows),
        "mostly zero": random.integers(-3, 4, n_rows) * (random.random(n_rows) < 0.3),
        "category": random.integers(5, size=n_rows),
        "lopsided category": random.integers(5, size=n_rows) * (random.random(n_rows) < 0.4),
        "constant": np.ones(n_rows),
    }[kind]
    return np.where(random.random(n_rows) < missing, np.nan, column)


@st.composite
def problems(draw, criterion, most_columns=4):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_outputs = int(random.integers(2, 36)), random.choice([1, 1, 2])
    kinds = random.choice(KINDS, random.integers(1, most_columns + 1))
    shares = random.choice([0, 0, 0.2, 0.7], len(kinds))
    X = np.column_stack([make_column(random, k, n_rows, s) for k, s in zip(kinds, shares)])
    y = random.integers(random.choice([2, 4]), size=(n_rows, n_outputs))
    options = {
        "criterion": criterion,
        "categorical_features": [i for i, kind in enumerate(kinds) if "category" in kind],
        "random_state": int(random.integers(100)),
    }
    if criterion in ("gini", "entropy"):
        estimator = DecisionTreeClassifier(**options)
    else:
        y = y * random.choice([1, 0.37]) + (np.arange(n_rows) == 0)[:, None]
        estimator = DecisionTreeRegressor(**options)
    choices = np.ones(n_rows), random.integers(1, 4, n_rows), random.uniform(0.1, 3, n_rows)
    return estimator, X, y, choices[random.integers(3)]


def loss_of(criterion, y, weights):
    """Weight times impurity."""
    if criterion in ("gini", "entropy"):
        shares = np.tensordot(weights, y[:, :, None] == np.arange(4), 1) / weights.sum()
        terms = shares * (1 - shares) if criterion == "gini" else -xlogy(shares, shares) / np.log(2)
        return weights.sum() * terms.sum() / y.shape[1]
    mean = weights @ y / weights.sum()
    terms = (y - mean) ** 2 if criterion == "squared_error" else xlogy(y, y) - xlogy(y, mean)
    return (weights @ terms).mean()


def all_left_sides(column, is_category):
    is_missing = np.isnan(column)
    values = np.unique(column[~is_missing])
    if is_category:
        sets = (s for n in range(len(values) + 1) for s in itertools.combinations(values, n))
        return [np.isin(column, levels) for levels in sets]
    sides = [column <= value for value in values]
    return sides + [side | is_missing for side in sides if is_missing.any()]


def least_loss(estimator, X, y, weights, columns):
    """The two sides' loss under the best split that is allowed, or inf."""
    criterion, best = estimator.criterion, np.inf
    for column in columns:
        for left in all_left_sides(X[:, column], column in estimator.categorical_features):
            sides = left, ~left
            if min(side.sum() for side in sides) < estimator.min_samples_leaf:
                continue
            if criterion == "poisson" and any((y.any(0) > y[side].any(0)).any() for side in sides):
                continue
            best = min(best, sum(loss_of(criterion, y[side], weights[side]) for side in sides))
    return best


def checked_nodes(estimator, X, y, weights):
    """Check each node's sums. Yield its rows, its column and its children's loss, if impure."""
    tree = estimator.tree_
    losses = tree.impurity * tree.weighted_n_node_samples
    for node, rows in enumerate(estimator.decision_path(X).toarray().T == 1):
        assert tree.n_node_samples[node] == rows.sum() >= min(estimator.min_samples_leaf, len(X))
        assert tree.weighted_n_node_samples[node] == pytest.approx(weights[rows].sum())
        loss = loss_of(estimator.criterion, y[rows], weights[rows])
        assert losses[node] == pytest.approx(loss, abs=1e-9)
        for output, values in enumerate(tree.value[node]):
            own = y[rows, output][:, None]
            if estimator.criterion in ("gini", "entropy"):
                own = own == np.unique(y[:, output])
            expected = np.average(own, 0, weights[rows])
            assert values[: len(expected)] == pytest.approx(expected, abs=1e-9)
        left = tree.children_left[node]
        if loss > 1e-9:
            after = np.inf if left < 0 else losses[left : left + 2].sum()
            yield (X[rows], y[rows], weights[rows]), tree.feature[node], after
        else:
            assert left < 0


def is_search_complete(estimator, y):
    """Ordering a category's levels finds the best set only if no set is forbidden."""
    is_limited = estimator.min_samples_leaf > 1 or (
        estimator.criterion == "poisson" and not y.all()
    )
    return not (estimator.categorical_features and is_limited)


@pytest.mark.parametrize("criterion", CRITERIA)
@given(data=st.data(), min_rows=st.sampled_from([1, 1, 3]))
def test_every_split_is_the_best(criterion, data, min_rows):
    estimator, X, y, weights = data.draw(problems(criterion))
    estimator.set_params(min_samples_leaf=min_rows).fit(X, y, weights)
    numeric = set(range(X.shape[1])) - set(estimator.categorical_features)
    for rows, _, after in checked_nodes(estimator, X, y, weights):
        least = least_loss(estimator, *rows, range(X.shape[1]))
        most = least if is_search_complete(estimator, y) else least_loss(estimator, *rows, numeric)
        assert least - 1e-9 <= after <= most + 1e-9


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=20)
@given(data=st.data(), max_features=st.sampled_from([1, 2, 0.9]))
def test_a_drawn_column_gets_its_best_split(criterion, data, max_features):
    estimator, X, y, weights = data.draw(problems(criterion, most_columns=60))
    y = y + 1 if criterion == "poisson" else y
    estimator.set_params(max_features=max_features).fit(X, y, weights)
    for rows, column, after in checked_nodes(estimator, X, y, weights):
        columns = [column] if column >= 0 else range(X.shape[1])
        assert after == pytest.approx(least_loss(estimator, *rows, columns), abs=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=20)
@given(data=st.data(), max_features=st.sampled_from([1, None]))
def test_random_cuts_go_on_while_rows_differ(criterion, data, max_features):
    estimator, X, y, weights = data.draw(problems(criterion, most_columns=12))
    y = y + 1 if criterion == "poisson" else y
    estimator.set_params(splitter="random", max_features=max_features).fit(X, y, weights)
    for (cells, _, _), column, _ in checked_nodes(estimator, X, y, weights):
        assert (column >= 0) == (len(np.unique(np.nan_to_num(cells, nan=99), axis=0)) > 1)


@pytest.mark.parametrize("criterion", CRITERIA)
@settings(max_examples=25)
@given(
    data=st.data(),
    max_features=st.sampled_from([1, 0.5, None]),
    form=st.sampled_from([sparse.csr_array, sparse.csc_matrix]),
)
def test_sparse_input_gets_the_best_splits_and_predicts_as_dense(
    criterion, data, max_features, form
):
    estimator, X, y, weights = data.draw(problems(criterion, most_columns=20))
    y = y + 1 if criterion == "poisson" else y
    estimator.set_params(max_features=max_features).fit(form(X), y, weights)
    np.testing.assert_array_equal(estimator.apply(form(X)), estimator.apply(X))
    for rows, column, after in checked_nodes(estimator, X, y, weights):
        columns = [column] if column >= 0 else range(X.shape[1])
        assert after == pytest.approx(least_loss(estimator, *rows, columns), abs=1e-9)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("max_features", [1, "sqrt", None])
@pytest.mark.parametrize("density", [0.05, 0.3, 0.8])
def test_dense_and_sparse_give_the_same_tree(density, max_features, splitter):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 30)) * (random.random((1500, 30)) < density)
    y = X[:, :5].sum(axis=1) + random.normal(size=1500)
    estimator = DecisionTreeRegressor(splitter=splitter, max_features=max_features)
    expected = estimator.fit(X, y).to_text()
    assert estimator.fit(sparse.csr_array(X), y).to_text() == expected


@pytest.mark.parametrize("max_features", ["sqrt", None])
@pytest.mark.parametrize("max_depth", [3, 6, None])
def test_dense_and_sparse_break_ties_alike(max_depth, max_features):
    random = np.random.default_rng(0)
    estimator = DecisionTreeClassifier(max_depth=max_depth, max_features=max_features)
    for n_rows, n_columns, density in itertools.product([200, 1000], [5, 30], [0.5, 0.7, 0.9]):
        X = random.normal(size=(n_rows, n_columns)) * (random.random((n_rows, n_columns)) < density)
        y = random.random(n_rows) < 0.5
        assert estimator.fit(X, y).to_text() == estimator.fit(sparse.csr_array(X), y).to_text()


@pytest.mark.parametrize("n_classes", [2, 5])
def test_many_levels_are_split_by_class(n_classes):
    random = np.random.default_rng(0)
    X = np.repeat(np.arange(300), 3)[:, None]
    y = random.integers(n_classes, size=300)[X[:, 0]]
    fitted = DecisionTreeClassifier(categorical_features=[0]).fit(X, y)
    assert fitted.get_n_leaves() == n_classes
    np.testing.assert_array_equal(fitted.predict(X), y)


@pytest.mark.parametrize("max_features", [1, 20])
def test_columns_are_drawn_evenly(max_features):
    """The stump takes the one telling column whenever it is drawn."""
    X = np.random.default_rng(0).normal(size=(30, 40))
    stumps = (
        DecisionTreeClassifier(max_depth=1, max_features=max_features, random_state=seed)
        for seed in range(200)
    )
    n_taken = sum(stump.fit(X, X[:, 7] > 0).tree_.feature[0] == 7 for stump in stumps)
    chance = max_features / 40
    assert abs(n_taken - 200 * chance) < 3.5 * np.sqrt(200 * chance * (1 - chance))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("n_rows", "n_outputs"), [(600, 2), (600, 1), (40_000, 1)])
def test_a_random_cut_gains_what_its_children_show(criterion, n_rows, n_outputs):
    random = np.random.default_rng(0)
    kinds = KINDS * 2
    X = np.column_stack([make_column(random, k, n_rows, i % 5 / 20) for i, k in enumerate(kinds)])
    X[:, 5] = random.random(n_rows) < 0.004  # Too few entries for a look-up table.
    y = 1 + random.integers(3, size=(n_rows, n_outputs)) * (1 + X[:, 5:6].astype(int))
    kind = DecisionTreeClassifier if criterion in ("gini", "entropy") else DecisionTreeRegressor
    options = {"max_depth": 8, "min_samples_leaf": 2, "categorical_features": [3, 4, 9, 10]}
    fitted = kind(criterion=criterion, splitter="random", **options)
    tree = fitted.fit(X, y, random.uniform(0.5, 2, n_rows)).tree_
    losses, splits = tree.impurity * tree.weighted_n_node_samples, tree.children_left > 0
    falls = losses - losses[tree.children_left] - losses[tree.children_right]
    np.testing.assert_allclose(fitted.model_.forest.gain[splits], falls[splits], atol=1e-6)
    np.testing.assert_array_equal(fitted.decision_path(X).sum(axis=0).A1, tree.n_node_samples)
    assert splits.sum() > 10
    assert tree.n_node_samples.min() >= 2
