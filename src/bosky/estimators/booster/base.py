"""The fit that the `Bosky*` estimators share: check and read, plan, boost, and keep the model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from bosky.binning.levels import keep_common_levels
from bosky.data.streams.part import Part
from bosky.data.table import learn_table
from bosky.ensembles.automatic.fit import boost_automatically
from bosky.ensembles.boosting.loop import Outcome
from bosky.ensembles.boosting.newton import boost_by_newton
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.sample import Sample
from bosky.estimators.booster.agreement import agree_with_workers
from bosky.estimators.booster.automatic_parameters import (
    read_choices,
    read_effort,
    read_judging_folds,
    wants_vector_leaves,
)
from bosky.estimators.booster.continuation import (
    check_can_continue,
    check_same_task,
    read_init_model,
    read_with_new_levels,
)
from bosky.estimators.booster.parameters import read_schedule, read_settings
from bosky.estimators.booster.penalties import Extent, measure_extent, warn_of_heavy_penalties
from bosky.estimators.booster.scanned import find_scan, store_scans
from bosky.estimators.booster.signature import BoosterSignature
from bosky.estimators.eval_sets import list_eval_sets, read_eval_set
from bosky.estimators.inputs import Training, read_training, share_labels
from bosky.estimators.targets import TargetReader
from bosky.model.model import Model
from bosky.model.widening import add_levels
from bosky.objectives.objective import Objective
from bosky.runtime.team import count_threads


class BoosterEstimator(BoosterSignature):
    """A subclass chooses the objective. `bosky.cv` and `bosky.dask` reuse the steps of `_fit`."""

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
            X: An array, a sparse matrix, a pandas, Polars or Arrow table, or a `bosky.scan`.
            y: A number or label for each row, or several columns of them. None for a scan.
            sample_weight: One for each row. A row of weight 0 is ignored.
            base_margin: Each row's margin before any tree, in place of `base_score`.
            eval_set: Pairs (X, y) to score after each round. The last decides when to stop.
            sample_weight_eval_set: The weights of each pair's rows.
            base_margin_eval_set: The base margins of each pair's rows.
            init_model: An estimator, Model or file to add `n_estimators` more rounds to.
            groups: A label for each row. Rows that share one are held out together.
        """
        eval_sets = list_eval_sets(eval_set, sample_weight_eval_set, base_margin_eval_set)
        return self._fit(Part(X, y, sample_weight, base_margin), eval_sets, init_model, groups)

    def predict(self, X: Any, *, base_margin: Any = None) -> NDArray[Any]:
        """A number for each row, or the label of its likeliest class.

        If training had a `base_margin`, give one for these rows too.
        """
        return self._model.predict(X, base_margin=base_margin, n_jobs=self.n_jobs)

    def _fit(self, part: Part, eval_sets: Sequence[Part], init_model: Any, groups: Any) -> Self:
        effort, earlier = read_effort(self, init_model), read_init_model(init_model)
        if (scan := find_scan([part, *eval_sets])) is None:
            self._keep_outcome(*self._boost(part, eval_sets, earlier, effort, groups))
            return self
        has_classes = isinstance(self, ClassifierMixin)
        part, eval_sets, file_details = store_scans(scan, part, eval_sets, has_classes)
        with scan.within_limit():
            outcome, extent = self._boost(part, eval_sets, earlier, effort, groups)
        # The new model is also a copy, which holds on to no scratch file.
        model = replace(outcome.model, details=outcome.model.details | file_details)
        self._keep_outcome(outcome._replace(model=model), extent)
        return self

    def _boost(
        self, part: Part, eval_sets: Sequence[Part], earlier: Model | None, effort: int, groups: Any
    ) -> tuple[Outcome, Extent]:
        plan, training = self._plan(part, earlier, effort)
        validation = [self._read_eval_set(plan, one, i) for i, one in enumerate(eval_sets)]
        plan = replace(plan, validation=validation)
        folds = read_judging_folds(self, plan, training, effort, groups)
        if effort:
            outcome = boost_automatically(plan, read_choices(self, plan, effort, folds))
        else:
            outcome = boost_by_newton(plan, folds)
        return outcome, measure_extent(plan.training)

    def _plan(self, part: Part, earlier: Model | None, effort: int = 0) -> tuple[Plan, Training]:
        """Check the parameters and read the training rows. The plan has no validation rows yet."""
        training = self._read_training(self._take_queries(part, None), earlier)
        keeps_rare = effort > 0 and self.derived_columns is not False  # For their statistics.
        table = keep_common_levels(
            training.sample.table, earlier.schema if earlier else None, keeps_rare
        )
        objective = self._choose_objective(training)
        objective.check_targets(training.sample.targets, "y")
        settings = read_settings(self, table.schema, objective)
        if wants_vector_leaves(self, settings, objective, effort, earlier):
            settings = replace(settings, has_vector_leaves=True)
        if earlier:
            check_can_continue(earlier, objective, settings)
        sample = training.with_margins(part.base_margin, objective.n_outputs)
        plan = Plan(
            objective=objective,
            settings=settings,
            schedule=read_schedule(self, objective),
            training=sample._replace(table=table),
            validation=(),
            classes=training.classes,
            earlier=add_levels(earlier, table.schema) if earlier else None,
            n_threads=count_threads(self.n_jobs),
        )
        return plan, training

    def _read_training(self, part: Part, earlier: Model | None) -> Training:
        has_classes, read_targets = isinstance(self, ClassifierMixin), self._target_reader()
        if earlier:
            check_same_task(earlier, has_classes)
        learn_anew = partial(learn_table, n_jobs=self.n_jobs)
        training = read_training(
            part.X,
            part.y,
            part.sample_weight,
            has_classes=has_classes,
            several_outputs=read_targets is None and getattr(part.y, "shape", ())[1:] != (1,),
            known_classes=earlier.classes if earlier else None,
            read_targets=read_targets,
            learn=partial(read_with_new_levels, earlier=earlier) if earlier else learn_anew,
            missing=self.missing,
            categorical_features=self.categorical_features,
        )
        return share_labels(agree_with_workers(training, part.X, earlier))

    def _read_eval_set(self, plan: Plan, part: Part, index: int) -> Sample:
        part, objective = self._take_queries(part, index), plan.objective
        sample = read_eval_set(
            part, index, plan.training, plan.classes, objective.n_outputs, self._target_reader()
        )
        objective.check_targets(sample.targets, f"y of eval_set[{index}]")
        return sample

    def _keep_outcome(self, outcome: Outcome, extent: Extent, **more_attributes: Any) -> None:
        warn_of_heavy_penalties(vars(self), outcome.model, extent)
        self._keep(
            outcome.model,
            n_estimators_=outcome.model.n_rounds,
            choices_=outcome.model.details.get("choices", {}),
            evals_result_=outcome.history,
            best_score_=outcome.best_score,
            training_scores_=outcome.training_scores,
            **more_attributes,
        )

    def _take_queries(self, part: Part, eval_index: int | None) -> Part:
        """A ranker moves `qid` into y. Other estimators can get one only from a scan or `cv`."""
        if part.qid is not None:
            raise ValueError(f"The rows have queries, which {type(self).__name__} cannot use.")
        return part

    def _target_reader(self) -> TargetReader | None:
        return None

    def _choose_objective(self, training: Training) -> Objective:
        raise NotImplementedError
