"""Cuts, as the thresholds of a tree that has reason to use every one of them."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bosky
from bosky import BoskyRegressor

FULL_TREE = {
    "n_estimators": 1,
    "learning_rate": 1.0,
    "max_depth": 0,
    "reg_lambda": 0.0,
    "min_child_weight": 0.0,
}
LARGEST = sys.float_info.max


def cuts_of(x, weights=None, **parameters):
    ranks = np.unique(x, return_inverse=True)[1]
    fitted = BoskyRegressor(**FULL_TREE, **parameters).fit(np.array(x)[:, None], ranks, weights)
    forest = fitted.model_.forest
    return np.unique(forest.threshold[forest.feature >= 0])


def bin_weights(x, weights=None, **parameters):
    return np.bincount(np.searchsorted(cuts_of(x, weights, **parameters), x), weights)


def assert_separated(x):
    values, cuts = np.unique(x), cuts_of(x)
    assert len(cuts) == len(values) - 1
    assert ((values[:-1] <= cuts) & (cuts < values[1:])).all()


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=40))
def test_few_values_are_all_separated(x):
    assert_separated(x)


@pytest.mark.parametrize(
    "x",
    [
        [np.nextafter(LARGEST, 0), LARGEST, -LARGEST],
        [1.0, np.nextafter(1, 2), np.nextafter(np.nextafter(1, 2), 2)],
        [-np.inf, np.inf],
        [-5e-324, -0.0, 0.0, 5e-324, 1e-323],
        1.7e9 + np.arange(40),
        [20240104, 20240105],
        np.arange(255),
    ],
)
def test_awkward_neighbours_are_separated(x):
    assert_separated(x)


def test_a_cut_lies_midway():
    assert cuts_of([1.0, 2.0, 10.0]).tolist() == [1.5, 6.0]


@pytest.mark.parametrize(
    ("max_bin", "n_bins"), [(2, 2), (16, 16), (255, 255), (256, 255), (300, 300), (1024, 1017)]
)
def test_bins_hold_equal_numbers_of_rows(max_bin, n_bins):
    counts = bin_weights(np.random.default_rng(0).lognormal(0, 3, 5000), max_bin=max_bin)
    assert len(counts) == n_bins
    assert np.ptp(counts) <= 1


def test_bins_hold_equal_weights():
    x = np.arange(1.0, 2001)
    totals = bin_weights(x, x, max_bin=10)
    np.testing.assert_allclose(totals, x.sum() / 10, rtol=0.01)


@pytest.mark.parametrize(("value", "position"), [(-2, 0), (0, 10), (2, 20)])
def test_a_frequent_value_takes_one_bin_and_wastes_none(value, position):
    counts = bin_weights(np.append(np.full(9000, value), np.linspace(-1, 1, 1000)), max_bin=21)
    assert counts.tolist() == [50] * position + [9000] + [50] * (20 - position)


@given(st.lists(st.integers(1, 50), min_size=2, max_size=60), st.integers(2, 20))
def test_no_bin_is_empty_or_beyond_max_bin(repeats, max_bin):
    counts = bin_weights(np.repeat(np.arange(len(repeats)), repeats), max_bin=max_bin)
    assert 2 <= len(counts) <= max_bin
    assert counts.all()


@pytest.mark.parametrize("order", ["sorted", "periodic"])
def test_sampled_rows_give_even_bins(order):
    rows = np.arange(2**18)
    counts = bin_weights(rows if order == "sorted" else rows % 4 * 2**18 + rows, max_bin=16)
    np.testing.assert_allclose(counts, 2**14, rtol=0.05)


def test_rare_values_survive_sampling():
    X = np.zeros((1_000_000, 11), np.float32)
    rare = np.random.default_rng(0).choice(len(X), (11, 5), replace=False)
    for column, rows in enumerate(rare):
        X[rows, column] = np.nan if column == 10 else (-1) ** column
    y = np.isin(np.arange(len(X)), rare) * 1.0
    fitted = BoskyRegressor(**FULL_TREE).fit(X, y)
    np.testing.assert_allclose(fitted.predict(X[rare.ravel()]), 1, atol=1e-5)


def test_integers_beyond_float64_are_separated():
    X, y = 2**60 + np.arange(40)[:, None], np.arange(40) % 3
    np.testing.assert_allclose(BoskyRegressor(**FULL_TREE).fit(X, y).predict(X), y, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-9, 1e-40, 1e200])
def test_the_scale_of_a_column_does_not_matter(scale):
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = X.prod(axis=1)
    plain, scaled = (BoskyRegressor(5).fit(x, y).predict(x) for x in (X, X * scale))
    np.testing.assert_array_equal(plain, scaled)


@pytest.mark.parametrize("odd_one", range(5))
def test_infinity_is_a_value_and_nan_is_not(odd_one, tmp_path):
    X, y = np.array([[-np.inf], [0], [1], [np.inf], [np.nan]]), np.eye(5)[odd_one]
    BoskyRegressor(**FULL_TREE).fit(X, y).save(tmp_path / "model.bosky")
    np.testing.assert_allclose(bosky.load(tmp_path / "model.bosky").predict(X), y, atol=1e-6)


def test_constant_and_empty_columns_are_never_split():
    X = np.column_stack([np.full(50, np.nan), np.ones(50), np.arange(50)])
    assert set(BoskyRegressor(3).fit(X, X[:, 2]).model_.forest.feature) == {-1, 2}
