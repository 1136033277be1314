"""Finds a node's best split in one tile, straight after its span is divided off."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import between
from bosky.binning.ranks import rank_of, row_of
from bosky.growing.newton.batch import Batch
from bosky.growing.newton.columns import Columns, is_allowed
from bosky.growing.newton.merit import (
    NO_MERIT,
    Terms,
    beats,
    may_beat,
    merits_of,
    route_missing,
    terms_of,
)
from bosky.growing.newton.nodes import NONE, ROOT, Tree
from bosky.growing.newton.rows import START, STOP, Rows
from bosky.growing.newton.rules import Rules, direction_of
from bosky.growing.newton.sorted.prefixes import Prefixes, propose, sum_by_key
from bosky.growing.newton.sorted.spans import Spans, divide_span, missing_rank, start_span
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import signed
from bosky.runtime.vectors import LANES, lane_of, load, repeat, select

# Where a column without fixed cuts gets its candidates: every gap between two values in a node, or
# quantiles of the tree's rows, or of the node's.
EVERY_GAP, BY_TREE, BY_NODE = range(3)


class Search(NamedTuple):
    spans: Spans
    prefixes: Prefixes
    columns: Columns
    proposal: int
    first_tile: int  # Among the batch's.
    lanes: NDArray[np.int32]  # 0 to LANES - 1.


@task
def search_tile(
    index: int, worker: int, search: Search, batch: Batch, tree: Tree, rows: Rows, rules: Rules
) -> None:
    spans, n_parents = search.spans, tree.state[0].n_parents
    tile, position = divmod(index, max(n_parents, 1))
    first, stop = ROOT, ROOT + 1
    if n_parents:
        first = tree.nodes[tree.parents[position]].left
        stop = first + 2
        divide_span(spans, worker, tile, tree.parents[position], first)
    else:
        start_span(spans, tile, search.columns.in_tree, rows.pairs, tree.state[0].least_hessian)
    for own in range(first, stop):
        node, span = tree.nodes[own], spans.bounds[tile, own]
        if node.seat != NONE:
            entries = spans.entries[span[START] : span[STOP]]
            candidate = batch.candidates[node.seat, search.first_tile + tile]
            candidate.merit, candidate.feature = NO_MERIT, NONE
            terms = terms_of(rules, tree.state[0], node)
            _search_span(search, worker, tile, entries, rows.pairs, rules, terms, node, candidate)


@kernel
def _search_span(
    search: Search,
    worker: int,
    tile: int,
    entries: NDArray[np.int64],
    pairs: NDArray[np.int64],
    rules: Rules,
    terms: Terms,
    node: Any,
    candidate: Any,
) -> None:
    spans, prefixes, features = search.spans, search.prefixes, search.columns.features
    sums, keys, chosen = prefixes.sums[worker], prefixes.keys[worker], prefixes.chosen[worker]
    start, mask = 0, missing_rank(spans)
    while start < len(entries):
        first_key = rank_of(entries[start]) & ~mask
        position = spans.first_column[tile] + (first_key >> spans.rank_bits)
        column, default_key = spans.columns[position], first_key | spans.default_rank[position]
        own = entries[start:]
        n_read, n_keys = sum_by_key(
            prefixes, worker, own, pairs, terms, default_key, first_key | mask
        )
        start += n_read
        if n_keys == 0:
            continue
        is_proposing = search.proposal == BY_NODE or (search.proposal == BY_TREE and not node.depth)
        n_chosen = NONE
        if is_proposing and not features.n_codes[column]:
            n_chosen = propose(prefixes, worker, n_keys)
            for i in range(n_chosen):
                sums[i] = sums[chosen[i]]
            if search.proposal == BY_TREE:
                default_key = _keep_proposal(own[:n_read], keys, chosen[:n_chosen], default_key)
                spans.default_rank[position] = default_key & mask

        feature, n_sums = features.first_feature[column], n_keys if n_chosen == NONE else n_chosen
        if not is_allowed(search.columns, node.seat, feature):
            continue
        place = _scan(search, sums, n_sums, rules, terms, column, feature, candidate)
        if place != NONE:
            place = place if n_chosen == NONE else chosen[place]
            high = keys[place + 1] & mask if place + 1 < n_keys else NONE
            is_backward = candidate.missing_left and sums[n_sums - 1] != terms.total
            candidate.threshold = _threshold(search, column, keys[place] & mask, high, is_backward)


@kernel
def _scan(
    search: Search,
    sums: NDArray[np.int64],
    n_sums: int,
    rules: Rules,
    terms: Terms,
    column: int,
    feature: int,
    candidate: Any,
) -> int:
    """If a prefix beats the candidate, adopt and return it. Ties go as in a histogram."""
    missing, found = terms.total - sums[n_sums - 1], NONE
    direction, lanes = direction_of(rules, column), load(search.lanes, 0)
    for missing_left in range(1 + (missing != 0)):
        n_cuts = n_sums - (missing_left or not missing)
        best, best_place = repeat(NO_MERIT), lanes
        for step in range(0, n_cuts, LANES):
            first = (n_cuts - 1 & -LANES) - step if missing_left else step
            merits = merits_of(rules, terms, load(sums, first) + missing_left * missing, direction)
            is_better = (merits > best) & (lanes + first < n_cuts)
            best = select(is_better, merits, best)
            best_place = select(is_better, lanes + first, best_place)
        if not may_beat(best, candidate):
            continue
        merit, place, order = NO_MERIT, 0, 2 * missing_left - 1
        for lane in range(LANES):
            other, other_place = lane_of(best, lane), signed(lane_of(best_place, lane))
            if other > merit or (other == merit and order * other_place > order * place):
                merit, place = other, other_place
        if beats(float(merit), feature, candidate):
            candidate.merit, candidate.feature, found = merit, feature, place
            route_missing(rules, terms, candidate, sums[place], missing, missing_left == 1)
    return found


@kernel
def _keep_proposal(
    entries: NDArray[np.int64], keys: NDArray[np.int32], chosen: NDArray[np.int64], default_key: int
) -> int:
    """Raise each present entry's key to the next one chosen, and return the default's likewise."""
    i, new_default_key = 0, default_key
    for bucket in range(len(chosen)):
        key = signed(keys[chosen[bucket]])
        while i < len(entries) and rank_of(entries[i]) <= key:
            entries[i], i = key << 32 | row_of(entries[i]), i + 1
        if default_key <= key and (bucket == 0 or keys[chosen[bucket - 1]] < default_key):
            new_default_key = key
    return new_default_key


@kernel
def _threshold(search: Search, column: int, low: int, high: int, is_backward: bool) -> float:
    """Between two ranks that are neighbours in the node. `high` is NONE after the last."""
    features, ranks = search.columns.features, search.spans.ranks
    if features.n_codes[column]:
        return float(
            features.edges[features.first_edge[column] + (high - 1 if is_backward else low)]
        )
    if high == NONE:
        return math.inf
    values = ranks.values[ranks.first[column] :]
    return between(values[low], values[low + 1 if search.proposal == BY_TREE else high])
