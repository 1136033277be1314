"""Takes *walkers* down trees a step at a time: many rows in one tree, or one row in many trees.

`nodes` holds where each walker is. Their steps overlap, so none waits for another's loads.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.routes import LOWEST_KEY, SET_CUTS, SET_SIZE_BITS, Routes
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import prefetch, signed
from bosky.runtime.vectors import LANES, select

Integers = NDArray[np.int64]


@kernel
def place_of(routes: Routes, row: int) -> int:
    """Where a row's key for slot 0 lies."""
    return (row & -LANES) * len(routes.missing_key) + (row & (LANES - 1))


@kernel
def walk_in_lockstep(
    routes: Routes, keys: Integers, nodes: Integers, n_walkers: int, n_levels: int, stride: int
) -> None:
    """Walk eight at once, in registers. `stride` is 1 if each has a row, and 0 if they share one.

    There is room for a whole last eight. Whatever keys and nodes lie there lead to some node.
    """
    steps = routes.steps
    for i in range(0, n_walkers, LANES):
        tile = keys[place_of(routes, i * stride) :]
        a, b, c, d = nodes[i], nodes[i + 1], nodes[i + 2], nodes[i + 3]
        e, f, g, h = nodes[i + 4], nodes[i + 5], nodes[i + 6], nodes[i + 7]
        for _ in range(n_levels):
            a, b = _step(steps, tile, a, 0), _step(steps, tile, b, stride)
            c, d = _step(steps, tile, c, 2 * stride), _step(steps, tile, d, 3 * stride)
            e, f = _step(steps, tile, e, 4 * stride), _step(steps, tile, f, 5 * stride)
            g, h = _step(steps, tile, g, 6 * stride), _step(steps, tile, h, 7 * stride)
        nodes[i], nodes[i + 1], nodes[i + 2], nodes[i + 3] = a, b, c, d
        nodes[i + 4], nodes[i + 5], nodes[i + 6], nodes[i + 7] = e, f, g, h


@kernel
def walk_to_leaves(
    routes: Routes,
    keys: Integers,
    nodes: Integers,
    walking: Integers,
    n_walkers: int,
    has_sets: bool,
    stride: int,
) -> None:
    """Move down a level at a time, dropping those that arrive: each pays for its own path."""
    steps, words = routes.steps, routes.forest.words
    for walker in range(n_walkers):
        walking[walker] = place_of(routes, walker * stride) << 16 | walker
    while n_walkers:
        n_kept = 0
        for i in range(n_walkers):
            packed = walking[i]
            place, walker = packed >> 16, packed & 0xFFFF
            node = nodes[walker]
            child = _step(steps, keys, node, place)
            if has_sets:
                step = steps[node]
                child -= _is_in_set(words, step.cut, keys[signed(step.offset) + place])
            prefetch(steps, child)
            nodes[walker] = child
            walking[n_kept] = packed
            n_kept += child != node
        n_walkers = n_kept


@kernel
def _step(steps: NDArray[Any], keys: Integers, node: int, place: int) -> int:
    step = steps[node]
    child: int = signed(step.left) + (keys[signed(step.offset) + place] > step.cut)
    return child


@kernel
def _is_in_set(words: NDArray[np.uint64], cut: int, key: int) -> int:
    """1 if the cut stands for a category set that holds the key, or else 0; with no branch."""
    n_words = select(cut < LOWEST_KEY + SET_CUTS, cut & (2**SET_SIZE_BITS - 1), 0)
    is_covered = np.uint64(key >> 6) < np.uint64(n_words)
    first = (cut & (SET_CUTS - 1)) >> SET_SIZE_BITS
    word = np.int64(words[select(is_covered, first + (key >> 6), 0)])
    return int((word >> (key & 63)) & is_covered)
