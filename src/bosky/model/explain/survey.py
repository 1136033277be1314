"""What SHAP values need to know of a forest, whatever the rows."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.explain.sources import Sources, find_sources
from bosky.model.forest import LEAF, Forest
from bosky.model.parts import Parts
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team
from bosky.runtime.vectors import LANES


class Survey(NamedTuple):
    """The features that the trees use are numbered by *slots*, the commonest first."""

    feature: NDArray[np.int64]  # Of each slot.
    slot: NDArray[np.int64]  # Of each feature.
    sources: Sources  # Of the slots.
    # Per tree.
    depth: NDArray[np.int64]
    first_point: NDArray[np.int64]
    n_points: NDArray[np.int64]
    # Per node and part of a leaf: the value that all leaves below share, or NaN if they differ.
    plateau: NDArray[np.float64]
    # Per output: the mean of the trees' sum, over the training cover.
    expected: NDArray[np.float64]
    # Rules for integrals from 0 to 1, one after another, with room to load a vector at any point.
    points: NDArray[np.float64]
    weights: NDArray[np.float64]


class _Scratch(NamedTuple):
    most_features: NDArray[np.int64]  # Per tree, on any path; or a little more.
    # Per node of one tree.
    depth: NDArray[np.int64]
    n_features: NDArray[np.int64]
    slots_seen: NDArray[np.int64]  # A bit for each of the first slots.
    share: NDArray[np.float64]  # Of the root's cover.


_N_BITS = 63


def survey_forest(model: Parts) -> Survey:
    forest = model.forest
    counts = np.bincount(forest.feature - LEAF)[1:]
    features = np.argsort(-counts, kind="stable")
    used = features[: np.count_nonzero(counts)]
    per_tree = np.zeros((4, forest.n_trees), np.int64)
    survey = Survey(
        feature=used,
        slot=np.argsort(features),
        sources=find_sources(model, used),
        depth=per_tree[0],
        first_point=per_tree[1],
        n_points=per_tree[2],
        plateau=forest.value.copy(),
        expected=np.zeros(model.n_outputs),
        points=np.empty(0),
        weights=np.empty(0),
    )
    largest = int(np.diff(forest.first_node).max(initial=0))
    per_node = np.zeros((3, largest), np.int64)
    scratch = _Scratch(per_tree[3], per_node[0], per_node[1], per_node[2], np.ones(largest))
    with Team(1) as team:
        team.bind(_survey_tree, forest, survey, scratch).run(forest.n_trees)

    survey.n_points[:] = _count_points(scratch.most_features)
    sizes, rule_of_tree = np.unique(survey.n_points, return_inverse=True)
    survey.first_point[:] = (np.cumsum(sizes) - sizes)[rule_of_tree]
    rules = np.hstack([*map(_gauss_legendre, sizes.tolist()), np.full((2, LANES), 0.5)])
    return survey._replace(points=rules[0].copy(), weights=rules[1].copy())


def _count_points(n_features: NDArray[np.int64]) -> NDArray[np.int64]:
    """A path of d features gives a polynomial of degree d - 1, for which d / 2 points are exact.

    It is a product of factors no larger than |t| + |1 - t|, so the error of n points also falls as
    exp(-2 n² / d). That is below rounding from n² = 20 d on, which is less on very long paths.
    """
    exact, enough = (n_features + 1) // 2, np.ceil(np.sqrt(20 * n_features)).astype(np.int64)
    return np.asarray(np.maximum(np.minimum(exact, enough), 1))


@functools.cache
def _gauss_legendre(n_points: int) -> NDArray[np.float64]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(points + 1) / 2, weights / 2])


@kernel
def left_share(forest: Forest, left: int) -> float:
    """The share of a split's cover that went left. It is a half if neither child has any."""
    own, other = max(forest.cover[left], 0.0) / 2, max(forest.cover[left + 1], 0.0) / 2
    return float(own / (own + other)) if own + other > 0 else 0.5


@task
def _survey_tree(tree: int, _: int, forest: Forest, survey: Survey, scratch: _Scratch) -> None:
    root, end = forest.first_node[tree], forest.first_node[tree + 1]
    width = forest.value.shape[1]
    for node in range(end - root):
        if forest.feature[root + node] == LEAF:
            survey.depth[tree] = max(survey.depth[tree], scratch.depth[node])
            scratch.most_features[tree] = max(scratch.most_features[tree], scratch.n_features[node])
            weight = forest.weight[tree] * scratch.share[node]
            for k in range(width):
                survey.expected[forest.output[tree] + k] += weight * forest.value[root + node, k]
            continue
        slot, left = survey.slot[forest.feature[root + node]], forest.left[root + node]
        bit = 1 << slot if slot < _N_BITS else 0
        is_new = scratch.slots_seen[node] & bit == 0
        for child in range(left, left + 2):
            scratch.depth[child] = scratch.depth[node] + 1
            scratch.n_features[child] = scratch.n_features[node] + is_new
            scratch.slots_seen[child] = scratch.slots_seen[node] | bit
        share = left_share(forest, root + left)
        scratch.share[left] = scratch.share[node] * share
        scratch.share[left + 1] = scratch.share[node] * (1 - share)

    for node in range(end - 1, root - 1, -1):
        if forest.feature[node] != LEAF:
            left = root + forest.left[node]
            for k in range(width):
                value = survey.plateau[left, k]
                survey.plateau[node, k] = value if value == survey.plateau[left + 1, k] else np.nan
