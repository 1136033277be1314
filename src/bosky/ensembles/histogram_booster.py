"""Second-order boosting on binned columns."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from bosky.binning.matrix import bin_tables
from bosky.ensembles.booster import Booster
from bosky.ensembles.callbacks import Scores
from bosky.ensembles.sample import Sample
from bosky.ensembles.settings import Settings
from bosky.growing.binned.grower import Grower
from bosky.growing.binned.sums import MAX_ROWS
from bosky.model.forest import Forest
from bosky.objectives.gradients import new_gradients
from bosky.objectives.objective import Objective
from bosky.runtime.team import Team


class HistogramBooster(Booster):
    cure_for_divergence = "lower learning_rate, or raise reg_lambda"

    def __init__(
        self,
        team: Team,
        objective: Objective,
        settings: Settings,
        training: Sample,
        validation: Sequence[Sample] = (),
    ) -> None:
        n_rows = training.table.n_rows
        if n_rows > MAX_ROWS:
            raise ValueError(f"X has {n_rows:,} rows, but training takes at most {MAX_ROWS:,}.")
        samples = [training, *validation]
        tables = [sample.table for sample in samples]
        matrix = bin_tables(team, tables, training.relative_weights, settings.max_bin)
        weights = weigh_classes(training, settings).weights
        super().__init__(
            objective,
            samples,
            _choose_base_margin(objective, settings, training, weights),
            matrix.schema,
            matrix.complete_columns,
            asdict(settings),
        )
        unit = objective.margin_unit(training.targets, self._margins[0])
        self._gradients = new_gradients(team, n_rows, self._all_margins, weights, unit)
        self._differentiate = objective.bind(team, self._gradients, training.targets)
        rules = settings.to_rules(self._gradients, training.mean_weight)
        self._grower = Grower(team, matrix, self._gradients, rules, settings.seed)

    def _add_trees(self) -> Scores:
        for output in range(self._loss.n_outputs):
            self._gradients.output[0] = output
            self._differentiate()
            self._grower.add_tree()
        return {}

    def _new_trees(self) -> Forest:
        return self._grower.forest.finished()


def weigh_classes(sample: Sample, settings: Settings) -> Sample:
    """The sample with the weights that the loss gives its rows."""
    if settings.scale_pos_weight == 1:
        return sample
    if (
        settings.scale_pos_weight * (1 if sample.weights is None else float(sample.weights.max()))
        == np.inf
    ):
        raise ValueError("scale_pos_weight times sample_weight is too large for a float.")
    factors = np.where(sample.targets == 1, settings.scale_pos_weight, 1.0)
    return sample._replace(weights=factors if sample.weights is None else factors * sample.weights)


def _choose_base_margin(
    objective: Objective, settings: Settings, training: Sample, weights: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    if settings.base_score is not None:
        return np.full(objective.n_outputs, objective.margin_of(settings.base_score))
    if training.margins is None:
        return objective.best_constant(training.targets, weights)
    # The trees will correct the given margins, so a row without one is taken as typical of them.
    shares = None if weights is None else weights / weights.max()
    return np.asarray(np.average(training.margins, axis=0, weights=shares))
