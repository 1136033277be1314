"""The top splits of each tree, rearranged so that one vector operation decides many rows.

A tree's *crown* is all of it if it has at most 256 leaves, and else its first levels. Its splits
read one byte a row from a *strip*. A strip holds a number's rank among up to 255 of its column's
thresholds, or for a category eight bits, each of which says that one split sends it right.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import LEAF, Forest
from bosky.model.routing.routes import Routes
from bosky.runtime.compiler import task
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.team import Call

FAN = 16  # Thresholds that are compared at once. Two such rounds find a rank.
MAX_SPLITS = 255
RUN_TREES = 4
SIGN = 128  # This bit is stored flipped, since most processors compare bytes only as signed.
_SPLITS_OF_LARGE_TREES = 127  # Seven levels. The next would cost more than a step of a walk.
_PAGE_EDGES = 255
_IDLE = -1

# Rows at position `at` whose `byte & mask` is above `cut` go right, to position `to`.
# Those four fill 32 bits each, since most processors can repeat that much for free as they load.
SPLIT = np.dtype(
    [("strip", np.uint32), *((name, np.uint32) for name in ("mask", "cut", "at", "to"))], align=True
)
# It has `size` edges, or `size` bytes of sets, from `first`. `missing` is a missing value's byte.
STRIP = np.dtype(
    [("first", np.int64), ("size", np.int32), ("is_sets", np.bool_), ("missing", np.uint8)],
    align=True,
)


class Crowns(NamedTuple):
    """Rows start at position 0. A split moves those that go right to a new position.

    Those that go left stay, so a position stands for a node, then its left child, and so on.
    Splits come in pairs in which neither is the other's child, so both can be decided at once.
    """

    needs_keys: bool  # Whether any tree goes on below its crown.
    # Per tree.
    first_pair: NDArray[np.int64]  # One extra entry.
    first_position: NDArray[np.int64]  # One extra entry.
    is_whole: NDArray[np.bool_]
    is_joined: NDArray[np.bool_]  # Whether it is in a run of RUN_TREES that can be added at once.
    n_levels: NDArray[np.int64]  # That every row has passed, unless it has reached a leaf.
    # Per split.
    splits: NDArray[Any]  # Of SPLIT.
    # Per position.
    node: NDArray[np.int64]  # The one that it stands for at the end.
    worth: NDArray[np.float64]  # That leaf's weighted first value.
    # Per input of the routes, and one extra.
    first_strip: NDArray[np.int64]
    strips: NDArray[Any]  # Of STRIP.
    # Each page of edges, padded with infinity, follows the last edge of each FAN of them.
    edges: NDArray[np.float64]
    sets: NDArray[np.uint8]  # A byte for each code. The last also serves all higher codes.


class _Choice(NamedTuple):
    nodes: NDArray[np.int64]  # Of each split; or _IDLE, where it only fills a pair.
    queue: NDArray[np.int64]  # (2, nodes of a crown): their positions and depths.


def _blank_crowns(n_splits: NDArray[np.int64], is_whole: NDArray[np.bool_]) -> Crowns:
    first_position = np.append(0, np.cumsum(n_splits + 1))
    return Crowns(
        needs_keys=not (len(is_whole) and is_whole.all()),
        first_pair=np.zeros_like(first_position),
        first_position=first_position,
        is_whole=is_whole,
        is_joined=np.zeros_like(is_whole),
        n_levels=np.zeros(len(n_splits), np.int64),
        splits=np.zeros(2 * n_splits.sum(), SPLIT),
        node=np.empty(first_position[-1], np.int64),
        worth=np.empty(first_position[-1]),
        first_strip=np.zeros(0, np.int64),
        strips=np.zeros(0, STRIP),
        edges=np.zeros(0),
        sets=np.zeros(0, np.uint8),
    )


NO_CROWNS = _blank_crowns(np.zeros(0, np.int64), np.zeros(0, np.bool_))


def plan_crowns(routes: Routes) -> Crowns:
    forest = routes.forest
    n_splits = np.diff(forest.first_node) // 2
    is_whole = n_splits <= MAX_SPLITS
    crowns = _blank_crowns(np.where(is_whole, n_splits, _SPLITS_OF_LARGE_TREES), is_whole)
    in_runs = forest.n_trees - forest.n_trees % RUN_TREES
    outputs = np.where(is_whole, forest.output, -1)[:in_runs].reshape(-1, RUN_TREES)
    is_joined = (outputs == outputs[:, :1]).all(axis=1) & (outputs[:, 0] >= 0)
    crowns.is_joined[:in_runs] = is_joined.repeat(RUN_TREES)
    nodes = np.full(len(crowns.splits), _IDLE)
    Call(_choose, routes, crowns, _Choice(nodes, np.empty((2, 2 * MAX_SPLITS + 1), np.int64)))()
    nodes = nodes[: 2 * crowns.first_pair[-1]]
    crowns = crowns._replace(splits=crowns.splits[: len(nodes)].copy())

    has_set = forest.first_word[nodes + 1] > forest.first_word[nodes]
    by_rank, by_set = np.flatnonzero(~has_set & (nodes != _IDLE)), np.flatnonzero(has_set)
    crowns.splits["cut"][nodes == _IDLE] = crowns.splits["mask"][nodes == _IDLE] = 255
    rank_strips, rank_columns, edges = _plan_ranks(forest, nodes, by_rank, crowns.splits)
    set_strips, set_columns = _plan_sets(forest, nodes, by_set, crowns.splits)
    crowns.splits["strip"][by_set] += len(rank_strips)
    columns = np.append(rank_columns, set_columns)
    order = np.argsort(columns, kind="stable")
    crowns.splits["strip"] = np.argsort(order)[crowns.splits["strip"]]
    crowns = crowns._replace(
        first_strip=np.append(np.searchsorted(columns[order], routes.column), len(columns)),
        strips=np.concatenate([rank_strips, set_strips], dtype=STRIP)[order],
        edges=edges,
        sets=np.full(set_strips["size"].sum(), 255, np.uint8),
    )
    if len(by_set):
        Call(_write_sets, forest, crowns, _Choice(nodes, np.empty((2, 0), np.int64)))()
    crowns.splits["cut"] ^= crowns.splits["mask"] & SIGN
    crowns.strips["missing"] ^= SIGN
    crowns.sets[:] ^= SIGN
    for name in ("mask", "cut", "at", "to"):
        crowns.splits[name] *= 0x01010101
    return crowns


def _plan_ranks(
    forest: Forest, nodes: NDArray[np.int64], chosen: NDArray[np.int64], splits: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float64]]:
    """Fill in the chosen splits. Returns their strips, the column of each, and the edges."""
    nodes = nodes[chosen]
    numbers, number_of = np.unique(forest.threshold[nodes], return_inverse=True)
    base = max(len(numbers), 1)
    pairs = forest.feature[nodes].astype(np.int64) * base + number_of
    pairs, edge_of = np.unique(pairs, return_inverse=True)
    columns, thresholds = pairs // base, numbers[pairs % base]
    rank, page = _deal(columns, _PAGE_EDGES)
    n_edges = np.bincount(page)
    room = FAN * (2 + n_edges // FAN)
    first = np.cumsum(room) - room
    edges = np.full(room.sum(), np.inf)
    edges[first[page] + FAN + rank] = thresholds
    is_last = rank % FAN == FAN - 1
    edges[(first[page] + rank // FAN)[is_last]] = thresholds[is_last]

    # A page has a strip for each way that its splits send missing values.
    ways, strip_of = np.unique(2 * page[edge_of] + forest.missing_left[nodes], return_inverse=True)
    splits["strip"][chosen], splits["cut"][chosen] = strip_of, rank[edge_of]
    splits["mask"][chosen] = 255
    strips = np.zeros(len(ways), STRIP)
    strips["first"], strips["size"] = first[ways >> 1], n_edges[ways >> 1]
    strips["missing"] = np.where(ways & 1, 0, 255)
    return strips, columns[rank == 0][ways >> 1], edges


def _plan_sets(
    forest: Forest, nodes: NDArray[np.int64], chosen: NDArray[np.int64], splits: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Fill in the chosen splits. Returns their strips, and the column of each."""
    chosen = chosen[np.argsort(forest.feature[nodes[chosen]], kind="stable")]
    nodes = nodes[chosen]
    bit, strip_of = _deal(forest.feature[nodes], 8)
    splits["strip"][chosen], splits["mask"][chosen] = strip_of, 1 << bit
    starts = np.flatnonzero(bit == 0)
    n_words = forest.first_word[nodes + 1] - forest.first_word[nodes]
    strips = np.zeros(len(starts), STRIP)
    strips["size"] = sizes = 64 * np.maximum.reduceat(n_words, starts) + 1
    strips["first"], strips["is_sets"] = np.cumsum(sizes) - sizes, True
    strips["missing"] = np.add.reduceat(~forest.missing_left[nodes] << bit, starts)
    return strips, forest.feature[nodes[starts]]


