"""The binned matrix: the columns of the tables, each in the form that its search needs.

A column is either *dense*, with a bin for every row, or *listed*: held as its entries, the rows
that do not have its commonest value.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import Cuts, find_cuts, sample_rows
from bosky.binning.dense import bin_densely
from bosky.binning.features import MAX_BINS, PAGE_SIZE, Features, describe_features
from bosky.binning.lists import NO_LISTS, Lists, list_columns
from bosky.binning.proposals import Proposer, open_cuts
from bosky.binning.ranks import Ranks, sort_table
from bosky.binning.reading import resolve_rows
from bosky.binning.shards import cut_across, take_rows
from bosky.binning.sorted_cuts import NO_EDGES, cut_sorted_columns
from bosky.data.cells import DENSE
from bosky.data.table import Table
from bosky.runtime.collective import combine, join_rows, own_shard
from bosky.runtime.team import Team

Method = Literal["hist", "approx", "exact"]

# A row's list costs about as much as ten dense columns, and an entry as much as three.
MIN_LISTED_COLUMNS = 24
MIN_DEFAULT_SHARE = 0.8
FEW_VALUES = 16  # Such columns share bytes, which is cheaper still if they are dense already.


@dataclass(frozen=True)
class BinnedMatrix:
    """The training rows, followed by those of the validation tables."""

    features: Features
    bins: NDArray[np.uint8]  # (dense features, rows), and a spare row if any column is listed.
    n_training_rows: int
    complete_columns: NDArray[np.bool_]  # Those with no missing value in a training row.
    lists: Lists
    # The listed columns' training entries. If a column has cuts, codes take the place of ranks.
    ranks: Ranks | None
    proposer: Proposer | None  # On a cluster, for the columns that each tree cuts afresh.


def bin_tables(
    team: Team,
    tables: Sequence[Table],
    weights: NDArray[np.float64] | None,
    max_bin: int,
    method: Method,
) -> BinnedMatrix:
    """Choose features from the first table, which has these weights, and bin all the tables."""
    tables = [resolve_rows(team, table) for table in tables]
    training = tables[0]
    n_bins = min(max_bin, PAGE_SIZE * -(-max_bin // MAX_BINS) + 1)  # 256 must not take two pages.
    shard = own_shard()
    n_rows = shard.n_all_rows if shard else training.n_rows
    rows = sample_rows(n_rows, n_bins)
    is_listed, cuts = _divide_columns(team, training, rows, weights, n_bins, method)

    listed, proposed = np.flatnonzero(is_listed), []
    ranks, lists, listed_edges = None, NO_LISTS, NO_EDGES
    if shard:  # Workers can add up only histograms of one layout, so they list no column.
        is_listed[:], proposed = False, listed.tolist() if method == "approx" else []
        for i in listed.tolist():
            cuts[i] = (
                open_cuts(n_bins) if proposed else cut_across(team, training, weights, i, n_bins)
            )
    elif len(listed):
        ranks = sort_table(training, team.size, listed)
        lists = list_columns(team, tables, ranks, listed)
        if method != "exact":
            listed_edges = cut_sorted_columns(team, ranks, listed, weights, n_bins, method)

    features = describe_features(training.schema, is_listed, listed_edges, cuts)
    found = bin_densely(team, tables, features, cuts)
    bins, has_missing = found.bins, combine(found.has_missing, np.logical_or)
    if rows is not None and (misjudged := sorted(set(combine(found.misjudged)))):
        # The sample showed only a few values and missed rare ones, which may be what matters.
        rare = found.unexpected_rows
        rare = join_rows(rare, shard.row_numbers[rare] if shard else rare)
        both = np.append(rows, rare)
        order = np.argsort(both, kind="stable")
        sample, sample_weights = take_rows(team, training, weights, both[order])
        masses = np.where(order < len(rows), n_rows / len(rows), 1.0)
        masses = masses if sample_weights is None else masses * sample_weights
        cuts.update(zip(misjudged, find_cuts(team, sample, masses, misjudged, n_bins)))
        first_feature = features.first_feature
        features = describe_features(training.schema, is_listed, listed_edges, cuts)
        has_same_pages = np.array_equal(features.first_feature, first_feature)
        redone = (bins, misjudged) if has_same_pages else ()
        bins = bin_densely(team, tables, features, None, *redone).bins
    is_complete = np.where(is_listed, ranks.is_complete if ranks else False, ~has_missing)
    proposer = Proposer(team, tables, features, bins, proposed) if proposed else None
    return BinnedMatrix(features, bins, training.n_rows, is_complete, lists, ranks, proposer)


def _divide_columns(
    team: Team,
    table: Table,
    rows: NDArray[np.int64] | None,
    weights: NDArray[np.float64] | None,
    n_bins: int,
    method: Method,
) -> tuple[NDArray[np.bool_], dict[int, Cuts]]:
    """Which columns to list, and the cuts of the other numbers, judging by the sampled `rows`.

    A listed column is cut from all its entries. So that a table's dense and sparse forms give one
    model, they differ only in columns whose values are few enough to be cut alike.
    """
    is_number = np.array([not column.is_category for column in table.schema.columns])
    if method == "exact":
        return is_number, {}
    is_listed = is_number & (
        (0.0 if own_shard() else _absent_share(table, rows)) >= MIN_DEFAULT_SHARE
    )
    is_listed &= np.count_nonzero(is_listed) >= MIN_LISTED_COLUMNS
    others = np.flatnonzero(is_number & ~is_listed).tolist()
    cuts = dict(
        zip(others, find_cuts(team, *take_rows(team, table, weights, rows), others, n_bins))
    )

    empty = [i for i, own in cuts.items() if own.default_share >= MIN_DEFAULT_SHARE]
    if len(empty) + np.count_nonzero(is_listed) >= MIN_LISTED_COLUMNS:
        is_listed[[i for i in empty if not cuts[i].is_exact or len(cuts[i].edges) > FEW_VALUES]] = 1
    if method == "approx":
        is_listed[[i for i, own in cuts.items() if not own.is_exact]] = True
    return is_listed, {i: own for i, own in cuts.items() if not is_listed[i]}


def _absent_share(table: Table, rows: NDArray[np.int64] | None) -> NDArray[np.float64]:
    """For each column, the share of these rows that a sparse matrix does not store."""
    cells = table.cells
    is_sparse, n_stored = cells.first_entry != DENSE, cells.n_entries
    if rows is not None and is_sparse.any():
        is_sampled = np.bincount(rows, minlength=table.n_rows).astype(np.bool_)
        sampled = np.flatnonzero(is_sampled[cells.entry_rows])
        starts, stops = np.searchsorted(sampled, [cells.first_entry, cells.first_entry + n_stored])
        n_stored = stops - starts
    n_rows = table.n_rows if rows is None else len(rows)
    return np.where(is_sparse, (n_rows - n_stored) / n_rows, 0.0)
