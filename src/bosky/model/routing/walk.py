"""Takes *walkers* down trees a step at a time: many rows in one tree, or one row in many trees.

`walkers[0]` holds the node of each. Their steps overlap, so none waits for another's loads.
"""

import numpy as np
from numpy.typing import NDArray

from bosky.model.routing.routes import HAS_SET, LOWEST_KEY, STEP, Routes
from bosky.model.routing.sweep import GROUP_ROWS
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import prefetch, signed
from bosky.runtime.memory import CACHE_LINE
from bosky.runtime.vectors import LANES, minimum

Integers = NDArray[np.int64]

_ABREAST = 32  # Walkers enough to hide the wait for a load, whose keys still fit in the cache.
_STEPS_PER_LINE = CACHE_LINE // STEP.itemsize


@kernel
def place_of(routes: Routes, row: int) -> int:
    """Where a row's key for slot 0 lies."""
    return (row & -LANES) * len(routes.missing_key) + (row & (LANES - 1))


@kernel
def prefetch_tree(routes: Routes, tree: int, first: int, n_rows: int) -> None:
    """Start loading a group's share of a tree, if the block has rows enough to visit most of it."""
    first_node = routes.forest.first_node
    if tree + 1 < len(first_node):
        root, n_nodes = first_node[tree], first_node[tree + 1] - first_node[tree]
        if n_nodes <= 2 * _STEPS_PER_LINE * n_rows:
            stop = min(first + GROUP_ROWS, n_rows)
            for node in range(n_nodes * first // n_rows, n_nodes * stop // n_rows, _STEPS_PER_LINE):
                prefetch(routes.steps, root + node)


@kernel
def walk(
    routes: Routes,
    tree: int,
    keys: Integers,
    walkers: Integers,
    count: int,
    level: int,
    stride: int,
) -> None:
    """Take `count` walkers from a level to their leaves. `tree` may be one past the last, for all.

    `stride` is 1 if each has a row, and 0 if they share one.
    """
    nodes, n_levels = walkers[0], routes.n_lockstep[tree] - level
    if n_levels > 0:
        if routes.has_sets[tree]:  # Compiled twice, since a step with no sets is far shorter.
            _walk_in_lockstep(routes, keys, nodes, count, n_levels, stride, True)
        else:
            _walk_in_lockstep(routes, keys, nodes, count, n_levels, stride, False)
    if routes.n_lockstep[tree] < routes.depth[tree]:
        _walk_to_leaves(routes, keys, nodes, walkers[1], count, stride, routes.has_sets[tree])


@kernel
def _walk_in_lockstep(
    routes: Routes,
    keys: Integers,
    nodes: Integers,
    count: int,
    n_levels: int,
    stride: int,
    has_sets: bool,
) -> None:
    """There is room for a whole last LANES. Whatever keys and nodes lie there lead to some node."""
    for first in range(0, count, _ABREAST):
        for _ in range(n_levels):
            for i in range(first, min(first + _ABREAST, count), LANES):
                tile = keys[place_of(routes, i * stride) :]
                for lane in range(LANES):
                    nodes[i + lane] = _step(routes, tile, nodes[i + lane], lane * stride, has_sets)


@kernel
def _walk_to_leaves(
    routes: Routes,
    keys: Integers,
    nodes: Integers,
    walking: Integers,
    count: int,
    stride: int,
    has_sets: bool,
) -> None:
    """Move down a level at a time, dropping those that arrive: each pays for its own path."""
    for walker in range(count):
        walking[walker] = place_of(routes, walker * stride) << 16 | walker
    while count:
        n_kept = 0
        for i in range(count):
            packed = walking[i]
            place, walker = packed >> 16, packed & 0xFFFF
            node = nodes[walker]
            child = _step(routes, keys, node, place, has_sets)
            prefetch(routes.steps, child)
            nodes[walker] = child
            walking[n_kept] = packed
            n_kept += child != node
        count = n_kept


@kernel
def _step(routes: Routes, keys: Integers, node: int, place: int, has_sets: bool) -> int:
    step = routes.steps[node]
    has_set = signed(step.offset) & HAS_SET if has_sets else 0
    key = keys[signed(step.offset) - has_set + place]
    child: int = signed(step.left) + (key > step.cut)
    if has_sets:  # A node without one finds no words, at the first zero.
        span = (step.cut - LOWEST_KEY) & -has_set
        word = minimum(np.uint64(key) >> np.uint64(6), np.uint64(span >> 32))
        child -= routes.words[(span & (2**32 - 1)) + signed(word)] >> (key & 63) & 1
    return child
