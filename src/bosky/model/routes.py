"""A forest's splits, rearranged so that a step down a tree is one integer comparison.

Each column that the trees use is read as integer *keys*: a category's code, or a number's bits
made to sort as the number does. A missing value takes the lowest key for splits that send it left
and the highest for those that send it right, so a column is read into one or two *slots*.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Schema
from bosky.model.forest import LEAF, Forest
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.team import Call
from bosky.runtime.vectors import select

LOWEST_KEY, HIGHEST_KEY = -(2**63), 2**63 - 1

_MAX_BLOCK_KEYS = 2**19  # 4 MB of scratch for each thread.
_MAX_BLOCK_WALKS = 2**21  # Rows times trees in one task, which Ctrl-C has to wait for.
_MAX_LOCKSTEP = 10  # Further down, too many rows would be idling in their leaves.

# All that a step reads lies in one cache line, since in a large tree each step misses the cache.
STEP = np.dtype([("cut", np.int64), ("offset", np.uint32), ("left", np.uint32)], align=True)


class Routes(NamedTuple):
    """From a node, a row moves to its step's `left + (keys[offset + row] > cut)`.

    Children are numbered within their tree. A leaf leads to itself. At a category split only a
    missing value can pass the cut, and the node's set decides the rest.
    """

    block_rows: int  # The keys in a slot.
    # Per slot, in order of column.
    column: NDArray[np.int64]
    is_category: NDArray[np.bool_]
    missing_key: NDArray[np.int64]
    # Per tree.
    has_sets: NDArray[np.bool_]
    n_lockstep: NDArray[np.int64]  # Levels that all rows walk, with no test for a leaf or a set.
    is_deeper: NDArray[np.bool_]  # Whether a row may have further to go after those.
    # Per node.
    steps: NDArray[Any]  # Of STEP.


class _Planning(NamedTuple):
    slot_of_way: NDArray[np.int64]  # A way is twice a column, plus 1 if missing values go left.
    depths: NDArray[np.int32]  # Of the nodes of one tree.


def plan_routes(forest: Forest, schema: Schema) -> Routes:
    largest = int(np.diff(forest.first_node).max(initial=0))
    planning = _Planning(np.zeros(2 * len(schema), np.int64), np.empty(largest, np.int32))
    Call(_mark_ways, forest, planning)()
    ways = np.flatnonzero(planning.slot_of_way)
    planning.slot_of_way[ways] = np.arange(len(ways))
    column = ways >> 1
    routes = Routes(
        block_rows=_choose_block_rows(forest, len(ways)),
        column=column,
        is_category=np.array([schema.columns[i].is_category for i in column.tolist()], np.bool_),
        missing_key=np.where(ways & 1, LOWEST_KEY, HIGHEST_KEY),
        has_sets=np.empty(forest.n_trees, np.bool_),
        n_lockstep=np.empty(forest.n_trees, np.int64),
        is_deeper=np.empty(forest.n_trees, np.bool_),
        steps=np.empty(len(forest.left), STEP),
    )
    Call(_write_steps, forest, planning, routes)()
    return routes


def _choose_block_rows(forest: Forest, n_slots: int) -> int:
    """Few rows keep the keys in cache; many repay the cost of bringing a big tree into it."""
    n_trees = max(forest.n_trees, 1)
    wanted = min(max(len(forest.feature) // n_trees // 2, 128), 2**14)
    allowed = min(_MAX_BLOCK_KEYS // max(n_slots, 1), _MAX_BLOCK_WALKS // n_trees)
    # An odd number of cache lines, so that the slots do not compete for the same cache sets.
    return 8 * (min(wanted, allowed) // 8 | 1)


@kernel
def key_of(number: float) -> int:
    """An integer that sorts as the number does. Both zeros have the same one."""
    magnitude = reinterpret(number, np.int64) & HIGHEST_KEY
    return int(select(number < 0, -magnitude, magnitude))


@kernel
def _way_of(forest: Forest, node: int) -> int:
    return int(2 * forest.feature[node] + forest.missing_left[node])


@task
def _mark_ways(_: int, __: int, forest: Forest, planning: _Planning) -> None:
    for node in range(len(forest.feature)):
        is_split = forest.feature[node] != LEAF
        planning.slot_of_way[select(is_split, _way_of(forest, node), 0)] |= is_split


@task
def _write_steps(_: int, __: int, forest: Forest, planning: _Planning, routes: Routes) -> None:
    depths = planning.depths
    for tree in range(len(forest.output)):
        root, end = forest.first_node[tree], forest.first_node[tree + 1]
        depths[0] = depth = 0
        for node in range(root, end):
            step, left = routes.steps[node], forest.left[node]
            if forest.feature[node] == LEAF:
                step.cut, step.offset, step.left = HIGHEST_KEY, 0, node - root
                continue
            slot = planning.slot_of_way[_way_of(forest, node)]
            step.offset, step.left = slot * routes.block_rows, left
            if forest.first_word[node + 1] > forest.first_word[node]:
                step.cut = LOWEST_KEY
            elif routes.is_category[slot]:
                step.cut = int(min(max(forest.threshold[node], -1.0), 2.0**62) // 1)
            else:
                step.cut = key_of(forest.threshold[node])
            depths[left] = depths[left + 1] = depths[node - root] + 1
            depth = max(depth, depths[left])
        routes.has_sets[tree] = has_sets = forest.first_word[end] > forest.first_word[root]
        routes.n_lockstep[tree] = 0 if has_sets else min(depth, _MAX_LOCKSTEP)
        routes.is_deeper[tree] = depth > routes.n_lockstep[tree]
