import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bosky.binning.bundles import find_bundles
from bosky.binning.features import PAGE_SIZE
from bosky.binning.matrix import bin_tables
from bosky.data.table import learn_table
from bosky.runtime.team import Team


def bin_table(X, max_bin):
    return bin_tables(Team(1), [learn_table(X)], None, max_bin, "hist")


@pytest.mark.parametrize("n_values", [1, 2, 15, 16, 17, 31, 33, 240, 255, 257, 300, 1000, 5000])
@pytest.mark.parametrize("step", [1, 0.3])
def test_a_bin_is_where_numpy_would_insert_the_value(n_values, step):
    x = np.append(np.nan, np.random.default_rng(0).permutation(2 * n_values) // 2)
    matrix = bin_table(step * x[:, np.newaxis], 8192)
    edges = matrix.features.edges
    assert len(edges) == n_values
    codes = (matrix.bins[:, 1:] - 1).sum(axis=0)
    assert_array_equal(codes, edges.searchsorted(step * x[1:]))
    assert len(matrix.bins) == max(1, -(-(len(edges) - 1) // PAGE_SIZE))
    assert not matrix.bins[:, 0].any()


@pytest.mark.parametrize("n_threads", [1, 3])
def test_bundles_lose_nothing_and_waste_no_code(n_threads):
    random = np.random.default_rng(0)
    one_hot = np.eye(20)[random.integers(20, size=40_000)]
    matrix = bin_table(np.hstack([one_hot, random.integers(4, size=(40_000, 8))]), 256)
    with Team(n_threads) as team:
        bundles = find_bundles(team, matrix, 256)
    assert [len(bundle.features) for bundle in bundles] == [21, 4, 3]
    for features, codes, bins in bundles:
        assert_array_equal(bins[codes].T, matrix.bins[features])
        assert len(np.unique(bins, axis=0)) == len(np.unique(codes)) == len(bins)
