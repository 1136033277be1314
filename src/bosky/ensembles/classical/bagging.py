"""Grows a tree on each bag, all from one sorted table."""

from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.table import Table
from bosky.ensembles.classical.bags import Bags
from bosky.ensembles.classical.pile import Pile
from bosky.ensembles.classical.workers import run_in_order
from bosky.growing.exact.builder import TreeBuilder
from bosky.growing.exact.columns import Columns, SomeColumns
from bosky.growing.exact.nodes import Trees
from bosky.growing.exact.pruning import prune_tree
from bosky.model.forest import LEAF, Forest

Floats = NDArray[np.float64]

CELLS_PER_THREAD = 4096  # A smaller tree is mostly Python, which threads would only queue for.


class Recipe(NamedTuple):
    """How a bag becomes a tree."""

    make_builder: Callable[[Columns], TreeBuilder]
    reweigh: Callable[[Floats | None], Floats] | None  # Applied to the weights of each bag.
    ccp_alpha: float
    vote_among: Sequence[int] | None  # For hard votes, the number of classes in each output.


def count_useful_threads(table: Table, n_threads: int) -> int:
    return max(1, min(n_threads, table.n_rows * table.n_columns // CELLS_PER_THREAD))


def grow_on_bags(
    table: Columns,
    recipe: Recipe,
    bags: Bags,
    numbers: range,
    n_threads: int,
    pile: Pile,
    on_tree: Callable[[], object],
) -> None:
    """Add the tree of each numbered bag to the pile."""
    n_threads = max(1, min(count_useful_threads(table.table, n_threads), len(numbers)))
    first = pile.n_placed  # On a cluster, a pile holds only some of the numbers.
    idle: SimpleQueue[TreeBuilder] = SimpleQueue()
    # Bags with columns of their own need builders of their own. One is made here all the same, so
    # that parameters are checked and kernels compiled where Ctrl-C is heard.
    for _ in range(n_threads if bags.columns.takes_all else 1):
        idle.put(recipe.make_builder(table))

    def grow(number: int, checkpoint: Callable[[], None]) -> None:
        bag = bags[number]
        weights = recipe.reweigh(bag.weights) if recipe.reweigh else bag.weights
        own = bag.columns
        builder = idle.get() if own is None else recipe.make_builder(SomeColumns(table, own))
        try:
            grown = prune_tree(builder.grow(weights, bag.seed, checkpoint), recipe.ccp_alpha)
            tree = grown.forest if own is None else renumber_columns(grown.forest, own)
            if recipe.vote_among:
                tree = tree._replace(value=_cast_votes(tree.value, recipe.vote_among))
            pile.add(first + numbers.index(number), Trees(tree, grown.n_rows, grown.impurity))
        finally:
            if own is None:
                idle.put(builder)

    run_in_order(grow, lambda _: on_tree(), numbers, n_threads)


def balance_classes(targets: NDArray[Any], weights: Floats | None) -> Floats:
    """Give the classes that have weight equal shares of it, in each output: (rows, outputs)."""
    balanced = np.ones(len(targets)) if weights is None else weights.copy()
    relative = balanced / balanced.max()  # Their plain sum may overflow.
    for codes in targets.T:
        totals = np.bincount(codes, relative)
        fair_share = totals.sum() / np.count_nonzero(totals)
        balanced *= fair_share / np.where(totals > 0, totals, fair_share)[codes]
    return balanced


def renumber_columns(forest: Forest, new_positions: NDArray[np.int64]) -> Forest:
    """A split on column `i` becomes one on column `new_positions[i]`."""
    feature = np.where(forest.feature == LEAF, LEAF, new_positions[forest.feature])
    return forest._replace(feature=feature.astype(np.int32))


def _cast_votes(shares: Floats, n_classes: Sequence[int]) -> Floats:
    """1 for the likeliest class of each output (the first, in a tie), and 0 for the others."""
    votes, start = np.zeros_like(shares), 0
    for count in n_classes:
        votes[np.arange(len(votes)), start + shares[:, start : start + count].argmax(axis=1)] = 1
        start += count
    return votes
