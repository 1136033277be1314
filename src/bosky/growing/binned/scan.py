"""Tries every cut of the eight features in a group at once."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MISSING_BIN
from bosky.growing.binned.rules import Rules, score
from bosky.growing.binned.sums import gradient_of, hessian_of
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import LANES, convert, load, minimum, repeat, select

NO_MERIT = np.float32(-np.inf)


@kernel
def scan_group(cells: NDArray[np.int64], total: int, state: Any, rules: Rules) -> tuple[Any, Any]:
    """The merit of each lane's best split, which ranks as its gain does, and where it is.

    A position p > 0 sends bins 1 to p left, and missing values right. A position -p sends the bins
    from p up right, and missing values left.
    """
    n_bins, n_directions = len(cells) // LANES, 1
    for lane in range(LANES):
        if cells[MISSING_BIN * LANES + lane]:
            n_directions = 2
    total_gradient, total_hessian = np.int32(gradient_of(total)), np.int32(hessian_of(total))
    least_hessian = np.int32(state.least_hessian)
    is_plain = rules.reg_alpha == 0 and rules.max_step == math.inf
    reg_lambda = rules.reg_lambda * state.hessian_scale
    unit = 1 / (total_hessian + 2 * reg_lambda)
    hessian_unit, lambda_share = np.float32(unit), np.float32(reg_lambda * unit)
    parent_score = 0.0 if is_plain else score_pair(rules, state, total)

    best, best_position = repeat(NO_MERIT), repeat(np.int32(0))
    for direction in range(n_directions):
        near = repeat(0)  # The sum of the bins passed so far.
        position, stride = (1 - n_bins, -LANES) if direction else (1, LANES)
        cell = abs(position) * LANES
        for _ in range(1, n_bins):
            near += load(cells, cell)
            near_gradient, near_hessian = convert(near >> 32, np.int32), convert(near, np.int32)
            far_gradient, far_hessian = total_gradient - near_gradient, total_hessian - near_hessian
            if is_plain:
                # With a + b fixed, G1²/a + G2²/b rises with (G1 b - G2 a)² / (a b), which needs
                # one division and does not drown a small gain in the parent's score.
                a = convert(near_hessian, np.float32) * hessian_unit + lambda_share
                b = convert(far_hessian, np.float32) * hessian_unit + lambda_share
                gap = convert(near_gradient, np.float32) * b - convert(far_gradient, np.float32) * a
                merit = gap * gap / (a * b)
            else:
                near_score = _score(rules, state, near_gradient, near_hessian)
                far_score = _score(rules, state, far_gradient, far_hessian)
                merit = convert(near_score + far_score - parent_score, np.float32)
            is_better = (minimum(near_hessian, far_hessian) >= least_hessian) & (merit > best)
            best = select(is_better, merit, best)
            best_position = select(is_better, position, best_position)
            position, cell = position + 1, cell + stride
    return best, best_position


@kernel
def score_pair(rules: Rules, state: Any, pair: int) -> float:
    gradient = gradient_of(pair) / state.gradient_scale
    return float(score(rules, gradient, hessian_of(pair) / state.hessian_scale))


@kernel
def _score(rules: Rules, state: Any, gradient: Any, hessian: Any) -> Any:
    gradient_unit, hessian_unit = 1 / state.gradient_scale, 1 / state.hessian_scale
    return score(
        rules,
        convert(gradient, np.float64) * gradient_unit,
        convert(hessian, np.float64) * hessian_unit,
    )
