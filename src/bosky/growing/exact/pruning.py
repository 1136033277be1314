"""Cost-complexity pruning: the alpha at which each split goes, and the tree that is left.

A tree costs its impurity, as a mean over the training weight, plus alpha for each leaf.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.builder import GrownTree
from bosky.growing.exact.nodes import NONE
from bosky.model.forest import LEAF, Forest
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Call

# Alpha 0 prunes nothing, as in scikit-learn, so a split without gain goes at the next alpha.
LEAST_ALPHA = float(np.finfo(np.float64).tiny)

# A split, together with those below it that last until it goes. Links are nodes of skew heaps.
LINK = np.dtype(
    [
        ("alpha", np.float64),
        ("gain", np.float64),
        ("n_splits", np.int64),  # 0 at a leaf, and once the link is part of another.
        ("first", np.int64),
        ("second", np.int64),
    ]
)


class Links(NamedTuple):
    """Per node."""

    left: NDArray[np.int32]
    gain: NDArray[np.float64]  # For a unit of training weight.
    links: NDArray[Any]  # Of LINK.
    parent: NDArray[np.int32]  # NONE at the root.
    alpha: NDArray[np.float64]  # The node is a split under every alpha below this. 0 at a leaf.


class PruningPath(NamedTuple):
    """The whole tree, and then what each collapse of the weakest link leaves."""

    alphas: NDArray[np.float64]
    impurities: NDArray[np.float64]
    n_leaves: NDArray[np.int64]


def find_links(tree: Forest) -> Links:
    n_nodes = len(tree.left)
    links = Links(
        left=tree.left,
        gain=tree.gain / tree.cover[0],
        links=np.empty(n_nodes, LINK),
        parent=np.empty(n_nodes, np.int32),
        alpha=np.empty(n_nodes),
    )
    Call(_find_alphas, links, is_long=True)()
    return links


def trace_path(grown: GrownTree, links: Links) -> PruningPath:
    steps = links.links[links.links["n_splits"] > 0]
    steps = steps[np.argsort(steps["alpha"])]
    is_leaf, cover = links.left == 0, grown.forest.cover
    impurity = (cover[is_leaf] / cover[0] * grown.impurity[is_leaf]).sum()
    return PruningPath(
        alphas=np.append(0.0, steps["alpha"]),
        impurities=np.append(impurity, steps["gain"]).cumsum(),
        n_leaves=np.append(np.count_nonzero(is_leaf), -steps["n_splits"]).cumsum(),
    )


def prune_tree(grown: GrownTree, ccp_alpha: float, links: Links | None = None) -> GrownTree:
    """Collapse every link whose alpha is at most `ccp_alpha`. Nodes keep their order."""
    if ccp_alpha == 0:
        return grown
    tree = grown.forest
    links = links or find_links(tree)
    stays_split = links.alpha > ccp_alpha
    is_kept = stays_split[links.parent]
    is_kept[0] = True
    kept, new_number = np.flatnonzero(is_kept), (np.cumsum(is_kept) - 1).astype(np.int32)
    is_split, n_words = stays_split[kept], np.diff(tree.first_word)
    pruned = tree._replace(
        first_node=np.array([0, len(kept)]),
        feature=np.where(is_split, tree.feature[kept], np.int32(LEAF)),
        left=new_number[tree.left[kept]] * is_split,
        threshold=np.where(is_split, tree.threshold[kept], 0.0),
        missing_left=tree.missing_left[kept] & is_split,
        first_word=np.append(0, np.cumsum(n_words[kept] * is_split)),
        value=tree.value[kept],
        cover=tree.cover[kept],
        gain=tree.gain[kept] * is_split,
        words=tree.words[np.repeat(stays_split, n_words)],
    )
    if len(leaf_of_row := grown.leaf_of_row):
        Call(_inherit_numbers, _Renumbering(links.parent, is_kept, new_number))()
        leaf_of_row = np.append(new_number, np.int32(NONE))[leaf_of_row]
    return GrownTree(pruned, grown.n_rows[kept], grown.impurity[kept], leaf_of_row)


class _Renumbering(NamedTuple):
    parent: NDArray[np.int32]
    is_kept: NDArray[np.bool_]
    new_number: NDArray[np.int32]


@task
def _inherit_numbers(_: int, __: int, nodes: _Renumbering) -> None:
    """Give a node that is gone the number of the leaf that took its rows."""
    for node in range(len(nodes.parent)):
        if not nodes.is_kept[node]:
            nodes.new_number[node] = nodes.new_number[nodes.parent[node]]


@task
def _find_alphas(_: int, __: int, tree: Links) -> None:
    """From the leaves up, in O(n log n).

    A split goes when alpha reaches the mean gain of itself and the splits still below it. So it
    takes in the strongest link below it for as long as that would outlast it. It then is the
    strongest of its branch, and the top of the heap of the rest.
    """
    links, n_nodes = tree.links, len(tree.left)
    for node in range(n_nodes - 1, -1, -1):
        link, left = links[node], tree.left[node]
        link.alpha, link.gain, link.n_splits = 0.0, 0.0, 0
        if left == 0:
            continue
        tree.parent[left] = tree.parent[left + 1] = node
        first = left if tree.left[left] else NONE
        top = _merge(links, first, left + 1 if tree.left[left + 1] else NONE)
        gain, n_splits = tree.gain[node], 1
        while top != NONE and links[top].alpha >= max(gain / n_splits, LEAST_ALPHA):
            below = links[top]
            gain, n_splits = gain + below.gain, n_splits + below.n_splits
            below.n_splits, top = 0, _merge(links, below.first, below.second)
        link.alpha, link.gain, link.n_splits = max(gain / n_splits, LEAST_ALPHA), gain, n_splits
        link.first, link.second = top, NONE

    tree.parent[0], tree.alpha[0] = NONE, links[0].alpha
    for node in range(1, n_nodes):
        above = tree.alpha[tree.parent[node]]
        is_taken_in = tree.left[node] != 0 and links[node].n_splits == 0
        tree.alpha[node] = above if is_taken_in else min(above, links[node].alpha)


@kernel
def _merge(links: NDArray[Any], one: int, other: int) -> int:
    """Merge two skew heaps, and return the top: the link of the highest alpha."""
    top = last = NONE
    while one != NONE or other != NONE:
        if one == NONE or (other != NONE and links[other].alpha > links[one].alpha):
            one, other = other, one
        if last == NONE:
            top = one
        else:
            links[last].first = one
        if other == NONE:
            break
        link, last = links[one], one
        one, link.second = link.second, link.first
    return top
