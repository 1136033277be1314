"""A booster's settings, once they have been checked."""

import math
from dataclasses import dataclass

import numpy as np

from bosky.binning.matrix import Method
from bosky.growing.newton.rules import UNLIMITED, Rules
from bosky.objectives.gradients import Gradients

DEFAULT_DEPTH = 6
# Below this many rows the default least weight of a child shrinks, or nothing could be split.
SMALL_TABLE = 100
# Penalties are held below this, in the units of the gradients, so that their products are finite.
HUGE = 1e100


@dataclass(frozen=True, kw_only=True)
class Dropout:
    rate_drop: float
    skip_drop: float
    one_drop: bool
    sample_type: str
    normalize_type: str


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The names and meanings are those of the estimators' parameters."""

    learning_rate: float
    max_depth: int | None
    max_leaves: int
    grow_policy: str
    min_child_weight: float | None
    gamma: float
    reg_lambda: float | None
    reg_alpha: float
    max_delta_step: float
    subsample: float
    colsample_bytree: float
    colsample_bylevel: float
    colsample_bynode: float
    tree_method: Method
    proposal: str
    max_bin: int
    pruning: str
    unseen_missing: str
    monotone_constraints: tuple[int, ...]  # For each column, or empty.
    interaction_constraints: tuple[tuple[int, ...], ...]  # Groups of positions.
    num_parallel_tree: int
    dropout: Dropout | None
    base_score: float | None
    scale_pos_weight: float
    seed: int
    has_vector_leaves: bool = False

    def to_rules(self, gradients: Gradients, typical_hessian: float, n_columns: int) -> Rules:
        """Fill in the defaults that follow a row's hessian, and convert to the gradients' units."""
        reg_lambda, min_child_weight = self.reg_lambda, self.min_child_weight
        if reg_lambda is None:
            reg_lambda = typical_hessian
        if min_child_weight is None:
            min_child_weight = typical_hessian * min(1, gradients.n_rows / SMALL_TABLE) ** 2
        max_depth = self.max_depth
        if max_depth is None:
            max_depth = 0 if self.max_leaves else DEFAULT_DEPTH
        in_group = np.zeros((len(self.interaction_constraints), n_columns), np.bool_)
        for members, group in zip(in_group, self.interaction_constraints, strict=True):
            members[list(group)] = True
        weight, margin = gradients.weight_unit, gradients.margin_unit
        return Rules(
            max_depth=min(max_depth or UNLIMITED, UNLIMITED),
            max_leaves=min(self.max_leaves or UNLIMITED, UNLIMITED),
            is_best_first=self.grow_policy == "lossguide",
            learning_rate=self.learning_rate / self.num_parallel_tree,
            reg_lambda=min(reg_lambda / weight, HUGE),
            reg_alpha=min(self.reg_alpha / weight / margin, HUGE),
            gamma=self.gamma / weight / margin / margin,
            min_child_weight=min_child_weight / weight,
            max_step=self.max_delta_step / margin or math.inf,
            prunes_afterwards=self.pruning == "post",
            unseen_missing_go_right=self.unseen_missing == "right",
            row_share=self.subsample,
            tree_column_share=self.colsample_bytree,
            level_column_share=self.colsample_bylevel,
            node_column_share=self.colsample_bynode,
            seed=self.seed,
            directions=np.array(self.monotone_constraints, np.float64),
            in_group=in_group,
        )
