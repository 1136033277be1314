"""`BoskyClassifier` and `BoskyRegressor`: second-order gradient boosting."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from bosky.binning.levels import keep_common_levels
from bosky.ensembles.callbacks import Callback
from bosky.ensembles.newton import boost_by_newton
from bosky.ensembles.plan import Plan
from bosky.ensembles.sample import Sample
from bosky.estimators.base import TreeEstimator
from bosky.estimators.booster_parameters import read_objective, read_schedule, read_settings
from bosky.estimators.continuation import check_kind, check_sequel, read_init_model
from bosky.estimators.inputs import Training, read_training, read_validation
from bosky.model.model import Model
from bosky.model.widening import add_levels
from bosky.runtime.team import count_threads

MetricChoice = str | Callable[..., float]

CRUSHING_LAMBDA = 100  # Times the total weight: no leaf then takes 1% of its step.

_PARAMETERS = """

    Parameters:
        n_estimators: The number of rounds, or "auto" to choose it by validation.
        learning_rate: The factor on every leaf value.
        max_depth: 0 for no limit. None means 6, or no limit if `max_leaves` is set.
        max_leaves: 0 for no limit.
        grow_policy: Which splits get the `max_leaves`: the shallowest ("depthwise") or those that
            gain most ("lossguide").
        min_child_weight: The least sum of hessians in a leaf. None means the mean sample weight,
            and less under 100 rows.
        gamma: The least gain of a split, where gain is twice the loss that it saves.
        reg_lambda: The L2 penalty on leaf values. None means the mean sample weight.
        reg_alpha: The L1 penalty on leaf values.
        max_delta_step: The largest leaf value, before the learning rate. 0 for no limit.
        subsample: The chance that a tree learns from a row.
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
        objective: The loss, by XGBoost's name. None chooses it from the target.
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
        evals_result_: The scores on `eval_set`, by set, metric and round.
        best_score_: The best validation score, if validation chose the rounds, or else None.
        training_scores_: Each `eval_metric` on the training rows, if there was no `eval_set`.
    """


class _Booster(TreeEstimator):
    def __init__(
        self,
        n_estimators: int | Literal["auto"] = "auto",
        *,
        learning_rate: float = 0.1,
        max_depth: int | None = None,
        max_leaves: int = 0,
        grow_policy: Literal["depthwise", "lossguide"] = "depthwise",
        min_child_weight: float | None = None,
        gamma: float = 0.0,
        reg_lambda: float | None = None,
        reg_alpha: float = 0.0,
        max_delta_step: float = 0.0,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        colsample_bylevel: float = 1.0,
        colsample_bynode: float = 1.0,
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
        objective: str | None = None,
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
        self.base_score = base_score
        self.scale_pos_weight = scale_pos_weight
        self.eval_metric = eval_metric
        self.early_stopping_rounds = early_stopping_rounds
        self.callbacks = callbacks
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        eval_set: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        init_model: Any = None,
    ) -> Self:
        """Learn from a table. If that fails or is interrupted, an earlier model is kept.

        Args:
            sample_weight: One for each row. A row of weight 0 is as good as absent.
            base_margin: Each row's margin before any tree, in place of `base_score`.
            eval_set: Pairs (X, y) to score after each round. The last decides when to stop.
            sample_weight_eval_set: The weights of each pair's rows.
            base_margin_eval_set: The base margins of each pair's rows.
            init_model: An estimator, Model or file to add `n_estimators` more rounds to.
        """
        plan, _ = self._plan(X, y, sample_weight, base_margin=base_margin, init_model=init_model)
        validation = read_validation(
            eval_set,
            sample_weight_eval_set,
            base_margin_eval_set,
            plan.training,
            plan.classes,
            plan.objective.n_outputs,
        )
        outcome = boost_by_newton(replace(plan, validation=validation))
        self._warn_if_penalties_stopped_learning(outcome.model, plan.training)
        self._keep(
            outcome.model,
            n_estimators_=outcome.model.n_rounds,
            evals_result_=outcome.history,
            best_score_=outcome.best_score,
            training_scores_=outcome.training_scores,
        )
        return self

    def predict(self, X: Any, *, base_margin: Any = None) -> NDArray[Any]:
        """A number for each row, or the label of its likeliest class."""
        return self._model.predict(X, base_margin=base_margin, n_jobs=self.n_jobs)

    def predict_margin(self, X: Any, *, base_margin: Any = None) -> NDArray[np.float64]:
        """Raw scores, before the link: (rows,) for one output, or else (rows, outputs)."""
        return self._model.predict_margin(X, base_margin=base_margin, n_jobs=self.n_jobs)

    def _plan(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        init_model: Any = None,
    ) -> tuple[Plan, Training]:
        """Check the parameters and read the rows, for `fit` or for `bosky.cv`."""
        earlier, has_classes = read_init_model(init_model), isinstance(self, ClassifierMixin)
        if earlier:
            check_kind(earlier, has_classes)
        given = read_training(
            X,
            y,
            sample_weight,
            has_classes=has_classes,
            earlier=earlier,
            missing=self.missing,
            categorical_features=self.categorical_features,
        )
        table = keep_common_levels(given.sample.table, earlier.schema if earlier else None)
        settings = read_settings(self, table.schema)
        objective = read_objective(self, None if given.classes is None else len(given.classes))
        if earlier:
            check_sequel(earlier, objective, settings)
        plan = Plan(
            objective=objective,
            settings=settings,
            schedule=read_schedule(self, objective),
            training=given.with_margins(base_margin, objective.n_outputs)._replace(table=table),
            validation=(),
            classes=given.classes,
            earlier=add_levels(earlier, table.schema) if earlier else None,
            n_threads=count_threads(self.n_jobs),
        )
        return plan, given

    def _warn_if_penalties_stopped_learning(self, model: Model, training: Sample) -> None:
        penalties = ["min_child_weight", "gamma", "reg_alpha", "reg_lambda"]
        given = [f"{name}={value}" for name in penalties if (value := getattr(self, name))]
        if not (given and model.n_trees and np.ptp(training.targets)):
            return
        weight = training.mean_weight
        if model.n_trees == len(model.forest.feature):
            problem = "No tree has a split, so the model is a constant"
        elif float(self.reg_lambda or 0) > CRUSHING_LAMBDA * weight * training.table.n_rows:
            problem = "reg_lambda far outweighs all the rows, so the model is almost a constant"
        else:
            return
        warnings.warn(
            f"{problem}. Check {', '.join(given)}: penalties are absolute, and the mean sample "
            f"weight is {weight:.3g}.",
            stacklevel=3,
        )


class BoskyClassifier(ClassifierMixin, _Booster):
    __doc__ = "Gradient-boosted trees for two or more classes." + _PARAMETERS

    def predict_proba(self, X: Any, *, base_margin: Any = None) -> NDArray[np.float64]:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        return np.asarray(self._model.predict_proba(X, base_margin=base_margin, n_jobs=self.n_jobs))


class BoskyRegressor(RegressorMixin, _Booster):
    __doc__ = "Gradient-boosted trees for a numeric target." + _PARAMETERS
