"""Chooses the cheapest way for a tree's nodes to get at their rows in each column."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import MIN_DEFAULT_SHARE, Ranks, rank_of
from bosky.growing.exact.buckets import MAX_BUCKETS, STRIDE, Buckets, make_buckets
from bosky.growing.exact.columns import NO_LOOKUP, Columns, Lookup
from bosky.growing.exact.limits import Limits
from bosky.runtime.compiler import task
from bosky.runtime.team import Call

# Nanoseconds for an entry: to keep it in order through a split, to fetch it in order, to pass over
# it in looking for a node's, and to scan it.
KEEPING_COST, FETCHING_COST, FILTERING_COST, SCANNING_COST = 0.6, 10.0, 0.4, 0.6
SUMMING_COST, BUCKET_COST = 0.25, 4.0  # To sum a row into a histogram, and to search a bucket.
SHORT_RUN_COST = 800  # In entries: what a sparse column loses to mispredicted loops.
MOST_HISTOGRAM_BYTES = 2**27


class Plan(NamedTuple):
    keeps_runs: bool
    lookup: Lookup
    buckets: Buckets


def plan_search(table: Columns, limits: Limits, is_one_number: bool) -> Plan:
    ranks, none = table.ranks, np.empty(0, np.int64)
    n_entries = np.empty_like(ranks.first)
    Call(_count_entries, ranks, _Counts(n_entries), is_long=True)()
    no_lookup = Lookup(np.full(len(ranks.first), NO_LOOKUP))

    # All costs are for one row, at one depth.
    n_columns, entries_per_row = len(ranks.first), n_entries.sum() / ranks.n_rows
    drawn_share = min(1.0, limits.max_columns / n_columns)
    scanning = SCANNING_COST * drawn_share * entries_per_row
    sparse_runs = (n_columns - entries_per_row) / max(int(n_entries.sum()), 1)  # Per entry.
    keeping = KEEPING_COST * entries_per_row * (1 + SHORT_RUN_COST * sparse_runs)
    # A column with few entries is fetched by passing over them, which costs little in large nodes.
    fetching = FETCHING_COST * drawn_share * min(n_columns, 8 * entries_per_row)
    n_searched = min(2.0 ** min(limits.max_depth, 40) - 1, 2 * limits.max_leaves - 3)
    if is_one_number:
        columns, summing = _choose_bucketed(ranks, n_entries, n_searched, drawn_share)
        n_histograms = int(min(2 ** min(limits.max_depth - 1, 40), limits.max_leaves))
        fits = 0 < 8 * STRIDE * len(columns) * n_histograms <= MOST_HISTOGRAM_BYTES
        kept_share = 1 - 1 / math.log2(n_searched + 1)  # The last depth divides no entries.
        if fits and summing < scanning + min(keeping * kept_share, fetching):
            return Plan(False, no_lookup, make_buckets(ranks, columns, n_histograms))
    keeps_runs = bool(keeping <= fetching)
    lookup = no_lookup if keeps_runs else table.lookup
    return Plan(keeps_runs, lookup, make_buckets(ranks, none, 0))


def _choose_bucketed(
    ranks: Ranks, n_entries: NDArray[np.int64], n_searched: float, drawn_share: float
) -> tuple[NDArray[np.int64], float]:
    """The columns that cost less in buckets than by passing over their entries, and the total."""
    searches = drawn_share * n_searched / math.log2(n_searched + 1)  # Of a column, at one depth.
    shares = n_entries / ranks.n_rows
    filtering = shares * (FILTERING_COST * searches + SCANNING_COST * drawn_share)
    n_buckets = np.minimum(np.sqrt(n_entries), MAX_BUCKETS)
    summing = SUMMING_COST + BUCKET_COST * searches * n_buckets / ranks.n_rows
    is_bucketed = (summing < filtering) & (ranks.n_levels < MAX_BUCKETS)
    return np.flatnonzero(is_bucketed), float(np.where(is_bucketed, summing, filtering).sum())


class _Counts(NamedTuple):
    n_entries: NDArray[np.int64]


@task
def _count_entries(_: int, __: int, ranks: Ranks, counts: _Counts) -> None:
    """What each column would have if its default followed from its values alone.

    The plan decides ties, so it must not depend on whether the table was stored sparsely.
    """
    for column in range(len(ranks.first)):
        entries = ranks.entries[ranks.first[column] :][: ranks.n_entries[column]]
        most = ranks.n_rows - len(entries)
        for third in range(1, 3 if len(entries) > most else 1):  # Any common value is at one.
            start = stop = third * len(entries) // 3
            rank = rank_of(entries[start])
            while start and rank_of(entries[start - 1]) == rank:
                start -= 1
            while stop < len(entries) and rank_of(entries[stop]) == rank:
                stop += 1
            most = max(most, stop - start)
        counts.n_entries[column] = ranks.n_rows - most * (most >= MIN_DEFAULT_SHARE * ranks.n_rows)
