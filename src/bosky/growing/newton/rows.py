"""Which rows are in which node.

Rows are taken in blocks, which threads partition independently and which fit in cache. In a block,
a node owns one span of the sampled rows, and one of the *passengers*: unsampled and validation
rows, which follow the splits but add to no sum.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import Features
from bosky.binning.lists import Lists
from bosky.binning.matrix import BinnedMatrix
from bosky.growing.newton.nodes import ROOT, Tree
from bosky.growing.newton.routing import bin_by_threshold
from bosky.growing.newton.rules import Rules
from bosky.growing.newton.sums import round_pair
from bosky.objectives.gradients import Gradients
from bosky.runtime.collective import Shard
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import signed
from bosky.runtime.random import uniform
from bosky.runtime.vectors import LANES, load, permute, store

MAX_BLOCK_ROWS = 2**16 - 64  # So that a position in a block takes 16 bits.
MIN_BLOCK_ROWS = 2000  # Fewer are partitioned sooner than they are handed to another thread.
PREFETCH_ROWS = 48
SAMPLED, PASSENGERS = 0, 1
START, STOP = 0, 1

# For each pattern of eight rows going left or right, the shuffle that sends them to the two ends.
_IS_LEFT = np.unpackbits(np.arange(2**LANES, dtype=np.uint8)[:, np.newaxis], axis=1)
_SHUFFLES = np.argsort(np.where(_IS_LEFT, np.arange(LANES), 2 * LANES - np.arange(LANES)))


class Rows(NamedTuple):
    n_training_blocks: int
    first_row: NDArray[np.int64]  # Per block, and one extra entry.
    # On a cluster. Otherwise the first is empty, and the second 0.
    numbers: NDArray[np.int64]  # Of the training rows, in the whole table.
    n_elsewhere: NDArray[np.int64]  # Per node: the sampled rows that other workers hold.
    features: Features
    bins: NDArray[np.uint8]
    lists: Lists
    pairs: NDArray[np.int64]  # Per training row.
    remainders: NDArray[np.int32]  # Per row: what rounding took from its pair.
    totals: NDArray[np.int64]  # The sum of the pairs in each block.
    # (2, rows): rows within their block. A node's are in the half for its depth's parity. There is
    # room at the end for looking ahead.
    order: NDArray[np.uint16]
    spans: NDArray[np.uint16]  # (blocks, SAMPLED or PASSENGERS, nodes, START or STOP)
    # Per pattern.
    shuffles: NDArray[np.uint16]
    n_left: NDArray[np.int64]


def new_rows(matrix: BinnedMatrix, n_threads: int, capacity: int, shard: Shard | None) -> Rows:
    n_training, n_rows = matrix.n_training_rows, matrix.bins.shape[1]
    training = _divide(0, n_training, max(1, min(n_threads, n_training // MIN_BLOCK_ROWS)))
    first_row = np.append(training, _divide(n_training, n_rows, 1)[1:])
    return Rows(
        n_training_blocks=len(training) - 1,
        first_row=first_row,
        numbers=shard.row_numbers if shard else np.empty(0, np.int64),
        n_elsewhere=np.zeros(capacity, np.int64),
        features=matrix.features,
        bins=matrix.bins,
        lists=matrix.lists,
        pairs=np.empty(n_training, np.int64),
        totals=np.zeros(len(first_row) - 1, np.int64),
        order=np.empty((2, n_rows + PREFETCH_ROWS), np.uint16),
        spans=np.empty((len(first_row) - 1, 2, capacity, 2), np.uint16),
        shuffles=_SHUFFLES.astype(np.uint16),
        n_left=_IS_LEFT.sum(axis=1, dtype=np.int64),
        remainders=np.empty(n_rows, np.int32),
    )


def _divide(start: int, stop: int, multiple: int) -> NDArray[np.int64]:
    n_blocks = multiple * -(-(stop - start) // (multiple * MAX_BLOCK_ROWS))
    return start + np.arange(n_blocks + 1) * (stop - start) // max(n_blocks, 1)


@task
def start_rows(
    block: int, _: int, rows: Rows, gradients: Gradients, tree: Tree, rules: Rules
) -> None:
    """Put a block's rows into the root, draw the sample, and make its pairs."""
    first, stop = rows.first_row[block], rows.first_row[block + 1]
    order, state = rows.order[0][first:stop], tree.state[0]
    n_sampled = 0
    for i in range(len(order)):
        order[i] = i
    if block < rows.n_training_blocks:
        gradient, hessian = gradients.gradient[first:stop], gradients.hessian[first:stop]
        pairs, remainders, total = rows.pairs[first:stop], rows.remainders[first:stop], 0
        gradient_scale = np.float32(state.gradient_scale)
        hessian_scale = np.float32(state.hessian_scale)
        for i in range(len(pairs)):
            pair, remainder = round_pair(gradient[i] * gradient_scale, hessian[i] * hessian_scale)
            pairs[i], remainders[i] = pair, remainder
            total += pair
        n_sampled = len(order)
        if rules.row_share < 1:
            n_sampled = _draw_sample(rows, order, first, state.key, rules.row_share)
            for i in range(n_sampled, len(order)):
                total -= pairs[order[i]]
        rows.totals[block] = total
    _set_span(rows.spans[block, SAMPLED], ROOT, 0, n_sampled)
    _set_span(rows.spans[block, PASSENGERS], ROOT, n_sampled, len(order))


