"""The parameters that all the `Bosky*` estimators take, and what they mean."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from bosky.ensembles.boosting.callbacks import Callback
from bosky.estimators.base import TreeEstimator

MetricChoice = str | Callable[..., float]

PARAMETERS = """

    Parameters:
        n_estimators: The number of rounds, or "auto" to choose it by validation.
        effort: From 1 to 3, how hard to try in choosing the settings that are None, deriving
            columns and blending. 0 is the textbook algorithm, where None means what is said below.
            None means 2 if `n_estimators` is "auto", and else 0.
        time_limit: The seconds after which no more rounds are added.
        derived_columns: Whether trees may split on statistics of categories, parts of dates and
            pairs of columns. None means if `effort` is above 0.
        folds: The held-out rows that judge the choices: a number of folds, a scikit-learn splitter
            or pairs of rows. None means a random fifth, or more of a small table.
        multi_strategy: For three or more classes, "one_output_per_tree" or "multi_output_tree".
            None means the second if `effort` is above 0.
        learning_rate: The factor on every leaf value. None means 0.1.
        max_depth: 0 for no limit. None means 6, or no limit if `max_leaves` is set.
        max_leaves: 0 for no limit.
        grow_policy: Which splits get the `max_leaves`: the shallowest ("depthwise") or those that
            gain most ("lossguide").
        min_child_weight: The least sum of hessians in a leaf. None means the mean sample weight,
            and less under 100 rows.
        gamma: The least gain of a split, where gain is twice the loss that it saves.
        reg_lambda: The L2 penalty on leaf values. None means the mean sample weight.
        reg_alpha: The L1 penalty on leaf values.
        max_delta_step: The largest leaf value, before the learning rate. 0 for no limit. None
            means 0.7 for Poisson, 3 for gamma and Tweedie, about 1 for survival, and else no limit.
        subsample: The chance that a tree learns from a row. None means 1, here and below.
        colsample_bytree: The share of the columns that a tree may use.
        colsample_bylevel: The share of the tree's columns that a level may use.
        colsample_bynode: The share of the level's columns that a node may use.
        max_bin: The most bins for a numeric column.
        tree_method: The cuts to try: "hist" (or "auto") fixes them once, "approx" proposes them
            afresh at quantiles of the hessian, and "exact" tries all.
        proposal: Whether "approx" proposes for each tree ("global") or each node ("local").
        monotone_constraints: 1 where predictions may only rise with a column, -1 where they may
            only fall, or else 0: one for each column, or a dict by name.
        interaction_constraints: Lists of columns. The columns on a path must all be in one list.
        num_parallel_tree: The trees that are averaged in a round, for each output.
        booster: "dart" drops some trees in each round.
        rate_drop: DART's chance of dropping a tree.
        skip_drop: DART's chance of dropping none in a round.
        one_drop: Whether DART drops at least one otherwise.
        sample_type: Whether DART drops trees with "uniform" or "weighted" chances.
        normalize_type: Whether a new tree weighs as much as a dropped "tree", or all the "forest".
        pruning: "post" grows a tree fully and then takes back the splits that gain less than
            `gamma`; "pre" stops at the first of them.
        unseen_missing: Where a missing value goes at a split that saw none in training: to the
            "heavier" child, or "right".
        missing: A number that marks a missing cell, as NaN always does.
        categorical_features: "auto", or names or positions of more columns to treat as categories.
        objective: The loss, by XGBoost's name, or a function from (targets, margins) to gradients
            and hessians. None chooses it from the target. The next nine parameters belong to
            certain objectives, and must be None under others.
        quantile_alpha: The quantile to predict, or a rising list of them.
        huber_slope: The error at which pseudo-Huber turns from squared to absolute. None means
            the median absolute deviation of y.
        tweedie_variance_power: From 1 to below 2. None means 1.5.
        aft_loss_distribution: That of the noise in the log of a time. None means "normal".
        aft_loss_distribution_scale: Its scale. None means 1.
        lambdarank_num_pair_per_sample: A pair needs a row among so many best. None means 32.
        lambdarank_normalization: Whether to damp queries of many pairs. None means True.
        lambdarank_score_normalization: Whether to damp pairs whose scores lie far apart. Likewise.
        ndcg_exp_gain: Whether a row's gain is 2 ** y - 1, or else y. Likewise.
        base_score: The prediction before any tree. None means the best constant.
        scale_pos_weight: A factor on the weights of the second of two classes.
        eval_metric: A name, a function of (targets, predictions), or a list of those. The last
            decides when to stop.
        early_stopping_rounds: Stop after this many rounds without a better validation score, and
            keep the rounds up to the best.
        callbacks: Functions that take a `bosky.Round` after each round, and return True to stop.
        n_jobs: The most threads to use; None for all. It never changes the model.
        random_state: The seed for sampling and for validation folds. None means 0.
        verbose: None shows a progress bar on long fits in a terminal or notebook; 0 shows nothing;
            a number prints the scores every so many rounds.

    Attributes:
        model_: The fitted `bosky.Model`.
        n_estimators_: The rounds in it.
        choices_: What the fit chose for itself.
        evals_result_: The scores on `eval_set`, by set, metric and round.
        best_score_: The best validation score, if validation chose the rounds, or else None.
        training_scores_: Each `eval_metric` on the training rows, if there was no `eval_set`.
    """


class BoosterSignature(TreeEstimator):
    def __init__(
        self,
        n_estimators: int | Literal["auto"] = "auto",
        *,
        effort: int | None = None,
        time_limit: float | None = None,
        derived_columns: bool | None = None,
        folds: Any = None,
        multi_strategy: Literal["one_output_per_tree", "multi_output_tree"] | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_leaves: int = 0,
        grow_policy: Literal["depthwise", "lossguide"] = "depthwise",
        min_child_weight: float | None = None,
        gamma: float = 0.0,
        reg_lambda: float | None = None,
        reg_alpha: float = 0.0,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        max_bin: int = 256,
        tree_method: Literal["auto", "hist", "approx", "exact"] = "auto",
        proposal: Literal["global", "local"] = "global",
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        num_parallel_tree: int = 1,
        booster: Literal["gbtree", "dart"] = "gbtree",
        rate_drop: float = 0.0,
        skip_drop: float = 0.0,
        one_drop: bool = False,
        sample_type: Literal["uniform", "weighted"] = "uniform",
        normalize_type: Literal["tree", "forest"] = "tree",
        pruning: Literal["post", "pre"] = "post",
        unseen_missing: Literal["heavier", "right"] = "heavier",
        missing: float = math.nan,
        categorical_features: Literal["auto"] | Sequence[str | int] = "auto",
        objective: str | Callable[..., Any] | None = None,
        quantile_alpha: float | Sequence[float] | None = None,
        huber_slope: float | None = None,
        tweedie_variance_power: float | None = None,
        aft_loss_distribution: Literal["normal", "logistic", "extreme"] | None = None,
        aft_loss_distribution_scale: float | None = None,
        lambdarank_num_pair_per_sample: int | None = None,
        lambdarank_normalization: bool | None = None,
        lambdarank_score_normalization: bool | None = None,
        ndcg_exp_gain: bool | None = None,
        base_score: float | None = None,
        scale_pos_weight: float = 1.0,
        eval_metric: MetricChoice | Sequence[MetricChoice] | None = None,
        early_stopping_rounds: int | None = None,
        callbacks: Sequence[Callback] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        verbose: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.effort = effort
        self.time_limit = time_limit
        self.derived_columns = derived_columns
        self.folds = folds
        self.multi_strategy = multi_strategy
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_leaves = max_leaves
        self.grow_policy = grow_policy
        self.min_child_weight = min_child_weight
        self.gamma = gamma
        self.reg_lambda = reg_lambda
        self.reg_alpha = reg_alpha
        self.max_delta_step = max_delta_step
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.colsample_bylevel = colsample_bylevel
        self.colsample_bynode = colsample_bynode
        self.max_bin = max_bin
        self.tree_method = tree_method
        self.proposal = proposal
        self.monotone_constraints = monotone_constraints
        self.interaction_constraints = interaction_constraints
        self.num_parallel_tree = num_parallel_tree
        self.booster = booster
        self.rate_drop = rate_drop
        self.skip_drop = skip_drop
        self.one_drop = one_drop
        self.sample_type = sample_type
        self.normalize_type = normalize_type
        self.pruning = pruning
        self.unseen_missing = unseen_missing
        self.missing = missing
        self.categorical_features = categorical_features
        self.objective = objective
        self.quantile_alpha = quantile_alpha
        self.huber_slope = huber_slope
        self.tweedie_variance_power = tweedie_variance_power
        self.aft_loss_distribution = aft_loss_distribution
        self.aft_loss_distribution_scale = aft_loss_distribution_scale
        self.lambdarank_num_pair_per_sample = lambdarank_num_pair_per_sample
        self.lambdarank_normalization = lambdarank_normalization
        self.lambdarank_score_normalization = lambdarank_score_normalization
        self.ndcg_exp_gain = ndcg_exp_gain
        self.base_score = base_score
        self.scale_pos_weight = scale_pos_weight
        self.eval_metric = eval_metric
        self.early_stopping_rounds = early_stopping_rounds
        self.callbacks = callbacks
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
