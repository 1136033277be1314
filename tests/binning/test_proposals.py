"""The cuts that a cluster proposes for a tree."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bosky.binning.dense import bin_densely
from bosky.binning.features import describe_features
from bosky.binning.proposals import FINENESS, Proposer, open_cuts
from bosky.binning.sorted_cuts import NO_EDGES
from bosky.data.table import learn_table
from bosky.runtime.team import Team


@given(st.integers(0, 99), st.integers(1, 900), st.integers(2, 12), st.sampled_from([0, 0.3, 1]))
def test_a_bin_holds_its_share_of_the_hessians(seed, n_rows, n_bins, missing_share):
    random = np.random.default_rng(seed)
    X = np.stack([random.normal(size=n_rows), random.geometric(0.4, n_rows)], axis=1)
    X[random.random(X.shape) < missing_share] = np.nan
    tables, cuts = [learn_table(X)], {i: open_cuts(n_bins) for i in range(2)}
    features = describe_features(tables[0].schema, np.zeros(2, bool), NO_EDGES, cuts)
    with Team(2) as team:
        bins = bin_densely(team, tables, features, cuts).bins
        proposer = Proposer(team, tables, features, bins, [0, 1])
        for hessians in random.random((2, n_rows), np.float32) ** 8:
            proposer.propose(hessians)
            for values, own, edges in zip(X.T, bins, features.edges.reshape(2, n_bins)):
                is_present = ~np.isnan(values)
                np.testing.assert_array_equal(own, is_present * (1 + edges.searchsorted(values)))
                is_inside = is_present & ~np.isin(values, edges) & (values < np.fmax.reduce(values))
                most = hessians[is_present].sum() / n_bins * (1 + 2 / FINENESS)
                assert np.bincount(own, hessians * is_inside).max() <= most
