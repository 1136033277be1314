"""A model together with some rows, which are read once for any number of questions."""

from dataclasses import dataclass, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bosky.data.deriving import extend_table
from bosky.data.table import Table, read_table
from bosky.data.targets import read_margins, read_weights
from bosky.model.explain.shapley import Explainer
from bosky.model.links import LINKS, Floats
from bosky.model.predicting import Predicting

# Made on first use, and kept for as long as their models. Threads that race make equal ones.
_EXPLAINERS: WeakKeyDictionary[Predicting, Explainer] = WeakKeyDictionary()


@dataclass(frozen=True)
class Inspection:
    model: Predicting
    table: Table
    start: Floats  # The margins before any tree: (rows, outputs).
    weights: Floats | None
    n_jobs: int | None

    @classmethod
    def read(
        cls,
        model: Predicting,
        X: Any,
        base_margin: Any = None,
        sample_weight: Any = None,
        n_jobs: int | None = None,
    ) -> Self:
        table = read_table(X, model.schema)
        start = read_margins(base_margin, "base_margin", table.n_rows, model.n_outputs)
        if start is None:
            start = np.broadcast_to(model.base_margin, (table.n_rows, model.n_outputs))
        weights = read_weights(sample_weight, "sample_weight", table.n_rows)
        return cls(
            model, table, start, None if weights is None else weights / weights.max(), n_jobs
        )

    def take(self, rows: NDArray[np.int64]) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, table=self.table.take(rows), start=self.start[rows], weights=weights)

    def draw_rows(self, most: int) -> NDArray[np.int64]:
        """Up to `most` of the rows that have weight, at random but always the same."""
        rows = np.arange(self.table.n_rows) if self.weights is None else self.weights.nonzero()[0]
        return np.sort(np.random.default_rng(0).permutation(rows)[:most])

    def average(self, values: NDArray[Any]) -> Floats:
        """The weighted mean over the first axis, which is that of the rows."""
        return np.asarray(np.average(values, axis=0, weights=self.weights))

    def find_margins(self, changed: Table | None = None) -> Floats:
        """(rows, outputs), for these rows or for the same with some cells changed."""
        model, margins = self.model, self.start.copy()
        predictor = model._predictor
        add = predictor.add_median if model.link == "median" else predictor.add_trees
        add(extend_table(changed or self.table, model.derived), margins, self.n_jobs)
        return margins

    def predict(self, changed: Table | None = None) -> Floats:
        """Numbers or probabilities, (rows, outputs)."""
        return LINKS[self.model.link](self.find_margins(changed))

    def find_shap(self, has_pairs: bool = False) -> Floats:
        """(rows, outputs, columns + 1), with that last axis twice for pairs."""
        if self.model not in _EXPLAINERS:
            _EXPLAINERS[self.model] = Explainer(self.model)
        table = extend_table(self.table, self.model.derived)
        return _EXPLAINERS[self.model].find_values(table, self.start, has_pairs, self.n_jobs)
