"""The engine's booster, kept from one `update` to the next, so that rows are binned only once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakSet

import numpy as np

from bosky.data.values import Array
from bosky.ensembles.boosting.callbacks import Scores
from bosky.ensembles.boosting.dart import DartBooster
from bosky.ensembles.boosting.newton_booster import NewtonBooster, weigh_classes
from bosky.ensembles.boosting.plan import count_useful_threads
from bosky.ensembles.sample import Sample
from bosky.model.links import Floats
from bosky.model.model import Model
from bosky.objectives.custom import Custom
from bosky.objectives.metrics import Scorer
from bosky.objectives.objective import Objective
from bosky.objectives.squared_error import SquaredError
from bosky.runtime.team import Team, count_threads
from bosky.xgb.conventions import XGBoostError
from bosky.xgb.matrix import DMatrix
from bosky.xgb.metrics import bind_metrics
from bosky.xgb.models import round_base_margin, with_forest
from bosky.xgb.parameters import Parameters
from bosky.xgb.predictions import read_start
from bosky.xgb.tables import lay_out, rename
from bosky.xgb.translation import (
    AFT,
    check_targets,
    make_objective,
    make_settings,
    read_rate,
    read_targets,
)

Derive = Callable[[Floats], tuple[Array, Array]]  # From margins to gradients and hessians.


def start_team(parameters: Parameters, dtrain: DMatrix) -> Team:
    """As in XGBoost, there are never more threads than cores."""
    n_useful = count_useful_threads(dtrain.num_row() * dtrain.num_col(), parameters.tree_method)
    n_wanted = min(n_useful, parameters.n_jobs or n_useful)
    return Team(min(n_wanted, count_threads(None)) if n_wanted > 1 else 1)


class _Paced(NewtonBooster):
    """The weight of a tree is `pace`, so that the learning rate can change from round to round."""

    pace = 1.0

    def margins_of(self, sample: int) -> Floats:
        return self.margins[sample]

    def _add_trees(self, weight: float = 1.0) -> Scores:
        # So training goes on from a file exactly as it would have without one.
        self._grower.rounds_leaves = not self._settings.dropout
        return super()._add_trees(weight * self.pace)


class _Dropping(DartBooster, _Paced):
    """Its weights are DART's, so its pace stays 1."""


class _Supplied(Custom):
    """Gradients from the user, who is asked once a round and has applied any weights."""

    def margin_unit(self, targets: Array, margins: Floats) -> float:
        return 1.0


