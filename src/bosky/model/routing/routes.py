"""A forest's splits, rearranged so that a step down a tree is one integer comparison.

Each column that the trees use is read as integer *keys*: a category's code, or a number's bits
made to sort as the number does. A missing value takes the lowest key for splits that send it left
and the highest for those that send it right, so a column is read into one or two *slots*.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.deriving import Recipes
from bosky.data.schema import Schema
from bosky.model.forest import LEAF, Forest
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.team import Call
from bosky.runtime.vectors import LANES, bits_of, lane_of, repeat, select

LOWEST_KEY, HIGHEST_KEY = -(2**63), 2**63 - 1

# All rows walk a level in lockstep if this share of them needs it, and the levels so far fit in
# the cache. Beyond that, it pays to drop those that have arrived and to prefetch for the others.
_LOCKSTEP_SHARE, _LOCKSTEP_SPLITS, _MAX_LOCKSTEP = 0.3, 2**12, 24

# All that a step reads lies in one cache line, since in a large tree each step misses the cache.
STEP = np.dtype([("cut", np.int64), ("offset", np.uint32), ("left", np.uint32)], align=True)
HAS_SET = 1  # Added to an offset, which is otherwise a multiple of LANES.


class Routes(NamedTuple):
    """From a node, a row moves to its step's `left + (key at offset > cut)`.

    Keys lie in tiles of (slots, LANES rows). A leaf leads to itself, by reading slot 0, which
    always has the lowest key; that frees its cut to hold the bits of its weighted first value.
    Every code passes the cut of a split by a set, and the set takes its own back to the left. That
    cut is the lowest key, plus the count of the set's words times 2³², plus the place of the first.
    """

    forest: Forest
    # Per *input*: a column that the trees split, or that a split column is derived from.
    column: NDArray[np.int64]
    is_category: NDArray[np.bool_]
    first_slot: NDArray[np.int64]  # One extra entry, at the end.
    # Per slot.
    missing_key: NDArray[np.int64]
    # Per tree, and last for the whole forest.
    has_sets: NDArray[np.bool_]
    depth: NDArray[np.int64]
    n_lockstep: NDArray[np.int64]  # Levels that all rows walk, with no test for a leaf.
    # Per node.
    steps: NDArray[Any]  # Of STEP.
    words: NDArray[np.int64]  # A zero, and then each set with a zero after it.


class _Planning(NamedTuple):
    slot_of_way: NDArray[np.int64]  # A way is twice a column, plus 1 if missing values go left.
    is_category: NDArray[np.bool_]
    depths: NDArray[np.int32]  # Of the nodes of one tree.
    levels: NDArray[np.float64]  # (2, _MAX_LOCKSTEP + 1): its splits, and their cover, by depth.


def plan_routes(forest: Forest, schema: Schema, recipes: Recipes) -> Routes:
    """The last columns of `schema` are those that `recipes` derive."""
    largest = int(np.diff(forest.first_node).max(initial=0))
    slot_of_way = np.zeros(2 * len(schema), np.int64)
    depths, levels = np.empty(largest, np.int32), np.empty((2, _MAX_LOCKSTEP + 1))
    planning = _Planning(slot_of_way, schema.is_category, depths, levels)
    Call(_mark_ways, forest, planning, is_long=True)()
    ways = np.flatnonzero(slot_of_way)
    is_input = (slot_of_way[::2] | slot_of_way[1::2]).astype(np.bool_)
    for index in np.flatnonzero(is_input[len(schema) - len(recipes.operation) :]):
        is_input[recipes.sources[index, : recipes.n_sources[index]]] = True
    slot_of_way[ways] = np.arange(1, len(ways) + 1)
    column = np.flatnonzero(is_input)
    routes = Routes(
        forest=forest,
        column=column,
        is_category=schema.is_category[column],
        first_slot=np.append(np.searchsorted(ways, 2 * column), len(ways)) + 1,
        missing_key=np.append(LOWEST_KEY, np.where(ways & 1, LOWEST_KEY, HIGHEST_KEY)),
        has_sets=np.zeros(forest.n_trees + 1, np.bool_),
        depth=np.zeros(forest.n_trees + 1, np.int64),
        n_lockstep=np.zeros(forest.n_trees + 1, np.int64),
        steps=np.empty(len(forest.left), STEP),
        words=np.zeros(2 * len(forest.words) + 1, np.int64),
    )
    Call(_write_steps, planning, routes, is_long=True)()
    return routes


@kernel
def keys_of(numbers: Any, is_category: bool, missing_key: int) -> Any:
    """For a vector of cells, integers that sort as they do. Both zeros have the same one."""
    if is_category:  # Adding 2^52 leaves a whole number in the low bits.
        keys = bits_of(numbers + 2.0**52) & (2**52 - 1)
    else:
        magnitudes = bits_of(numbers) & HIGHEST_KEY
        keys = select(numbers < 0.0, 0 - magnitudes, magnitudes)
    return select(numbers >= -np.inf, keys, missing_key)


@kernel
def key_of(number: float, is_category: bool) -> int:
    """For one cell that is not missing."""
    return int(lane_of(keys_of(repeat(number), is_category, 0), 0))


@kernel
def _count_lockstep(planning: _Planning, depth: int) -> int:
    n_splits, covers = planning.levels[0], planning.levels[1]
    count, total = 0, n_splits[0]
    while count < min(depth, _MAX_LOCKSTEP) and covers[count] >= _LOCKSTEP_SHARE * covers[0]:
        if total > _LOCKSTEP_SPLITS:
            return count
        count += 1
        total += n_splits[count]
    return depth if depth - count <= 2 else count  # Dropping rows would cost as much as these.


@kernel
def _way_of(forest: Forest, node: int) -> int:
    return int(2 * forest.feature[node] + forest.missing_left[node])


@task
def _mark_ways(_: int, __: int, forest: Forest, planning: _Planning) -> None:
    for node in range(len(forest.feature)):
        is_split = forest.feature[node] != LEAF
        planning.slot_of_way[select(is_split, _way_of(forest, node), 0)] |= is_split


@task
def _write_steps(_: int, __: int, planning: _Planning, routes: Routes) -> None:
    forest, depths, n_trees = routes.forest, planning.depths, len(routes.forest.output)
    next_word = 1
    for tree in range(n_trees):
        root, end = forest.first_node[tree], forest.first_node[tree + 1]
        depths[0] = depth = 0
        for level in range(_MAX_LOCKSTEP + 1):
            planning.levels[0, level] = planning.levels[1, level] = 0
        for node in range(root, end):
            step, left = routes.steps[node], forest.left[node]
            if forest.feature[node] == LEAF:
                step.cut = reinterpret(forest.weight[tree] * forest.value[node, 0], np.int64)
                step.offset, step.left = 0, node
                continue
            step.offset = planning.slot_of_way[_way_of(forest, node)] * LANES
            step.left = root + left
            first_word = forest.first_word[node]
            n_words = forest.first_word[node + 1] - first_word
            if n_words:
                step.cut = LOWEST_KEY + (n_words << 32) + next_word
                step.offset += HAS_SET
                for i in range(n_words):
                    routes.words[next_word + i] = forest.words[first_word + i]
                next_word += n_words + 1
            elif planning.is_category[forest.feature[node]]:
                step.cut = int(min(max(forest.threshold[node], -1.0), 2.0**62) // 1)
            else:
                step.cut = key_of(forest.threshold[node], False)
            depths[left] = depths[left + 1] = depths[node - root] + 1
            depth = max(depth, depths[left])
            level = min(depths[node - root], _MAX_LOCKSTEP)
            planning.levels[0, level] += 1
            planning.levels[1, level] += forest.cover[node]
        routes.has_sets[tree] = forest.first_word[end] > forest.first_word[root]
        routes.depth[tree] = depth
        routes.has_sets[n_trees] |= routes.has_sets[tree]
        routes.depth[n_trees] = max(routes.depth[n_trees], depth)
        routes.n_lockstep[tree] = _count_lockstep(planning, depth)
        routes.n_lockstep[n_trees] += routes.n_lockstep[tree]
    routes.n_lockstep[n_trees] = -(-routes.n_lockstep[n_trees] // max(n_trees, 1))  # The mean.
