"""The settings of a tree, and the formulas of regularised boosting."""

from typing import Any, NamedTuple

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


# These take sums of gradients and hessians, as numbers or as vectors.


@kernel
def best_step(rules: Rules, gradient: Any, hessian: Any) -> Any:
    """The leaf value w that minimises G w + (H + lambda) w² / 2 + alpha |w|."""
    shrunk = minimum(maximum(gradient, -rules.reg_alpha), rules.reg_alpha) - gradient
    return minimum(maximum(shrunk / (hessian + rules.reg_lambda), -rules.max_step), rules.max_step)


@kernel
def score(rules: Rules, gradient: Any, hessian: Any) -> Any:
    """Twice the loss that the best step saves. With lambda alone, that is G² / (H + lambda)."""
    step = best_step(rules, gradient, hessian)
    penalty = rules.reg_alpha * maximum(step, 0 - step)
    return -2 * (gradient * step + penalty) - (hessian + rules.reg_lambda) * step * step
