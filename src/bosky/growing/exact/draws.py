"""Draws a node's columns: without replacement, constant ones too, until one has been searched.

In the node's list of runs, those that were searched gather at the front, and those that turned out
to be constant leave at the back.
"""

from typing import Any

from bosky.growing.exact.limits import Limits
from bosky.growing.exact.nodes import Tree
from bosky.runtime.compiler import kernel
from bosky.runtime.random import derive


@kernel
def draw_runs(
    tree: Tree, limits: Limits, node: Any, n_searched: int, most: int, n_live: int, n_drawn: int
) -> tuple[int, int]:
    """Put up to `most` runs after the searched ones. Return how many, and the draws so far."""
    state, stop, end = tree.state[0], n_searched, min(n_live, n_searched + most)
    takes_all = limits.max_columns >= tree.n_columns
    while stop < end and not (stop and n_drawn >= limits.max_columns):
        if takes_all and n_drawn:  # Only the first is drawn, so that none wins every tie.
            return end - n_searched, n_drawn + end - stop
        is_live = takes_all or n_drawn >= limits.max_columns
        n_left = n_live - stop if is_live else tree.n_columns - n_drawn
        state.n_draws, n_drawn = state.n_draws + 1, n_drawn + 1
        chosen = stop + ((derive(state.key, state.n_draws) & 2**32 - 1) * n_left >> 32)
        is_found = chosen < n_live
        _swap(tree, node, stop + (chosen - stop) * is_found, stop)
        stop += is_found
    return stop - n_searched, n_drawn


@kernel
def drop_run(tree: Tree, node: Any, position: int, last_drawn: int, last_live: int) -> None:
    _swap(tree, node, position, last_drawn)
    _swap(tree, node, last_drawn, last_live)


@kernel
def _swap(tree: Tree, node: Any, first: int, second: int) -> None:
    one, other = tree.runs[node.first_run + first], tree.runs[node.first_run + second]
    one.column, other.column = other.column, one.column
    one.start, other.start = other.start, one.start
    one.stop, other.stop = other.stop, one.stop
