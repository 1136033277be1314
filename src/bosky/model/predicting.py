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
from bosky.model.links import IDENTITY, LINKS, Floats, Link
from bosky.model.outputs import drop_lone_axis, link_to_shares, split_shares, to_labels
from bosky.model.parts import Parts
from bosky.model.predictor import Predictor, Rows, check_threads


class Predicting(Parts):
    def predict(
        self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> NDArray[Any]:
        """A number for each row, or the label of its likeliest class (the first, in a tie)."""
        if self.classes is None:
            return drop_lone_axis(self._predict(X, base_margin, n_jobs, LINKS[self.link]))
        return to_labels(self._predict(X, base_margin, n_jobs), self.link, self.classes)

    def predict_proba(self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None) -> Any:
        """Probabilities, (rows, classes), in the order of `classes`.

        With several targets, a booster gives each one's second class, and other trees a list.
        """
        shares = self._predict(X, base_margin, n_jobs, self._link_to_shares)
        return split_shares(shares, self.classes) if self.link == "identity" else shares

    def predict_margin(
        self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Raw scores, before the link: (rows,) for one output, or else (rows, outputs).

        A `base_margin` of the same shape replaces the model's own.
        """
        return drop_lone_axis(self._predict(X, base_margin, n_jobs))

    def apply(self, X: Any, *, n_jobs: int | None = None) -> NDArray[np.int32]:
        """The leaf that each row reaches, as a node number within its tree: (rows, trees)."""
        rows = self._read(X, n_jobs)
        leaves, n_missing = self._desks.predictor.find_leaves(rows, n_jobs)
        self._desks.gaps.warn(n_missing, rows.n_rows)
        return leaves

    @cached_property
    def _desks(self) -> Desks:
        # Made on first use, so that a fit does not pay for it. Threads that race make equal ones.
        formulas, schema = write_formulas(self.schema, self.derived)
        predictor = Predictor(self.forest, self.extended_schema, formulas, self.link == "median")
        return Desks(self, predictor, schema)

    @cached_property
    def _link_to_shares(self) -> Link:
        if self.classes is None:
            raise ValueError("This model is a regressor: use predict, not predict_proba.")
        return link_to_shares(self.n_outputs, self.link, self.classes)

    def _read(self, X: Any, n_jobs: int | None) -> Rows:
        schema = self._desks.schema
        if is_sparse(X) and self._desks.takes_sparse_rows:
            # A median takes rows a part at a time, which only CSR makes cheap.
            return read_sparse_rows(X, schema, by_row=X.format != "csc" or self.link == "median")
        return read_table(X, schema, n_jobs)

    def _predict(
        self, X: Any, base_margin: Any, n_jobs: int | None, link: Link = IDENTITY
    ) -> Floats:
        """The link's values of the margins, with a row for each of X."""
        check_threads(n_jobs)
        if base_margin is None and (values := self._desks.predict(X, link)) is not None:
            return values
        if not isinstance(X, Stream):
            margins = self._margins_of(self._read(X, n_jobs), base_margin, n_jobs)
            return link.overwrite(margins, n_jobs)
        if base_margin is not None:
            raise ValueError("With a scan, base_margin must come from its own batches.")
        parts = [self._predict(one.X, one.base_margin, n_jobs) for one in X.batches(self)]
        return link.overwrite(np.concatenate([np.empty((0, self.n_outputs)), *parts]), n_jobs)

    def _margins_of(self, rows: Rows, base_margin: Any, n_jobs: int | None) -> Floats:
        given = read_margins(base_margin, "base_margin", rows.n_rows, self.n_outputs)
        start = self.base_margin if given is None else given
        margins, n_missing = self._desks.predictor.find_margins(rows, start, n_jobs)
        self._desks.gaps.warn(n_missing, rows.n_rows)
        return margins
