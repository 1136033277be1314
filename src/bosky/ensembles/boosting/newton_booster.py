"""Second-order boosting: each tree takes Newton's steps."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from bosky.binning.matrix import bin_tables
from bosky.ensembles.boosting.booster import Booster
from bosky.ensembles.boosting.callbacks import Scores
from bosky.ensembles.boosting.settings import Settings
from bosky.ensembles.sample import Sample
from bosky.growing.newton.grower import Grower
from bosky.growing.newton.sums import MAX_ROWS
from bosky.model.forest import Forest
from bosky.model.model import Model
from bosky.objectives.gradients import new_gradients
from bosky.objectives.leaf_quantiles import LeafQuantiles
from bosky.objectives.objective import Objective
from bosky.objectives.pointwise import column_means
from bosky.runtime.collective import combine
from bosky.runtime.team import Team


class NewtonBooster(Booster):
    cure_for_divergence = "lower learning_rate, or raise reg_lambda"

    def __init__(
        self,
        team: Team,
        objective: Objective,
        settings: Settings,
        training: Sample,
        validation: Sequence[Sample] = (),
        earlier: Model | None = None,
    ) -> None:
        n_rows, method = training.table.n_rows, settings.tree_method
        if (n_all := combine(n_rows)) > MAX_ROWS:
            raise ValueError(f"X has {n_all:,} rows, but training takes at most {MAX_ROWS:,}.")
        if method == "approx" and settings.proposal == "global" and objective.has_constant_hessian:
            method = "hist"  # Every tree would propose the same cuts.
        samples = [training, *validation]
        tables = [sample.table for sample in samples]
        matrix = bin_tables(team, tables, training.relative_weights, settings.max_bin, method)
        weights = weigh_classes(training, settings).weights
        super().__init__(
            objective,
            samples,
            choose_base_margin(objective, settings, training, weights),
            training.table.schema,
            matrix.complete_columns,
            asdict(settings) | objective.describe(),
            team,
        )
        self._settings = settings
        self.trees_per_round *= settings.num_parallel_tree
        if earlier:
            self.resume(earlier, team.size)
        unit = objective.margin_unit(training.targets, self.margins[0])
        typical = objective.hessian_unit(training.targets, training.relative_weights)
        self._gradients = new_gradients(team, n_rows, self._all_margins, weights, unit, typical)
        self._differentiate = objective.bind(team, self._gradients, training.targets)
        self._line_search = None
        if shares := objective.leaf_quantiles:
            self._line_search = LeafQuantiles(team, self._gradients, training.targets, shares)
        rules = settings.to_rules(
            self._gradients._replace(n_rows=n_all),
            training.mean_weight * typical,
            len(self._schema),
        )
        proposal = settings.proposal if method == "approx" else None
        self._grower = Grower(team, matrix, self._gradients, rules, proposal, settings.max_bin)

    def _add_trees(self, weight: float = 1.0) -> Scores:
        number = self.n_rounds * self.trees_per_round
        for output in range(self._loss.n_outputs):
            self._gradients.output[0] = output
            self._differentiate()
            if self._line_search:
                self._line_search.take_errors()
            for _ in range(self._settings.num_parallel_tree):
                self._add_tree(number, weight)
                number += 1
        return {}

    def _add_tree(self, number: int, weight: float) -> None:
        self._grower.add_tree(number, weight, self._line_search)

    def _new_trees(self) -> Forest:
        return self._grower.forest.finished()


def weigh_classes(sample: Sample, settings: Settings) -> Sample:
    """The sample with the weights that the loss gives its rows."""
    if settings.scale_pos_weight == 1:
        return sample
    heaviest = 1.0 if sample.weights is None else float(sample.weights.max())
    if settings.scale_pos_weight * heaviest == np.inf:
        raise ValueError("scale_pos_weight times sample_weight is too large for a float.")
    factors = np.where(sample.targets == 1, settings.scale_pos_weight, 1.0)
    return sample._replace(weights=factors if sample.weights is None else factors * sample.weights)


def choose_base_margin(
    objective: Objective, settings: Settings, training: Sample, weights: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    if settings.base_score is not None:
        return np.full(objective.n_outputs, objective.margin_of(settings.base_score))
    if training.margins is None:
        return objective.best_constant(
            training.targets, training._replace(weights=weights).relative_weights
        )
    # The trees will correct the given margins, so a row without one is taken as typical of them.
    return column_means(training.margins, weights)
