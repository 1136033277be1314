"""A node's best split is the same from its own rows as from a whole histogram."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bosky import BoskyRegressor

N_ROWS = 3000


def mixed_table():
    """With bundled flags, a book of levels, gaps, ties and more columns than a tile holds."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(N_ROWS, 34))).add_prefix("x")
    X = X.mask(random.random(X.shape) < np.resize([0, 0.3], 34))
    X["x0"], X["x1"] = X["x0"].round(1), X["x1"].abs()
    y = X[["x0", "x1", "x33"]].fillna(2).sum(axis=1) + random.normal(size=N_ROWS)
    for count in 2, 3, 4, 40, 1100:
        codes = random.integers(count, size=N_ROWS)
        X[f"c{count}"] = pd.Categorical.from_codes(codes - (codes == 5) * 6, range(count))
        y += random.normal(size=count)[codes]
    return X, y.round()


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"colsample_bytree": 0.6, "colsample_bynode": 0.4, "subsample": 0.7},
        {"monotone_constraints": {"x0": 1, "x1": -1}, "reg_alpha": 0.5},
        {"max_bin": 700, "grow_policy": "lossguide", "max_leaves": 60},
    ],
)
def test_the_same_trees_whichever_nodes_count_as_small(parameters, monkeypatch):
    X, y = mixed_table()
    forests = []
    for cost in 0, 6, 10**6:
        monkeypatch.setattr("bosky.growing.newton.histogram.small_nodes.BIN_COST", cost)
        fitted = BoskyRegressor(4, max_depth=9, effort=0, **parameters).fit(X, y)
        forests.append(fitted.model_.forest)
    assert len(forests[0].left) > 300
    for first, *others in zip(*forests, strict=True):
        for other in others:
            assert_array_equal(other, first)
