"""`BoskyRanker`: gradient boosting that orders the rows of each query."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bosky.data.streams.part import Part
from bosky.data.targets import read_numbers, read_queries, read_weights
from bosky.estimators.booster.base import BoosterEstimator
from bosky.estimators.booster.objective_parameters import choose_for_ranker
from bosky.estimators.booster.parameters import read_metrics
from bosky.estimators.booster.signature import PARAMETERS
from bosky.estimators.eval_sets import list_eval_sets
from bosky.estimators.inputs import Training
from bosky.estimators.targets import TargetReader
from bosky.objectives.objective import Objective


class BoskyRanker(BoosterEstimator):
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
        part = Part(X, y, sample_weight, base_margin, qid)
        eval_sets = list_eval_sets(eval_set, sample_weight_eval_set, base_margin_eval_set, eval_qid)
        return self._fit(part, eval_sets, init_model, groups)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, qid: Any = None) -> float:
        """The last `eval_metric`, or else the objective's own, over the queries in `qid`."""
        scores, objective = self.predict(X), choose_for_ranker(vars(self))
        part = self._take_queries(Part(X, y, sample_weight, qid=qid), None)
        targets = _read_relevances(part.y, "y", len(scores))
        objective.check_targets(targets, "y")
        weights = read_weights(part.sample_weight, "sample_weight", len(scores))
        if weights is not None:
            targets, scores, weights = (one[weights > 0] for one in (targets, scores, weights))
        return read_metrics(self, objective)[-1].score(targets, scores[None], weights)

    def _take_queries(self, part: Part, eval_index: int | None) -> Part:
        qid_name, weight_name = "qid", "sample_weight"
        if eval_index is not None:
            qid_name = f"eval_qid[{eval_index}]"
            weight_name = f"sample_weight_eval_set[{eval_index}]"
        y = _Relevances(part.y, part.qid, qid_name)
        return part._replace(y=y, sample_weight=_weigh_rows(part.sample_weight, weight_name, y))

    def _target_reader(self) -> TargetReader:
        return _read_relevances

    def _choose_objective(self, training: Training) -> Objective:
        return choose_for_ranker(vars(self))


class _Relevances(NamedTuple):
    """Stands in for y, so that a row's query goes wherever its relevance goes."""

    values: Any
    qid: Any
    qid_name: str


def _read_relevances(y: _Relevances, name: str, n_rows: int) -> NDArray[np.float64]:
    columns = read_numbers(y.values, name, n_rows), read_queries(y.qid, y.qid_name, n_rows)
    return np.stack(columns, axis=1)


def _weigh_rows(weights: Any, name: str, y: _Relevances) -> Any:
    """Spread weights that are given for each query over its rows."""
    if not (hasattr(weights, "__len__") and hasattr(y.qid, "__len__")):
        return weights
    if len(weights) == len(y.qid):
        return weights
    queries = read_queries(y.qid, y.qid_name, len(y.qid))
    if len(weights) != (n_queries := int(queries.max()) + 1):
        raise ValueError(
            f"{name} must have one weight for each of the {len(queries)} rows or of the "
            f"{n_queries} queries, but has {len(weights)}."
        )
    return read_numbers(weights, name, n_queries)[queries]
