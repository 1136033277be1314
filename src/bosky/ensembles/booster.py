"""A model in training: the rows' margins, and the trees so far."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.matrix import bin_tables
from bosky.ensembles.sample import Sample
from bosky.ensembles.settings import Settings
from bosky.growing.binned.grower import Grower
from bosky.growing.binned.sums import MAX_ROWS
from bosky.model.model import Model
from bosky.objectives.gradients import new_gradients
from bosky.objectives.metrics import Metric
from bosky.objectives.objective import Objective
from bosky.runtime.team import Team


class Booster:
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
        self._objective, self._samples = objective, [training, *validation]
        tables = [sample.table for sample in self._samples]
        self._matrix = bin_tables(team, tables, training.relative_weights, settings.max_bin)

        weights = weigh_classes(training, settings).weights
        self._base_margin = _choose_base_margin(objective, settings, training, weights)
        margins = np.empty((objective.n_outputs, self._matrix.bins.shape[1]))
        self._margins = np.split(
            margins, np.cumsum([table.n_rows for table in tables[:-1]]), axis=1
        )
        for sample, own in zip(self._samples, self._margins, strict=True):
            own.T[:] = self._base_margin if sample.margins is None else sample.margins

        unit = objective.margin_unit(training.targets, self._margins[0])
        self._gradients = new_gradients(team, n_rows, margins, weights, unit)
        self._differentiate = objective.bind(team, self._gradients, training.targets)
        rules = settings.to_rules(self._gradients, training.mean_weight)
        self._grower = Grower(team, self._matrix, self._gradients, rules, settings.seed)

    def add_round(self) -> None:
        """Add one tree for each output."""
        for output in range(self._objective.n_outputs):
            self._gradients.output[0] = output
            self._differentiate()
            self._grower.add_tree()

    def score(self, metric: Metric, sample: int) -> float:
        """The metric on the training rows (0), or on a validation sample (from 1)."""
        _, targets, weights, _ = self._samples[sample]
        return metric.score(targets, self._margins[sample], weights)

    def to_model(
        self, n_rounds: int, classes: NDArray[Any] | None, details: dict[str, Any]
    ) -> Model:
        """The first `n_rounds` rounds."""
        objective, forest = self._objective, self._grower.forest.finished()
        if not np.isfinite(forest.value).all():
            raise ValueError("Training diverged: lower learning_rate, or raise reg_lambda.")
        return Model(
            forest=forest.head(n_rounds * objective.n_outputs),
            schema=self._matrix.schema,
            base_margin=self._base_margin,
            link=objective.link,
            classes=classes,
            complete_columns=self._matrix.complete_columns,
            trees_per_round=objective.n_outputs,
            details={"objective": objective.name, **details},
        )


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
