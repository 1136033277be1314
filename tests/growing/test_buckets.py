"""A search by buckets must find the trees that a search of sorted rows finds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import tree as sklearn_tree

from bosky import DecisionTreeClassifier, DecisionTreeRegressor
from bosky.binning.ranks import sort_table
from bosky.data.table import learn_table
from bosky.growing.exact import planning
from bosky.growing.exact.buckets import MAX_BUCKETS, make_buckets
from bosky.growing.exact.columns import Columns
from bosky.growing.exact.limits import Limits


def make_table(random, n_rows):
    def normal():
        return random.normal(size=n_rows)

    X = np.column_stack(
        [
            normal(),
            normal().round(1),
            normal() * (random.random(n_rows) < 0.5),  # The default value is in the middle.
            np.maximum(normal(), 0),
            normal() * (random.random(n_rows) < 0.02),
            random.integers(2, size=n_rows),
            random.integers(9, size=n_rows),
            random.integers(300, size=n_rows),
            np.ones(n_rows),
        ]
    )
    signal = np.sin(3 * X[:, :7]) @ random.normal(size=7) * random.choice([0, 0.2, 1])
    X[random.random(X.shape) < random.choice([0, 0, 0.1, 0.6], X.shape[1])] = np.nan
    return X, signal + random.standard_t(2, n_rows)


def fit_both_ways(estimator, X, y, weights):
    """The gain of each node, by buckets and without."""
    gains = []
    for summing_cost in -1.0, np.inf:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(planning, "SUMMING_COST", summing_cost)
            patch.setattr(planning, "BUCKET_COST", 0.0)
            gains.append(estimator.fit(X, y, weights).model_.forest.gain)
        sizes = estimator.decision_path(X).sum(axis=0).A1
        np.testing.assert_array_equal(sizes, estimator.tree_.n_node_samples)
    return gains


@settings(max_examples=120)
@given(
    seed=st.integers(0, 2**32),
    kind=st.sampled_from([DecisionTreeRegressor, DecisionTreeClassifier]),
    limits=st.sampled_from(
        [
            {"max_depth": 1},
            {"max_depth": 4},
            {"max_depth": 3, "min_samples_leaf": 15},
            {"max_depth": 3, "min_weight_fraction_leaf": 0.1},
            {"max_leaf_nodes": 7},
        ]
    ),
)
def test_buckets_give_the_same_gains(seed, kind, limits):
    random = np.random.default_rng(seed)
    X, y = make_table(random, random.choice([40, 400, 3000]))
    # Under a least size of leaf, the set that is found depends on the order of tied levels.
    n_categories = random.integers(3) if len(limits) == 1 else 0
    estimator = kind(categorical_features=[6, 7][:n_categories], **limits)
    weights = np.exp(random.normal(size=len(y)) * random.choice([0.1, 2]))
    found, expected = fit_both_ways(
        estimator, X, y if kind is DecisionTreeRegressor else y > 0, weights
    )
    # Two columns may part a node's rows in the same way, with the sides swapped.
    np.testing.assert_allclose(np.sort(found), np.sort(expected), rtol=1e-7)


@pytest.mark.parametrize(("target_factor", "weight_factor"), [(1e20, 1), (1, 1e11)])
def test_a_child_is_not_lost_in_the_rounding_of_its_sibling(target_factor, weight_factor):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 3))
    is_far = X[:, 0] > 1
    y = np.where(is_far, 100 * target_factor, X[:, 1] * X[:, 2])
    weights = np.where(is_far, weight_factor, 1.0)
    found, expected = fit_both_ways(DecisionTreeRegressor(max_depth=4), X, y, weights)
    assert len(found) > 9
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_a_shallow_tree_on_many_rows_uses_buckets_and_matches_scikit_learn():
    random = np.random.default_rng(0)
    X = random.normal(size=(60_000, 3)).astype(np.float32)
    y = 0.05 * X[:, 0] * X[:, 1] + random.normal(size=len(X))
    plan = planning.plan_search(Columns(learn_table(X)), Limits(max_depth=3), True)
    assert len(plan.buckets.codes) == 3
    kinds = DecisionTreeRegressor, sklearn_tree.DecisionTreeRegressor
    ours, theirs = (kind(max_depth=3, min_samples_leaf=5).fit(X, y).predict(X) for kind in kinds)
    np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_buckets_stay_few_where_long_and_short_stretches_alternate():
    values = np.repeat(np.arange(1000.0), np.tile([1, 400], 500))
    buckets = make_buckets(sort_table(learn_table(values[:, None])), np.array([0]), 1)
    spans = buckets.spans[0, : buckets.n_buckets[0]][buckets.codes[0]]
    assert 100 < buckets.n_buckets[0] <= MAX_BUCKETS
    assert ((spans["low"] <= values) & (values <= spans["high"])).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_drawn_column_gets_its_best_cut_though_another_has_a_better(seed):
    X, y = make_table(np.random.default_rng(seed), 3000)
    stump = DecisionTreeRegressor(max_depth=1, max_features=2, random_state=seed).fit(X, y)
    alone = DecisionTreeRegressor(max_depth=1).fit(X[:, stump.tree_.feature[:1]], y)
    assert stump.tree_.node_count == 3
    assert stump.model_.forest.gain == pytest.approx(alone.model_.forest.gain)
