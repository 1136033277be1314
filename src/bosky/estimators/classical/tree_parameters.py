"""From scikit-learn's parameters for a tree, as the user gave them, to a builder."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.estimators.checks import check_choice, check_number, refuse_unsupported
from bosky.estimators.inputs import Training
from bosky.growing.exact.builder import TreeBuilder
from bosky.growing.exact.columns import Columns
from bosky.growing.exact.limits import UNLIMITED, Limits
from bosky.runtime.arguments import check_integer

DEFAULT_FOLDS = 10
CLASS_CRITERIA = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy"}
NUMBER_CRITERIA = {
    "squared_error": "squared_error",
    "friedman_mse": "squared_error",  # The two are algebraically the same.
    "poisson": "poisson",
}


def make_builder(
    given: Any,
    training: Training,
    table: Columns,
    cuts_at_random: bool = False,
    is_member: bool = False,
) -> TreeBuilder:
    """`given` has a tree's criterion and limits as attributes, and `table` is the training one."""
    criterion = read_criterion(given, training.classes is not None)
    targets = training.target_columns
    if criterion == "poisson":
        check_counts(targets, "y")
        if not targets.any():
            raise ValueError("Sum of y is not positive, which the Poisson criterion needs.")
    limits = read_limits(given, len(targets), table.table.n_columns, cuts_at_random, is_member)
    return TreeBuilder(table, targets, training.n_classes, criterion, limits)


def check_counts(targets: NDArray[np.float64], name: str) -> None:
    if targets.min() < 0:
        raise ValueError(f"Some value(s) of {name} are negative, which Poisson does not allow.")


def read_splitter(tree: Any) -> bool:
    """Whether a decision tree cuts at random."""
    refuse_unsupported(tree, monotonic_cst=None)
    return check_choice("splitter", tree.splitter, ["best", "random"]) == "random"


def read_member_tree(tree: Any) -> tuple[bool, float]:
    """For a decision tree that is an ensemble's base: whether it cuts at random, and its alpha."""
    refuse_unsupported(tree, cv=DEFAULT_FOLDS)
    return read_splitter(tree), check_number("ccp_alpha", tree.ccp_alpha)


def read_criterion(given: Any, has_classes: bool) -> str:
    criteria = CLASS_CRITERIA if has_classes else NUMBER_CRITERIA
    return criteria[check_choice("criterion", given.criterion, criteria)]


def read_limits(
    given: Any, n_rows: int, n_columns: int, cuts_at_random: bool, is_member: bool
) -> Limits:
    """`given` has scikit-learn's size limits and `max_features` as attributes."""

    def optional(name: str, low: int) -> int:
        value = getattr(given, name)
        return UNLIMITED if value is None else check_integer(name, value, low)

    def rows(name: str, low: int) -> int:
        value = getattr(given, name)
        if isinstance(value, numbers.Integral):
            return check_integer(name, value, low)
        return max(low, math.ceil(check_number(name, value, 0, 1, above=True) * n_rows))

    return Limits(
        max_depth=optional("max_depth", 1),
        max_leaves=optional("max_leaf_nodes", 2),
        min_rows_to_split=rows("min_samples_split", 2),
        min_rows_in_leaf=rows("min_samples_leaf", 1),
        min_weight_share_in_leaf=check_number(
            "min_weight_fraction_leaf", given.min_weight_fraction_leaf, 0, 0.5
        ),
        min_impurity_decrease=check_number("min_impurity_decrease", given.min_impurity_decrease),
        max_columns=count_columns(given.max_features, n_columns),
        cuts_at_random=cuts_at_random,
        discounts_levels=is_member,
    )


def count_columns(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        name = check_choice("max_features, if not a number,", max_features, ["sqrt", "log2"])
        return max(1, int(math.sqrt(n_columns) if name == "sqrt" else math.log2(n_columns)))
    if isinstance(max_features, numbers.Integral):
        return min(check_integer("max_features", max_features, 1), n_columns)
    return max(1, int(check_number("max_features", max_features, 0, 1, above=True) * n_columns))
