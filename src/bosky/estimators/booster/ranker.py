"""`BoskyRanker`: gradient boosting that orders the rows of each query."""

from typing import Any, Self

from bosky.data.targets import read_weights
from bosky.ensembles.boosting.plan import Plan
from bosky.estimators.booster.automatic_parameters import read_effort
from bosky.estimators.booster.boosters import _Booster
from bosky.estimators.booster.judgements import Judged, read_judged, weights_by_row
from bosky.estimators.booster.objective_parameters import choose_for_ranker
from bosky.estimators.booster.parameters import read_metrics
from bosky.estimators.booster.scanned import fit_to_scans, has_scan
from bosky.estimators.booster.signature import PARAMETERS
from bosky.estimators.inputs import TargetReader, Training, one_each, read_pairs
from bosky.objectives.objective import Objective


class BoskyRanker(_Booster):
    __doc__ = "Gradient-boosted trees that score rows, to order them within a query." + PARAMETERS

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        eval_qid: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        init_model: Any = None,
        groups: Any = None,
    ) -> Self:
        """Learn from each row's relevance y. The other arguments are as for `BoskyRegressor`.

        Args:
            qid: The query of each row, as a number or text. A query's rows need not be adjacent.
            sample_weight: One for each row, or one for each query in the sorted order of the ids.
            eval_qid: A list of the queries of each pair in `eval_set`.
        """
        if has_scan(X, eval_set):
            return fit_to_scans(self, locals())
        effort = read_effort(self, init_model)
        planned = self._plan(
            X,
            y,
            sample_weight,
            qid=qid,
            base_margin=base_margin,
            init_model=init_model,
            effort=effort,
        )
        pairs, weight_sets = read_pairs(eval_set), []
        qids = one_each(eval_qid, "eval_qid", len(pairs))
        for i, weights in enumerate(
            one_each(sample_weight_eval_set, "sample_weight_eval_set", len(pairs))
        ):
            judged = Judged(pairs[i][1], qids[i], f"eval_qid[{i}]")
            pairs[i] = pairs[i][0], judged
            weight_sets.append(weights_by_row(weights, f"sample_weight_eval_set[{i}]", judged))
        return self._fit(*planned, effort, groups, pairs, weight_sets, base_margin_eval_set)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, qid: Any = None) -> float:
        """The last `eval_metric`, or else the objective's own."""
        scores, judged = self.predict(X), Judged(y, qid)
        targets, objective = read_judged(judged, "y", len(scores)), choose_for_ranker(vars(self))
        objective.check_targets(targets, "y")
        by_row = weights_by_row(sample_weight, "sample_weight", judged)
        weights = read_weights(by_row, "sample_weight", len(scores))
        if weights is not None:
            targets, scores, weights = (part[weights > 0] for part in (targets, scores, weights))
        return read_metrics(self, objective)[-1].score(targets, scores[None], weights)

    def _plan(
        self, X: Any, y: Any, sample_weight: Any = None, *, qid: Any = None, **others: Any
    ) -> tuple[Plan, Training]:
        judged = Judged(y, qid)
        return super()._plan(
            X, judged, weights_by_row(sample_weight, "sample_weight", judged), **others
        )

    def _target_reader(self) -> TargetReader:
        return read_judged

    def _choose_objective(self, given: Training) -> Objective:
        return choose_for_ranker(vars(self))
