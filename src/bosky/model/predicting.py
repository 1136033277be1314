"""A model's predictions from a raw table."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.deriving import extend_table
from bosky.data.schema import list_some
from bosky.data.table import Table, read_table
from bosky.data.targets import read_margins
from bosky.model.gaps import estimate_presence, find_emptied, find_gappy
from bosky.model.outputs import to_labels, to_numbers, to_probabilities
from bosky.model.parts import Parts
from bosky.model.predictor import Predictor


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
            raise ValueError("This model is a regressor: use predict, not predict_proba.")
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
        table = read_table(X, self.schema)
        leaves, has_missing = self._predictor.find_leaves(extend_table(table, self.derived), n_jobs)
        self._warn_of_gaps(table, has_missing, stacklevel=3)
        return leaves

    @cached_property
    def _predictor(self) -> Predictor:
        # Made on first use, so that a fit does not pay for it. Threads that race make equal ones.
        return Predictor(self.forest, self.extended_schema)

    @cached_property
    def _presence(self) -> NDArray[np.float64]:
        return estimate_presence(self.forest, self.derived, self.schema)

    def _margins(self, X: Any, base_margin: Any, n_jobs: int | None) -> NDArray[np.float64]:
        table = read_table(X, self.schema)
        given = read_margins(base_margin, "base_margin", table.n_rows, self.n_outputs)
        margins = np.empty((table.n_rows, self.n_outputs))
        margins[:] = self.base_margin if given is None else given
        add = self._predictor.add_median if self.link == "median" else self._predictor.add_trees
        has_missing = add(extend_table(table, self.derived), margins, n_jobs)
        self._warn_of_gaps(table, has_missing, stacklevel=4)
        return margins

    def _warn_of_gaps(self, table: Table, has_missing: NDArray[np.bool_], stacklevel: int) -> None:
        has_missing = has_missing[: len(self.schema)]
        if sources := sorted({column for one in self.derived for column in one.columns}):
            has_missing[sources] = find_gappy(table, sources)
        if not has_missing.any():
            return
        new = np.flatnonzero(has_missing & self.complete_columns).tolist()
        emptied = find_emptied(table, has_missing & ~self.complete_columns, self._presence)
        findings = {
            "missing values or unseen levels in columns that had none in training": new,
            "nothing but missing values or unseen levels in columns": emptied,
        }
        problems = [
            f"{what}: {list_some([self.schema.names[column] for column in columns])}"
            for what, columns in findings.items()
            if columns
        ]
        if problems:
            warnings.warn(
                f"X has {'; and '.join(problems)}. Those rows follow each split's default branch.",
                stacklevel=stacklevel,
            )
