"""`BoskyClassifier` and `BoskyRegressor`: second-order gradient boosting."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from bosky.binning.levels import keep_common_levels
from bosky.data.targets import read_bounds
from bosky.ensembles.automatic.fit import boost_automatically
from bosky.ensembles.boosting.newton import boost_by_newton
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.sample import Sample
from bosky.estimators.booster.agreement import agree_with_workers
from bosky.estimators.booster.automatic_parameters import read_choices, read_effort, read_leaves
from bosky.estimators.booster.continuation import check_kind, check_sequel, read_init_model
from bosky.estimators.booster.objective_parameters import (
    choose_for_classifier,
    choose_for_regressor,
)
from bosky.estimators.booster.parameters import read_schedule, read_settings
from bosky.estimators.booster.scanned import fit_to_scans, has_scan
from bosky.estimators.booster.signature import PARAMETERS, BoosterSignature
from bosky.estimators.inputs import (
    TargetReader,
    Training,
    read_training,
    read_validation,
    share_labels,
)
from bosky.model.model import Model
from bosky.model.widening import add_levels
from bosky.objectives.aft import AcceleratedFailure
from bosky.objectives.objective import Objective
from bosky.runtime.team import count_threads

CRUSHING_LAMBDA = 100  # Times the total weight: no leaf then takes 1% of its step.


class _Booster(BoosterSignature):
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        eval_set: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        init_model: Any = None,
        groups: Any = None,
    ) -> Self:
        """Learn from a table. If that fails or is interrupted, an earlier model is kept.

        Args:
            sample_weight: One for each row. A row of weight 0 is as good as absent.
            base_margin: Each row's margin before any tree, in place of `base_score`.
            eval_set: Pairs (X, y) to score after each round. The last decides when to stop.
            sample_weight_eval_set: The weights of each pair's rows.
            base_margin_eval_set: The base margins of each pair's rows.
            init_model: An estimator, Model or file to add `n_estimators` more rounds to.
            groups: A label for each row. Rows that share one are held out together.
        """
        if has_scan(X, eval_set):
            return fit_to_scans(self, locals())
        effort = read_effort(self, init_model)
        planned = self._plan(
            X, y, sample_weight, base_margin=base_margin, init_model=init_model, effort=effort
        )
        sets = eval_set, sample_weight_eval_set, base_margin_eval_set
        return self._fit(*planned, effort, groups, *sets)

    def predict(self, X: Any, *, base_margin: Any = None) -> NDArray[Any]:
        """A number for each row, or the label of its likeliest class."""
        return self._model.predict(X, base_margin=base_margin, n_jobs=self.n_jobs)

    def _fit(
        self,
        plan: Plan,
        given: Training,
        effort: int,
        groups: Any,
        eval_set: Any,
        weight_sets: Any,
        margin_sets: Any,
    ) -> Self:
        known = plan.training, plan.classes, plan.objective.n_outputs, self._target_reader()
        validation = read_validation(eval_set, weight_sets, margin_sets, *known)
        for i, sample in enumerate(validation):
            plan.objective.check_targets(sample.targets, f"y of eval_set[{i}]")
        plan = replace(plan, validation=validation)
        choices = read_choices(self, plan, given, effort, groups)
        outcome = (
            boost_automatically(plan, choices) if effort else boost_by_newton(plan, choices.folds)
        )
        self._warn_if_penalties_stopped_learning(outcome.model, plan.training)
        self._keep(
            outcome.model,
            n_estimators_=outcome.model.n_rounds,
            choices_=outcome.model.details.get("choices", {}),
            evals_result_=outcome.history,
            best_score_=outcome.best_score,
            training_scores_=outcome.training_scores,
        )
        return self

    def _target_reader(self) -> TargetReader | None:
        """For a y that is more than columns of numbers or labels."""
        return None

    def _choose_objective(self, given: Training) -> Objective:
        raise NotImplementedError

    def _plan(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        init_model: Any = None,
        effort: int = 0,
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
            several_outputs=self._target_reader() is None and getattr(y, "shape", ())[1:] != (1,),
            earlier=earlier,
            read_targets=self._target_reader(),
            missing=self.missing,
            categorical_features=self.categorical_features,
        )
        given = agree_with_workers(given, X, earlier)
        keeps_rare = effort > 0 and self.derived_columns is not False  # For their statistics.
        table = keep_common_levels(
            given.sample.table, earlier.schema if earlier else None, keeps_rare
        )
        given = share_labels(given)
        objective = self._choose_objective(given)
        objective.check_targets(given.sample.targets, "y")
        settings = read_settings(self, table.schema, objective)
        settings = read_leaves(self, settings, objective, effort, earlier)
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
            stacklevel=4,
        )


class BoskyClassifier(ClassifierMixin, _Booster):
    __doc__ = "Gradient-boosted trees for two or more classes." + PARAMETERS

    def predict_proba(self, X: Any, *, base_margin: Any = None) -> NDArray[np.float64]:
        """Probabilities of shape (rows, classes), in the order of `classes_`.

        With several labels a row, each label's probability: (rows, labels).
        """
        return np.asarray(self._model.predict_proba(X, base_margin=base_margin, n_jobs=self.n_jobs))

    def _choose_objective(self, given: Training) -> Objective:
        return choose_for_classifier(vars(self), given.n_classes or [])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class BoskyRegressor(RegressorMixin, _Booster):
    __doc__ = "Gradient-boosted trees for a numeric target." + PARAMETERS

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², which censored times do not have."""
        if (objective := str(self._model.details["objective"])).startswith("survival:"):
            raise ValueError(
                f"R² means nothing under {objective!r}. Use bosky.cv, or a scorer of your own."
            )
        return float(super().score(X, y, sample_weight))

    def _target_reader(self) -> TargetReader | None:
        return read_bounds if self.objective == AcceleratedFailure.name else None

    def _choose_objective(self, given: Training) -> Objective:
        return choose_for_regressor(vars(self), given.sample)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
