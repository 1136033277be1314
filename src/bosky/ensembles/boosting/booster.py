"""A model in training: the rows' margins, and the trees so far."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bosky.data.derived import Derived
from bosky.data.deriving import extend_table
from bosky.data.schema import Schema
from bosky.ensembles.boosting.callbacks import Scores
from bosky.ensembles.sample import Sample
from bosky.model.forest import Forest
from bosky.model.model import Model
from bosky.model.predictor import Predictor
from bosky.objectives.loss import Goal
from bosky.objectives.metrics import Metric, Scored, Scorer
from bosky.runtime.team import Team


class Booster(ABC):
    """What the boosting loop drives. A subclass grows the trees and adds them to the margins."""

    cure_for_divergence: ClassVar[str]

    def __init__(
        self,
        loss: Goal,
        samples: Sequence[Sample],
        base_margin: NDArray[np.float64],
        schema: Schema,
        complete_columns: NDArray[np.bool_],
        settings: dict[str, Any],
        team: Team | None = None,
    ) -> None:
        """The first sample is for training, and the others for validation."""
        self.n_rounds, self.n_validation_sets = 0, len(samples) - 1
        self._loss, self._samples, self.base_margin = loss, samples, base_margin
        self._schema, self._complete_columns = schema, complete_columns
        self._details = {"objective": loss.name, "settings": settings}
        self._derived: tuple[Derived, ...] = ()
        self._tables = [sample.table for sample in samples]  # With the derived columns.
        self._earlier_trees, self.trees_per_round = Forest.empty(), loss.n_outputs
        self._team = team or Team(1)
        self._scorers: dict[tuple[str, int], Scorer] = {}

        ends = np.cumsum([sample.table.n_rows for sample in samples])
        self._all_margins = np.empty((loss.n_outputs, ends[-1]))
        self.margins = np.split(self._all_margins, ends[:-1], axis=1)
        for sample, own in zip(samples, self.margins, strict=True):
            own.T[:] = base_margin if sample.margins is None else sample.margins

    @abstractmethod
    def _add_trees(self) -> Scores:
        """Add a round's trees, and return any scores that are kept in doing so."""

    @abstractmethod
    def _new_trees(self) -> Forest:
        """All that `_add_trees` has added."""

    def resume(self, earlier: Model, n_threads: int = 1) -> None:
        """Before any round: go on from a model that has the same schema, classes and link."""
        self.n_rounds, self._earlier_trees = earlier.n_rounds, earlier.forest
        self.base_margin = earlier.base_margin
        self._complete_columns = self._complete_columns & earlier.complete_columns
        self._derived = earlier.derived
        self._tables = [extend_table(table, earlier.derived, n_threads) for table in self._tables]
        predictor = Predictor(earlier.forest, earlier.extended_schema) if earlier.n_trees else None
        for sample, table, own in zip(self._samples, self._tables, self.margins, strict=True):
            margins = np.empty(own.T.shape)
            margins[:] = earlier.base_margin if sample.margins is None else sample.margins
            if predictor:
                predictor.add_trees(table, margins, n_threads)
            own[:] = margins.T

    def add_round(self) -> Scores:
        scores = self._add_trees()
        self.n_rounds += 1
        return scores

    def score(self, metric: Metric, sample: int) -> float:
        """The metric on the training rows (0), or on a validation sample (from 1)."""
        if (metric.name, sample) not in self._scorers:
            _, targets, weights, _ = self._samples[sample]
            scored = Scored(targets, self.margins[sample], weights)
            self._scorers[metric.name, sample] = metric.bind(self._team, scored)
        return self._scorers[metric.name, sample]()

    def to_model(self, n_rounds: int, classes: Any) -> Model:
        """The first `n_rounds` rounds."""
        forest = self.forest_after(n_rounds)
        self.check_finite(forest.value)
        return Model(
            forest=forest,
            schema=self._schema,
            derived=self._derived,
            base_margin=self.base_margin,
            link=self._loss.link,
            classes=classes,
            complete_columns=self._complete_columns,
            trees_per_round=self.trees_per_round,
            details=dict(self._details),
        )

    def forest_after(self, n_rounds: int) -> Forest:
        forest = self._new_trees()
        if self._earlier_trees.n_trees:
            forest = Forest.concatenate([self._earlier_trees, forest])
        return forest.head(n_rounds * self.trees_per_round)

    def check_finite(self, numbers: NDArray[np.float64]) -> None:
        if not np.isfinite(numbers).all():
            raise ValueError(f"Training diverged: {self.cure_for_divergence}.")
