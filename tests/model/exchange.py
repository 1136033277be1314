"""Tables and checks for the tests of other libraries' formats."""

import numpy as np
import pandas as pd
import xgboost
from numpy.testing import assert_allclose

CITIES = ["Lima", "Åre", "東京", "Oslo", "", 'say "so"\\', "Pune"]
# Earlier releases garble non-ASCII levels from pandas, leave quantiles unsorted, and cannot train
# on uint32 levels, or on categories with vector leaves.
IS_NEW_XGBOOST = tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 4)
ASCII_CITIES = [city.encode("ascii", "backslashreplace").decode() for city in CITIES]


def make_numbers(seed=0, n_rows=300, gaps=True):
    """Four columns of very different scales, and a target that depends on each."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    X[:, 3] = X[:, 3].round()
    y = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + X[:, 3] + random.normal(size=n_rows) / 3
    if gaps:
        X[random.random(X.shape) < [0.2, 0, 0.1, 0.1]] = np.nan
    return X * [1, 1e-3, 1e5, 1], y


def make_frame(seed=0, n_rows=600, cities=CITIES):
    """Numbers, text levels that are not in order, and a hundred integer levels; all with gaps."""
    random = np.random.default_rng(seed)
    city, shop = random.integers(-1, len(cities), n_rows), random.integers(-1, 100, n_rows)
    size = np.where(random.random(n_rows) < 0.1, np.nan, random.normal(size=n_rows))
    X = pd.DataFrame(
        {
            "größe": size.astype(np.float32),
            "city": pd.Categorical.from_codes(city, cities),
            "shop": pd.Categorical.from_codes(shop, np.arange(100) * 10 - 50),
        }
    )
    return X, np.sin(city * 2.0) + np.cos(shop * 3.0) + np.nan_to_num(size)


def to_classes(y, n_classes):
    return np.searchsorted(np.quantile(y, np.arange(1, n_classes) / n_classes), y)


def near_thresholds(model, seed, dtype=np.float64, n_rows=400):
    """Rows of numbers on and beside the thresholds, in float64 and in float32, and of NaN."""
    random, forest, columns = np.random.default_rng(seed), model.forest, []
    for column in range(len(model.schema)):
        cuts = np.append(forest.threshold[forest.feature == column], 0)
        cuts = cuts[np.abs(cuts) < 1e38]
        pool = [np.full(len(cuts), np.nan)]
        for own in cuts, cuts.astype(np.float32):
            pool += [own, np.nextafter(own, np.inf), np.nextafter(own, -np.inf)]
        columns.append(random.choice(np.concatenate(pool), n_rows))
    return np.stack(columns, axis=1).astype(dtype)


def assert_close(found, expected, precision=1e-5):
    assert found.shape == expected.shape
    assert_allclose(found, expected, rtol=precision, atol=precision * np.abs(expected).mean())


def assert_same_partition(found, expected):
    """Rows share a leaf in one library exactly if they do in the other."""
    assert found.shape == expected.shape
    for ours, theirs in zip(found.T.tolist(), expected.T.tolist()):
        assert len(set(zip(ours, theirs))) == len(set(ours)) == len(set(theirs))
