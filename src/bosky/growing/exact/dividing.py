"""Finds the side of each row of a node that is split at its best cut."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import MISSING_RANK, Ranks, rank_of, row_of
from bosky.growing.exact.buckets import NO_BUCKETS
from bosky.growing.exact.columns import Lookup
from bosky.growing.exact.nodes import Tree
from bosky.growing.exact.runs import fetch_run, reads_table
from bosky.growing.exact.work import Work
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import signed
from bosky.runtime.vectors import select


@kernel
def mark_cut(ranks: Ranks, lookup: Lookup, tree: Tree, work: Work, node: Any) -> None:
    """Fill `work.goes_right` and `tree.sides` for the node's split."""
    goes_right = work.goes_right
    rows, has_buckets = tree.rows[node.start : node.stop], False
    codes, words = ranks.values[ranks.first[node.column] :], tree.words[node.first_word :]
    source, start, stop = work.entries, 0, 0
    if work.keeps_runs:
        position = node.first_run
        while tree.runs[position].column != node.column:
            position += 1
        start, stop = tree.runs[position].start, tree.runs[position].stop
        source = ranks.entries if reads_table(ranks, node) else source
    elif work.buckets.position[node.column] == NO_BUCKETS:
        stop = fetch_run(ranks, lookup, tree, work, node, node.column, False)
    else:  # Only the bucket that the cut lies in needs its entries.
        position, source, has_buckets = work.buckets.position[node.column], ranks.entries, True
        for bucket in range(work.buckets.n_buckets[position]):
            span = work.buckets.spans[position, bucket]
            work.counts[bucket] = _goes_right(node, span.low, codes, words)
            if span.low <= node.last_left < span.high:
                start, stop = span.start, span.stop
        bucket_of = work.buckets.codes[position]
        for i in range(len(rows)):
            goes_right[rows[i]] = work.counts[bucket_of[rows[i]]]
    entries = source[start:stop]
    if len(entries) < len(rows) and not has_buckets:
        default_right = _goes_right(node, ranks.default_rank[node.column], codes, words)
        for i in range(len(rows)):
            goes_right[rows[i]] = default_right
    for i in range(len(entries)):
        goes_right[row_of(entries[i])] = _goes_right(node, rank_of(entries[i]), codes, words)
    sides, n_right = tree.sides[node.start :], 0
    for i in range(len(rows)):
        sides[i] = is_right = goes_right[rows[i]]
        n_right += signed(is_right)
    node.first_side, node.side_bit, node.n_right = node.start, 0, n_right


@kernel
def _goes_right(
    node: Any, rank: int, codes: NDArray[np.float64], words: NDArray[np.uint64]
) -> bool:
    if node.n_words == 0:
        return bool(select(rank == MISSING_RANK, node.missing_left != 1, rank > node.last_left))
    if rank == MISSING_RANK:
        return True
    code = int(codes[rank])
    return bool(code >> 6 >= node.n_words or not signed(words[code >> 6]) >> (code & 63) & 1)
