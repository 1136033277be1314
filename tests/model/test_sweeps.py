"""Large batches take another way through the trees, and must come to the same bits."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_builders import (
    NUMBERS,
    make_chain,
    make_model,
    make_schema,
    make_tree,
    naive_walk,
    random_model,
    random_rows,
    split,
)
from numpy.testing import assert_array_equal
from scipy import sparse

from bosky.data.schema import Column, Kind, Schema


@pytest.fixture(autouse=True, scope="module")
def _sweep_even_a_few_trees():
    with mock.patch("bosky.model.predictor._STEPS_THAT_REPAY_RANKING", 0):
        yield


def assert_matches_naive_walk(model, X, n_repeats):
    """Repeating the rows makes a large batch that a naive walk can still check."""
    margins, leaves = naive_walk(model, X)
    rows = np.random.default_rng(0).integers(len(X), size=n_repeats)
    assert_array_equal(model.predict_margin(X[rows]).reshape(n_repeats, -1), margins[rows])
    assert_array_equal(model.apply(X[rows]), leaves[rows])


def grow_tree(random, n_leaves, width=1):
    """Of exactly this size, with thresholds that all differ."""

    def grow(n_leaves):
        if n_leaves == 1:
            return random.normal(size=width).tolist()
        n_left, feature = int(random.integers(1, n_leaves)), int(random.integers(5))
        test = random.normal() if feature < 3 else set(random.integers(300, size=99).tolist())
        return split(feature, test, grow(n_left), grow(n_leaves - n_left), random.random() < 0.5)

    return make_tree(grow(n_leaves), weight=random.normal())


@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([48, 255, 257, 2049, 7001]),
    max_depth=st.sampled_from([0, 1, 6, 16]),
    width=st.integers(1, 2),
    spare_outputs=st.integers(0, 2),
    sets=st.booleans(),
)
def test_random_trees(seed, n_rows, max_depth, width, spare_outputs, sets):
    model = random_model(seed, 11, max_depth, width, width + spare_outputs, sets)
    assert_matches_naive_walk(model, random_rows(seed, 60), n_rows)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("sizes", [[256] * 9, [255, 256, 257, 2, 1], [3000, 64]])
def test_trees_around_the_size_of_a_crown(sizes, width, monkeypatch):
    monkeypatch.setattr("bosky.model.routing.batch._CACHED_NODES", 0)  # Blocks of several groups.
    random = np.random.default_rng(0)
    trees = [grow_tree(random, size, width) for size in sizes]
    model = make_model(*trees, schema=make_schema(3, 2), base_margin=np.ones(width))
    X = np.hstack([random.normal(size=(300, 3)), random.integers(300, size=(300, 2))])
    X[random.random(X.shape) < 0.1] = np.nan
    assert_matches_naive_walk(model, X, 30_000)
    rows = np.tile(X * (random.random(X.shape) < 0.5), (100, 1))
    assert_array_equal(model.predict_margin(sparse.csr_array(rows)), model.predict_margin(rows))


@pytest.mark.parametrize("n_thresholds", [15, 16, 17, 240, 255, 256, 511, 700])
def test_every_threshold_of_a_column_is_exact(n_thresholds):
    thresholds = np.append(NUMBERS, 1.7e9 + np.arange(n_thresholds - 10))
    with np.errstate(over="ignore"):
        x = np.concatenate([thresholds, *(np.nextafter(thresholds, s) for s in (np.inf, -np.inf))])
    x = np.resize(np.append(x, np.nan), 4000)[:, None]
    trees = [make_tree(split(0, t, 0.0, 0.0, i % 3 == 0)) for i, t in enumerate(thresholds)]
    expected = np.where(np.isnan(x), np.arange(len(trees)) % 3 == 0, x <= thresholds)
    assert_array_equal(make_model(*trees).apply(x) == 1, expected)


@pytest.mark.parametrize("depth", [255, 256])
def test_chains(depth):
    x = np.arange(60_000) % (depth + 1)
    assert_array_equal(make_model(make_chain(depth)).predict(x[:, None]), x)


@pytest.mark.parametrize("n_rows", [3, 40, 30_000])
def test_long_sets_of_large_ids(n_rows):
    random = np.random.default_rng(0)
    levels = np.arange(20_000) * 500 + 10**7
    schema = Schema((Column("id", Kind.CATEGORY, tuple(levels.tolist())),))
    sets = [set(random.integers(size, size=size // 2).tolist()) for size in (20_000, 70, 9000)]
    trees = [make_tree(split(0, codes, 1.0, 0.0)) for codes in sets]
    codes = random.integers(20_000, size=n_rows)
    expected = sum(np.isin(codes, list(one)).astype(int) for one in sets)
    assert_array_equal(make_model(*trees, schema=schema).predict(levels[codes, None]), expected)
