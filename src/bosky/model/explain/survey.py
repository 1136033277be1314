"""What SHAP values need to know of a forest, whatever the rows: its splits, depth first."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.formulas import Formulas
from bosky.model.explain.sources import Sources, find_sources
from bosky.model.forest import LEAF, Forest
from bosky.model.parts import Parts
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team

# On a path from the root, the split at level d has the edges 2 d + 2 and 2 d + 3. Edge 0 leads into
# the root, and stands for all that comes before a feature's first split: it keeps all the cover.
SPLIT = np.dtype(
    [
        ("node", np.int64),
        ("left", np.int64),  # The node of the left child.
        ("threshold", np.float64),
        ("share", np.float64),  # Of its cover, that went left.
        ("kept", np.float64),  # The product of the shares of the earlier edges on its feature.
        ("slot", np.int32),
        ("level", np.int32),
        ("edge", np.int32),  # That leads to it.
        ("earlier", np.int32),  # The last edge above it on its feature.
        ("n_below", np.int32),  # Splits in its subtree, itself included.
        ("missing_left", np.bool_),
        ("has_set", np.bool_),
    ],
    align=True,
)


class Survey(NamedTuple):
    """The features that the trees use are numbered by *slots*."""

    formulas: Formulas
    feature: NDArray[np.int64]  # Of each slot.
    sources: Sources  # Of the slots.
    first_split: NDArray[np.int64]  # Per tree, with one extra entry at the end.
    most_features: NDArray[np.int64]  # Per tree: how many different ones a path has at most.
    splits: NDArray[Any]  # Of SPLIT.
    # Per node and part of a leaf: the value that all leaves below share, or NaN if they differ.
    plateau: NDArray[np.float64]
    expected: NDArray[np.float64]  # Per output: the mean of the trees' sum, over the cover.


class _Scratch(NamedTuple):
    slot: NDArray[np.int64]  # Per feature.
    last_edge: NDArray[np.int64]  # Per slot.
    # Per level.
    split: NDArray[np.int64]
    next_side: NDArray[np.int64]
    n_features: NDArray[np.int64]
    mass: NDArray[np.float64]  # The share of the root's cover.


def survey_forest(model: Parts, formulas: Formulas) -> Survey:
    forest = model.forest
    is_used = np.bincount(forest.feature - LEAF)[1:] > 0
    used, n_splits = np.flatnonzero(is_used), np.diff(forest.first_node) // 2
    survey = Survey(
        formulas=formulas,
        feature=used,
        sources=find_sources(model, used),
        first_split=np.append(0, n_splits.cumsum()),
        most_features=np.zeros(forest.n_trees, np.int64),
        splits=np.zeros(n_splits.sum(), SPLIT),
        plateau=forest.value.copy(),
        expected=np.zeros(model.n_outputs),
    )
    n_levels = int(n_splits.max(initial=0)) + 1
    split, next_side, n_features = np.zeros((3, n_levels), np.int64)
    slot, last_edge = is_used.cumsum() - 1, np.zeros(len(used), np.int64)
    scratch = _Scratch(slot, last_edge, split, next_side, n_features, np.ones(n_levels))
    with Team(1) as team:
        team.bind(_survey_tree, forest, survey, scratch).run(forest.n_trees)
    return survey


@task
def _survey_tree(tree: int, _: int, forest: Forest, survey: Survey, scratch: _Scratch) -> None:
    root, index = forest.first_node[tree], survey.first_split[tree]
    node, level, edge = root, 0, 0
    while True:
        if forest.feature[node] == LEAF:
            survey.most_features[tree] = max(survey.most_features[tree], scratch.n_features[level])
            weight, output = forest.weight[tree] * scratch.mass[level], forest.output[tree]
            for part in range(forest.value.shape[1]):
                survey.expected[output + part] += weight * forest.value[node, part]
            level -= 1
        else:
            _describe_split(forest, survey, scratch, index, root, node, edge)
            scratch.split[level], scratch.next_side[level] = index, 0
            index += 1
        while level >= 0 and scratch.next_side[level] == 2:
            split = survey.splits[scratch.split[level]]
            split.n_below, scratch.last_edge[split.slot] = (
                index - scratch.split[level],
                split.earlier,
            )
            _find_plateau(survey.plateau, split.node, split.left)
            level -= 1
        if level < 0:
            return
        split, side = survey.splits[scratch.split[level]], scratch.next_side[level]
        node, edge = split.left + side, 2 * level + 2 + side
        scratch.next_side[level] += 1
        scratch.last_edge[split.slot] = edge
        scratch.n_features[level + 1] = scratch.n_features[level] + (split.earlier == 0)
        scratch.mass[level + 1] = scratch.mass[level] * share_of(split, edge)
        level += 1


@kernel
def share_of(split: Any, edge: int) -> float:
    """The share of a split's cover that took one of its two edges."""
    return float(1 - split.share if edge & 1 else split.share)


@kernel
def _describe_split(
    forest: Forest, survey: Survey, scratch: _Scratch, index: int, root: int, node: int, edge: int
) -> None:
    split, left = survey.splits[index], root + forest.left[node]
    split.node, split.left, split.level, split.edge = node, left, edge // 2, edge
    split.threshold, split.missing_left = forest.threshold[node], forest.missing_left[node]
    split.has_set = forest.first_word[node + 1] > forest.first_word[node]
    split.slot = scratch.slot[forest.feature[node]]
    own, other = max(forest.cover[left], 0.0) / 2, max(forest.cover[left + 1], 0.0) / 2
    split.share = own / (own + other) if own + other > 0 else 0.5
    split.earlier, split.kept = scratch.last_edge[split.slot], 1.0
    if split.earlier:
        above = survey.splits[scratch.split[split.earlier // 2 - 1]]
        split.kept = above.kept * share_of(above, split.earlier)


@kernel
def _find_plateau(plateau: NDArray[np.float64], node: int, left: int) -> None:
    for part in range(plateau.shape[1]):
        value = plateau[left, part]
        plateau[node, part] = value if value == plateau[left + 1, part] else np.nan
