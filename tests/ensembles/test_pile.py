"""Whatever the order and the sizes of its trees, a pile ends as their concatenation."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bosky import DecisionTreeRegressor
from bosky.ensembles.classical.pile import Pile
from bosky.growing.exact.nodes import Trees
from bosky.model.forest import Forest


@pytest.fixture(scope="module")
def trees():
    """From a stump to a full tree. Every third has sets of levels."""
    random, found = np.random.default_rng(0), []
    X, y = random.integers(90, size=(300, 2)), random.normal(size=300)
    for number in range(12):
        categories = [0, 1] if number % 3 == 2 else None
        fitted = DecisionTreeRegressor(max_depth=1 + number, categorical_features=categories)
        view = fitted.fit(X, y).tree_
        found.append(Trees(fitted.model_.forest, view.n_node_samples, view.impurity))
    return found


@pytest.mark.parametrize("n_threads", [1, 4])
@pytest.mark.parametrize("seed", range(8))
def test_trees_may_come_in_any_order(trees, seed, n_threads):
    random, pile = np.random.default_rng(seed), Pile(len(trees))
    trees = [trees[i] for i in random.permutation(len(trees))] if seed else trees

    def add(number):
        lent = trees[number].copy()
        pile.add(number, lent)
        for array in lent.arrays:
            array[:] = 1

    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(add, np.argsort(np.arange(12) + seed * random.random(12)).tolist()))
    forest, n_rows, impurity = pile.finish()
    expected = Forest.concatenate(tree.forest for tree in trees)
    for found, wanted in zip(forest, expected._replace(weight=np.full(12, 1 / 12)), strict=True):
        assert_array_equal(found, wanted, strict=True)
    assert_array_equal(n_rows, np.concatenate([tree.n_rows for tree in trees]))
    assert_array_equal(impurity, np.concatenate([tree.impurity for tree in trees]))
