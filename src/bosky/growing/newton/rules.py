"""The settings of a tree, and the formulas of regularised boosting."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import maximum, minimum

UNLIMITED = 2**40


class Rules(NamedTuple):
    """Penalties are in the units of the gradients."""

    max_depth: int
    max_leaves: int
    is_best_first: bool
    learning_rate: float
    reg_lambda: float
    reg_alpha: float
    gamma: float
    min_child_weight: float
    max_step: float  # Infinite if there is no limit.
    prunes_afterwards: bool
    unseen_missing_go_right: bool  # Or else to the heavier child.
    row_share: float
    tree_column_share: float
    level_column_share: float
    node_column_share: float
    seed: int
    # Both are empty if there is no such constraint.
    directions: NDArray[np.float64]  # Per column: 1 if the margin may only rise, -1 if only fall.
    in_group: NDArray[np.bool_]  # (groups, columns): a path's columns must all be in one group.


@kernel
def direction_of(rules: Rules, column: int) -> float:
    return rules.directions[column] if len(rules.directions) else 0.0


# These take sums of gradients and hessians, as numbers or as vectors.


@kernel
def best_step(rules: Rules, gradient: Any, hessian: Any, lowest: float, highest: float) -> Any:
    """The leaf value w that minimises G w + (H + lambda) w² / 2 + alpha |w|."""
    shrunk = minimum(maximum(gradient, -rules.reg_alpha), rules.reg_alpha) - gradient
    return minimum(maximum(shrunk / (hessian + rules.reg_lambda), lowest), highest)


@kernel
def score(rules: Rules, gradient: Any, hessian: Any, step: Any) -> Any:
    """Twice the loss that a step saves: for the best under lambda alone, G² / (H + lambda)."""
    penalty = rules.reg_alpha * maximum(step, 0 - step)
    return -2 * (gradient * step + penalty) - (hessian + rules.reg_lambda) * step * step