@kernel
def _draw_sample(
    rows: Rows, order: NDArray[np.uint16], first_row: int, key: int, share: float
) -> int:
    front, back = 0, len(order) - 1
    for i in range(len(order)):
        number = rows.numbers[first_row + i] if len(rows.numbers) else first_row + i
        is_drawn = uniform(key, number) < share
        order[front] = order[back] = i
        front, back = front + is_drawn, back - 1 + is_drawn
    return front


@task
def partition_rows(block: int, _: int, rows: Rows, tree: Tree) -> None:
    """Divide the rows of each parent in the batch between its children."""
    first = rows.first_row[block]
    for position in range(tree.state[0].n_parents):
        parent = tree.parents[position]
        node, goes_left = tree.nodes[parent], tree.goes_left[parent]
        bins = rows.bins[rows.features.row[node.feature]][first:]
        source, target = rows.order[node.depth & 1][first:], rows.order[~node.depth & 1][first:]
        for kind in range(2):
            spans = rows.spans[block, kind]
            start, stop = signed(spans[parent, START]), signed(spans[parent, STOP])
            prepare_bins(rows, block, node, source[start:stop], bins)
            middle = _divide_span(rows, source, target, start, stop, bins, goes_left)
            _set_span(spans, node.left, start, middle)
            _set_span(spans, node.left + 1, middle, stop)


@kernel
def prepare_bins(
    rows: Rows, block: int, node: Any, order: NDArray[np.uint16], bins: NDArray[np.uint8]
) -> None:
    if len(order) and rows.features.is_listed[node.column]:
        first, stop = rows.first_row[block], rows.first_row[block + 1]
        bin_by_threshold(rows.lists, node, first, stop, order, bins)


@kernel
def _divide_span(
    rows: Rows,
    source: NDArray[np.uint16],
    target: NDArray[np.uint16],
    start: int,
    stop: int,
    bins: NDArray[np.uint8],
    goes_left: NDArray[np.uint8],
) -> int:
    """Rows are written to both ends, and each end moves past its own, so there is no branch.

    The right child's rows come out reversed, which memory serves just as well.
    """
    front, back = start, stop
    while back - front >= 2 * LANES:
        pattern = 0
        for lane in range(LANES):
            pattern = 2 * pattern + goes_left[bins[source[start + lane]]]
        shuffled = permute(load(source, start), load(rows.shuffles, pattern * LANES))
        store(target, front, shuffled)
        store(target, back - LANES, shuffled)
        n_left = rows.n_left[pattern]
        start, front, back = start + LANES, front + n_left, back - LANES + n_left
    for i in range(start, stop):
        is_left = signed(goes_left[bins[source[i]]])
        target[front] = target[back - 1] = source[i]
        front, back = front + is_left, back - 1 + is_left
    return front


@kernel
def count_sampled_rows(rows: Rows, node: int) -> int:
    count = int(rows.n_elsewhere[node])
    for block in range(rows.n_training_blocks):
        span = rows.spans[block, SAMPLED, node]
        count += signed(span[STOP]) - signed(span[START])
    return count


@kernel
def _set_span(spans: NDArray[np.uint16], node: int, start: int, stop: int) -> None:
    spans[node, START], spans[node, STOP] = start, stop