def _deal(columns: NDArray[Any], size: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Deal sorted items into hands of one column and at most `size`: their places, and hands."""
    place = (np.arange(len(columns)) - np.searchsorted(columns, columns)) % size
    return place, np.cumsum(place == 0) - 1


@task
def _choose(_: int, __: int, routes: Routes, crowns: Crowns, choice: _Choice) -> None:
    """Take each tree's splits breadth first, until its crown is full."""
    forest, positions, depths = routes.forest, choice.queue[0], choice.queue[1]
    for tree in range(len(crowns.is_whole)):
        first, i = crowns.first_position[tree], 2 * crowns.first_pair[tree]
        node_at, n_splits = crowns.node[first:], crowns.first_position[tree + 1] - first - 1
        node_at[0] = forest.first_node[tree]
        positions[0] = depths[0] = head = 0
        for k in range(n_splits):
            while forest.feature[node_at[positions[head]]] == LEAF:
                head += 1
            at = positions[head]
            is_child_of_last = (head + 1) // 2 == k
            i += i % 2 * is_child_of_last
            choice.nodes[i], crowns.splits[i].at, crowns.splits[i].to = node_at[at], at, k + 1
            left = routes.steps[node_at[at]].left
            node_at[at], node_at[k + 1] = left, left + 1
            positions[2 * k + 1], positions[2 * k + 2] = at, k + 1
            depths[2 * k + 1] = depths[2 * k + 2] = depths[head] + 1
            head, i = head + 1, i + 1
        crowns.first_pair[tree + 1], crowns.n_levels[tree] = (i + 1) // 2, depths[head]
        for at in range(n_splits + 1):
            crowns.worth[first + at] = reinterpret(routes.steps[node_at[at]].cut, np.float64)


@task
def _write_sets(_: int, __: int, forest: Forest, crowns: Crowns, choice: _Choice) -> None:
    for i in range(len(choice.nodes)):
        split, node = crowns.splits[i], choice.nodes[i]
        if node == _IDLE:
            continue
        words = forest.words[forest.first_word[node] : forest.first_word[node + 1]]
        sets = crowns.sets[crowns.strips[split.strip].first :]
        for code in range(64 * len(words)):
            sets[code] -= split.mask * (np.int64(words[code >> 6]) >> (code & 63) & 1)
