"""Judges a vector of a node's splits at once. Their *merit* ranks as their gain does."""

import math
from typing import Any, NamedTuple

import numpy as np

from bosky.growing.newton.rules import Rules, best_step, score
from bosky.growing.newton.sums import gradient_of, hessian_of
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import convert, count_true, minimum, select, words_of

NO_MERIT = np.float32(-np.inf)


class Terms(NamedTuple):
    """What all the splits of a node have in common."""

    total: int
    least_hessian: int
    scaled_lambda: float
    is_plain: bool  # If lambda is the only penalty and no step is bounded.
    share_of_hessian: np.float32
    share_of_lambda: np.float32
    # For any other case.
    gradient_unit: float
    hessian_unit: float
    parent_score: float
    lowest: float
    highest: float


@kernel
def terms_of(rules: Rules, state: Any, node: Any) -> Terms:
    is_plain = rules.reg_alpha == 0 and rules.max_step == math.inf and len(rules.directions) == 0
    reg_lambda = rules.reg_lambda * state.hessian_scale
    share = 1 / (hessian_of(node.pair) + 2 * reg_lambda)
    return Terms(
        node.pair,
        state.least_hessian,
        reg_lambda,
        is_plain,
        np.float32(share),
        np.float32(reg_lambda * share),
        1 / state.gradient_scale,
        1 / state.hessian_scale,
        step_and_score(rules, state, node, node.pair)[1],
        node.lowest,
        node.highest,
    )


@kernel
def step_and_score(rules: Rules, state: Any, node: Any, pair: int) -> tuple[float, float]:
    """Of a leaf with these sums, within the node's bounds."""
    gradient = gradient_of(pair) / state.gradient_scale
    hessian = hessian_of(pair) / state.hessian_scale
    step = best_step(rules, gradient, hessian, node.lowest, node.highest)
    return step, score(rules, gradient, hessian, step)


@kernel
def merits_of(rules: Rules, terms: Terms, near: Any, direction: Any) -> Any:
    """For the splits that have the pairs `near` on one side.

    The other side's step may not be lower if `direction` is 1, or higher if it is -1.
    """
    near_gradient, near_hessian = words_of(near)
    far_gradient = np.int32(gradient_of(terms.total)) - near_gradient
    far_hessian = np.int32(hessian_of(terms.total)) - near_hessian
    if terms.is_plain:
        # With a + b fixed, G1²/a + G2²/b rises with (G1 b - G2 a)² / (a b), which needs one
        # division and does not drown a small gain in the parent's score.
        a = convert(near_hessian, np.float32) * terms.share_of_hessian + terms.share_of_lambda
        b = convert(far_hessian, np.float32) * terms.share_of_hessian + terms.share_of_lambda
        gap = convert(near_gradient, np.float32) * b - convert(far_gradient, np.float32) * a
        merits = gap * gap / (a * b)
    else:
        near_step, near_score = _judge_side(rules, terms, near_gradient, near_hessian)
        far_step, far_score = _judge_side(rules, terms, far_gradient, far_hessian)
        gains = convert(near_score + far_score - terms.parent_score, np.float32)
        merits = select((far_step - near_step) * direction < 0, NO_MERIT, gains)
    is_heavy_enough = minimum(near_hessian, far_hessian) >= np.int32(terms.least_hessian)
    return select(is_heavy_enough, merits, NO_MERIT)


@kernel
def _judge_side(rules: Rules, terms: Terms, gradients: Any, hessians: Any) -> tuple[Any, Any]:
    gradient = convert(gradients, np.float64) * terms.gradient_unit
    hessian = convert(hessians, np.float64) * terms.hessian_unit
    step = best_step(rules, gradient, hessian, terms.lowest, terms.highest)
    return step, score(rules, gradient, hessian, step)


@kernel
def may_beat(merits: Any, candidate: Any) -> bool:
    """A quick test, which most vectors fail."""
    reach = (merits >= np.float32(candidate.merit)) & (merits > NO_MERIT)
    return bool(count_true(reach))


@kernel
def beats(merit: float, feature: int, candidate: Any) -> bool:
    """Of two equal splits, that of the earlier feature wins."""
    return bool(
        merit > candidate.merit or (merit == candidate.merit and feature < candidate.feature)
    )


@kernel
def route_missing(
    rules: Rules, terms: Terms, candidate: Any, left: int, missing: int, missing_left: bool
) -> None:
    """Complete a candidate from the pairs of its present rows on the left and its missing rows."""
    if not missing:
        is_left_heavier = 2 * hessian_of(left) > hessian_of(terms.total)
        missing_left = is_left_heavier and not rules.unseen_missing_go_right
    candidate.missing_left, candidate.left_pair = missing_left, left + missing_left * missing
