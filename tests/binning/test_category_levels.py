import numpy as np
import pandas as pd
import pytest

import bosky
from bosky import BoskyRegressor

EXACT = {"learning_rate": 1.0, "reg_lambda": 0.0, "categorical_features": [0]}


@pytest.mark.parametrize("level", [0, 31, 32, 63, 64, 253, 254, 255, 256, 299])
def test_any_one_of_300_large_ids_can_be_set_apart(level, tmp_path):
    X = 10**7 + np.tile(np.arange(300), 3)[:, None]
    y = 1.0 * (X[:, 0] == 10**7 + level)
    BoskyRegressor(1, max_depth=1, **EXACT).fit(X, y).save(tmp_path / "model.bosky")
    np.testing.assert_allclose(bosky.load(tmp_path / "model.bosky").predict(X), y, atol=1e-6)


@pytest.mark.parametrize(("n_levels", "repeats"), [(254, 2), (255, 2), (1016, 2), (1300, 30)])
def test_every_level_is_learnt(n_levels, repeats):
    codes = np.tile(np.arange(n_levels), repeats)
    y = np.random.default_rng(0).normal(size=n_levels)[codes]
    fitted = BoskyRegressor(1, max_depth=0, **EXACT).fit(codes[:, None], y)
    np.testing.assert_allclose(fitted.predict(codes[:, None]), y, atol=1e-3)


def test_rare_levels_beyond_the_first_1016_count_as_missing():
    codes = np.append(np.arange(500), np.tile(np.arange(500, 1516), 2))
    y = np.where(codes < 500, 5.0, codes % 2)
    fitted = BoskyRegressor(1, max_depth=0, **EXACT).fit(codes[:, None], y)
    assert set(fitted.model_.schema.columns[0].levels) == set(range(500, 1516))
    np.testing.assert_allclose(fitted.predict(codes[:, None]), y, atol=1e-5)
    assert fitted.predict([[np.nan], [9999]]) == pytest.approx([5, 5])


def test_a_split_sets_at_most_63_levels_apart():
    X = np.arange(200)[:, None]
    leaves = BoskyRegressor(1, max_depth=1, **EXACT).fit(X, X[:, 0]).apply(X)
    assert np.unique(leaves, return_counts=True)[1].min() == 63


def test_an_unseen_level_goes_with_missing_and_not_with_the_first():
    X = pd.DataFrame({"c": ["a", "b", None] * 5})
    fitted = BoskyRegressor(1, **EXACT).fit(X, [1, 2, 3] * 5)
    predicted = fitted.predict(pd.DataFrame({"c": ["new", None, "a"]}))
    assert predicted == pytest.approx([3, 3, 1])
