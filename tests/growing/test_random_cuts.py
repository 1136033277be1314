"""Random cuts have the distribution that they claim, whichever way the table is read."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from bosky import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreesRegressor
from bosky.growing.exact import by_row, room


def assert_same_splits(one, other):
    for name in "feature", "left", "threshold", "missing_left", "first_word", "words":
        assert_array_equal(getattr(one, name), getattr(other, name))
    assert_allclose(one.gain, other.gain, atol=1e-9)


def assert_rows_end_where_they_grew(fitted, X):
    assert_array_equal(fitted.decision_path(X).sum(axis=0).A1, fitted.tree_.n_node_samples)


def test_thresholds_are_uniform_and_missing_values_go_either_way():
    X, y = np.array([[2.0], [2.1], [6.0], [np.nan]]), [0, 1, 2, 3]
    forest = ExtraTreesRegressor(600, max_depth=1).fit(X, y).model_.forest
    roots = forest.first_node[:-1]
    assert stats.kstest(forest.threshold[roots], stats.uniform(2, 4).cdf).pvalue > 0.001
    is_low = forest.threshold[roots] < 4
    for half in is_low, ~is_low:
        assert forest.missing_left[roots][half].mean() == pytest.approx(0.5, abs=0.1)


def test_each_pair_of_levels_is_parted_about_half_of_the_time():
    X, y = np.arange(12)[:, None], np.arange(12.0)
    fitted = ExtraTreesRegressor(1000, max_depth=1, categorical_features=[0]).fit(X, y)
    leaves = fitted.apply(X)
    parted = (leaves[:, None] != leaves).mean(axis=2)
    assert parted[0, 11] == 1
    others = np.triu(np.ones((12, 12), bool), 1)
    others[0, 11] = False
    assert_allclose(parted[others], 0.5, atol=0.1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_columns", [1, 8, 9, 17, 33, 64, 65])
def test_rows_of_any_width_are_read(n_columns, dtype):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(700, n_columns)).astype(dtype), random.normal(size=700)
    fitted = DecisionTreeRegressor(splitter="random", max_features=min(3, n_columns)).fit(X, y)
    assert_array_equal(fitted.predict(X), y)
    assert len(set(fitted.tree_.feature)) == n_columns + 1


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize(
    "options", [{}, {"max_features": 3}, {"max_leaf_nodes": 60}, {"min_samples_leaf": 4}], ids=str
)
def test_entries_give_the_tree_that_whole_rows_give(criterion, options, monkeypatch):
    random = np.random.default_rng(1)
    X = random.integers(-3, 90, (900, 21)) * (random.random((900, 21)) < random.random(21) ** 2)
    X = np.where(random.random(X.shape) < random.choice([0, 0.05, 0.7], 21), np.nan, X)
    y, weights = 1 + random.integers(3, size=(900, 2)), random.integers(4, size=900) * 0.7
    kind = DecisionTreeClassifier if criterion in ("gini", "entropy") else DecisionTreeRegressor
    estimator = kind(criterion=criterion, splitter="random", **options)
    estimator.set_params(categorical_features=list(range(0, 21, 3)))
    forests = []
    for cells_per_entry in 0, 10**9:
        monkeypatch.setattr(by_row, "MAX_CELLS_PER_ENTRY", cells_per_entry)
        forests.append(estimator.fit(X, y, weights).model_.forest)
        assert_rows_end_where_they_grew(estimator, X[weights > 0])
    assert_same_splits(*forests)


def test_a_very_sparse_table_is_not_made_dense():
    n_rows = 200_000
    rows = np.arange(0, n_rows, 5000)
    X = sparse.csr_array((1.0 + rows, (rows, rows)), shape=(n_rows, n_rows))
    y = X.sum(axis=1)
    fitted = DecisionTreeRegressor(splitter="random", max_features="sqrt").fit(X, y)
    assert_array_equal(fitted.predict(X[rows]), y[rows])


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("max_leaf_nodes", [None, 300])
def test_a_tree_that_outgrows_its_room_is_the_same(splitter, max_leaf_nodes, monkeypatch):
    random = np.random.default_rng(0)
    X, y = random.integers(400, size=(900, 3)), random.normal(size=900)
    estimator = DecisionTreeRegressor(splitter=splitter, max_leaf_nodes=max_leaf_nodes)
    expected = estimator.set_params(categorical_features=[1]).fit(X, y).model_.forest
    monkeypatch.setattr(room, "SPARE_BYTES", 16)
    monkeypatch.setattr(room, "FIRST_CAPACITY", 2)
    assert_same_splits(estimator.fit(X, y).model_.forest, expected)
    assert_rows_end_where_they_grew(estimator, X)