class Session:
    def __init__(
        self,
        team: Team,
        parameters: Parameters,
        model: Model,
        names: list[str] | None,
        matrices: Sequence[DMatrix],
        is_supplied: bool,
    ) -> None:
        """Go on from `model`. The first matrix is for training, and all have their margins kept."""
        dtrain, name = matrices[0], parameters.objective
        self.team, self.is_supplied, self.link = team, is_supplied, model.link
        self.dtrain = dtrain
        self.strangers = WeakSet[DMatrix]()  # Those that were asked about, but are not kept.
        self._stamps = [(matrix, matrix.n_changes) for matrix in matrices]
        self._scorers: dict[tuple[DMatrix, Any], list[tuple[str, Scorer]]] = {}
        self._derive: Derive | None = None
        objective: Objective
        if is_supplied:
            objective = _Supplied(self._call_derive, SquaredError(model.n_outputs))
            targets, weights = np.zeros(dtrain.num_row()), None
        else:
            targets, weights = read_targets(name, parameters, dtrain), dtrain.row_weights()
            objective = make_objective(name, parameters, targets)
            check_targets(objective, targets)
        settings = make_settings(parameters, rename(model.schema, names), objective, targets)
        if is_supplied:
            settings = replace(settings, scale_pos_weight=1.0)
        _check_rounds(model, objective.n_outputs, settings.num_parallel_tree)

        def read(matrix: DMatrix, rows: Any = None) -> Sample:
            part = matrix if rows is None else matrix.slice(rows, allow_groups=True)
            start = read_start(part.start, part.num_row(), model.n_outputs)
            return Sample(lay_out(part.features, model, is_read=False), targets, None, start)

        self._sample_of = {matrix: sample for sample, matrix in enumerate(matrices)}
        training, *others = map(read, matrices)
        if weights is not None and not weights.all():
            # The engine learns only from rows that have weight, but all of them need margins.
            rows = np.flatnonzero(weights)
            others.append(training)
            self._sample_of[dtrain] = len(others)
            training, weights = read(dtrain, rows)._replace(targets=targets[rows]), weights[rows]
        self.training = training = training._replace(weights=weights)

        is_estimated = parameters["boost_from_average"] and "base_score" not in parameters
        if is_estimated and not (model.n_trees or is_supplied or name == AFT):
            shares = weigh_classes(training, settings).relative_weights
            start = objective.best_constant(training.targets, shares)
            model = replace(model, base_margin=round_base_margin(start, model.link))
        self._classes = model.classes if objective.link == "softmax" else None
        kind = _Dropping if settings.dropout else _Paced
        self._earlier, self._engine = (
            model,
            kind(team, objective, settings, training, others, model),
        )

    @property
    def n_rounds(self) -> int:
        return self._engine.n_rounds

    def trains_on(self, matrix: DMatrix) -> bool:
        return matrix is self.dtrain and self.is_current()

    def is_current(self) -> bool:
        return all(matrix.n_changes == n_changes for matrix, n_changes in self._stamps)

    def add_round(self, parameters: Parameters, derive: Derive | None) -> None:
        if not isinstance(self._engine, _Dropping):
            self._engine.pace = read_rate(parameters)
        self._derive = derive
        self._engine.add_round()

    def margins_of(self, matrix: DMatrix) -> Floats | None:
        """(outputs, rows), as they stand; or None for a matrix whose margins are not kept."""
        sample = self._sample_of.get(matrix)
        return None if sample is None or not self.is_current() else self._engine.margins_of(sample)

    def score(
        self, parameters: Parameters, matrix: DMatrix, margins: Floats
    ) -> list[tuple[str, float]]:
        key = matrix, parameters.get("eval_metric")
        if key not in self._scorers:
            self._scorers[key] = bind_metrics(parameters, self.link, matrix, margins, self.team)
        return [(name, score()) for name, score in self._scorers[key]]

    def to_model(self) -> Model:
        forest = self._engine.to_model(self.n_rounds, self._classes).forest
        if not isinstance(self._engine, _Dropping):  # XGBoost's leaves hold the learning rate.
            is_new = np.arange(forest.n_trees) >= self._earlier.n_trees
            rates = np.repeat(np.where(is_new, forest.weight, 1), np.diff(forest.first_node))
            weight = np.where(is_new, 1, forest.weight)
            forest = forest._replace(value=forest.value * rates[:, None], weight=weight)
        return with_forest(self._earlier, forest)

    def _call_derive(self, _: Array, margins: Floats) -> tuple[Array, Array]:
        assert self._derive
        gradients, hessians = map(np.asarray, self._derive(margins))
        if gradients.shape == hessians.shape == (margins.size,):  # Old scripts flatten them.
            return gradients.reshape(margins.shape), hessians.reshape(margins.shape)
        return gradients, hessians


def _check_rounds(model: Model, n_outputs: int, n_parallel: int) -> None:
    if model.forest.width > 1:
        raise XGBoostError("bosky.xgb does not train with multi_strategy='multi_output_tree'.")
    if (model.n_outputs, model.trees_per_round) != (n_outputs, n_outputs * n_parallel):
        raise XGBoostError(
            f"The model has {model.n_outputs} output(s) and {model.trees_per_round} tree(s) a "
            f"round, but training would give {n_outputs} and {n_outputs * n_parallel}."
        )
