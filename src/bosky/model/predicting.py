"""A model's predictions from a raw table."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.entries import read_sparse_rows
from bosky.data.formulas import write_formulas
from bosky.data.source import is_sparse
from bosky.data.streams.part import Stream
from bosky.data.table import read_table
from bosky.data.targets import read_margins
from bosky.model.desks import Desks
from bosky.model.outputs import to_labels, to_numbers, to_probabilities
from bosky.model.parts import Parts
from bosky.model.predictor import Predictor, Rows, check_threads

NOT_A_CLASSIFIER = "This model is a regressor: use predict, not predict_proba."


class Predicting(Parts):
    def predict(
        self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> NDArray[Any]:
        """A number for each row, or the label of its likeliest class (the first, in a tie)."""
        margins = self._margins(X, base_margin, n_jobs)
        if self.classes is None:
            return to_numbers(margins, self.link)
        return to_labels(margins, self.link, self.classes)

    def predict_proba(self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None) -> Any:
        """Probabilities, (rows, classes), in the order of `classes`.

        With several targets, a booster gives each one's second class, and other trees a list.
        """
        if self.classes is None:
            raise ValueError(NOT_A_CLASSIFIER)
        return to_probabilities(self._margins(X, base_margin, n_jobs), self.link, self.classes)

    def predict_margin(
        self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Raw scores, before the link: (rows,) for one output, or else (rows, outputs).

        A `base_margin` of the same shape replaces the model's own.
        """
        return to_numbers(self._margins(X, base_margin, n_jobs), "identity")

    def apply(self, X: Any, *, n_jobs: int | None = None) -> NDArray[np.int32]:
        """The leaf that each row reaches, as a node number within its tree: (rows, trees)."""
        rows = self._read(X)
        leaves, n_missing = self._desks.predictor.find_leaves(rows, n_jobs)
        self._desks.gaps.warn(n_missing, rows.n_rows)
        return leaves

    @cached_property
    def _desks(self) -> Desks:
        # Made on first use, so that a fit does not pay for it. Threads that race make equal ones.
        formulas, schema = write_formulas(self.schema, self.derived)
        return Desks(self, Predictor(self.forest, self.extended_schema, formulas), schema)

    def _read(self, X: Any) -> Rows:
        schema = self._desks.schema
        if is_sparse(X) and self._desks.takes_sparse_rows:
            # A median takes rows a part at a time, which only CSR makes cheap.
            return read_sparse_rows(X, schema, by_row=X.format != "csc" or self.link == "median")
        return read_table(X, schema)

    def _margins(self, X: Any, base_margin: Any, n_jobs: int | None) -> NDArray[np.float64]:
        check_threads(n_jobs)
        margins = self._desks.predict(X) if base_margin is None else None
        if margins is None and isinstance(X, Stream):
            if base_margin is not None:
                raise ValueError("With a scan, base_margin must come from its own batches.")
            parts = [self._margins(one.X, one.base_margin, n_jobs) for one in X.batches(self)]
            margins = np.concatenate([np.empty((0, self.n_outputs)), *parts])
        if margins is None:
            margins = self._margins_of(self._read(X), base_margin, n_jobs)
        return margins

    def _margins_of(self, rows: Rows, base_margin: Any, n_jobs: int | None) -> NDArray[np.float64]:
        predictor = self._desks.predictor
        given = read_margins(base_margin, "base_margin", rows.n_rows, self.n_outputs)
        margins = np.empty((rows.n_rows, self.n_outputs))
        margins[:] = self.base_margin if given is None else given
        add = predictor.add_median if self.link == "median" else predictor.add_trees
        self._desks.gaps.warn(add(rows, margins, n_jobs), rows.n_rows)
        return margins
