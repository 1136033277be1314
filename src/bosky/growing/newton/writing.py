"""Turns a grown tree into a model's tree: raw thresholds, sets of levels and leaf values."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MISSING_BIN, Features, bin_of
from bosky.growing.newton.leaves import GRADIENT, HESSIAN, Leaves
from bosky.growing.newton.nodes import Tree
from bosky.growing.newton.rules import Rules, best_step
from bosky.growing.newton.sums import FINE_STEPS, gradient_of, hessian_of
from bosky.model.forest import LEAF, Forest
from bosky.objectives.gradients import Gradients
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import signed

SMALLEST, LARGEST = sys.float_info.min, sys.float_info.max


@task
def write_tree(
    number: int,
    _: int,
    forest: Forest,
    tree: Tree,
    leaves: Leaves,
    features: Features,
    gradients: Gradients,
    rules: Rules,
) -> None:
    """Append the tree to a forest that has room and holds its weight. Fill in `leaves.values`."""
    state, first = tree.state[0], forest.first_node[number]
    forest.first_node[number + 1] = first + state.n_kept
    forest.output[number] = gradients.output[0]
    margin_unit, weight_unit = gradients.margin_unit, gradients.weight_unit
    _total_remainders(leaves.remainders, tree)
    for place in range(state.n_kept):
        index, at, sums = tree.kept[place], first + place, leaves.remainders[0, place]
        node = tree.nodes[index]
        gradient = (gradient_of(node.pair) + sums[GRADIENT] / FINE_STEPS) / state.gradient_scale
        hessian = (hessian_of(node.pair) + sums[HESSIAN] / FINE_STEPS) / state.hessian_scale
        sums[GRADIENT] = sums[HESSIAN] = 0
        if hessian + rules.reg_lambda <= 0:
            gradient, hessian = 0.0, SMALLEST
        step = best_step(rules, gradient, hessian, node.lowest, node.highest)
        forest.value[at, 0] = rules.learning_rate * step * margin_unit
        leaves.values[place] = forest.weight[number] * forest.value[at, 0]
        forest.cover[at] = min(hessian * weight_unit, LARGEST)

        forest.first_word[at + 1] = forest.first_word[at]
        forest.feature[at], forest.left[at], forest.missing_left[at] = LEAF, 0, False
        forest.threshold[at] = forest.gain[at] = 0.0
        if node.is_accepted:
            forest.left[at] = tree.nodes[node.left].place
            forest.gain[at] = min(node.gain * weight_unit * margin_unit * margin_unit, LARGEST)
            _write_split(forest, at, features, node, tree.goes_left[index])


@kernel
def _total_remainders(sums: NDArray[np.int64], tree: Tree) -> None:
    """Gather all workers' sums in the first's, and add children up into their parents."""
    n_kept = tree.state[0].n_kept
    for worker in range(1, len(sums)):
        for place in range(n_kept):
            for part in range(2):
                sums[0, place, part] += sums[worker, place, part]
                sums[worker, place, part] = 0
    for place in range(n_kept - 1, -1, -1):
        node = tree.nodes[tree.kept[place]]
        for part in range(2 if node.is_accepted else 0):
            left = tree.nodes[node.left].place
            sums[0, place, part] = sums[0, left, part] + sums[0, left + 1, part]


@kernel
def _write_split(
    forest: Forest, at: int, features: Features, node: Any, goes_left: NDArray[np.uint8]
) -> None:
    column = forest.feature[at] = node.column
    forest.missing_left[at] = goes_left[MISSING_BIN]
    if not features.is_category[column]:
        forest.threshold[at] = node.threshold
        return
    first_code, n_bins = features.first_code[node.feature], features.n_bins[node.feature]
    for start in range(0, features.n_codes[column], 64):
        word = 0
        for code in range(start, min(start + 64, features.n_codes[column])):
            word |= signed(goes_left[bin_of(code, first_code, n_bins, True)]) << (code - start)
        forest.words[forest.first_word[at + 1]] = word
        forest.first_word[at + 1] += 1
