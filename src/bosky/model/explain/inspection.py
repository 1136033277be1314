"""A model together with some rows, which are read once for any number of questions."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bosky.data.deriving import write_recipes
from bosky.data.formulas import NO_FORMULAS
from bosky.data.rows import plain_dtypes
from bosky.data.table import Table, read_table
from bosky.data.targets import read_margins, read_weights
from bosky.model.explain.cells import count_missing
from bosky.model.explain.shapley import Explainer
from bosky.model.explain.sources import sum_over_splits
from bosky.model.gaps import Gaps
from bosky.model.links import LINKS, Floats
from bosky.model.parts import Parts
from bosky.model.predictor import Predictor


class _Aids:
    """What is worth keeping between the questions to one model."""

    def __init__(self, model: Parts) -> None:
        self.columns = np.flatnonzero(sum_over_splits(model, "splits"))
        self.gaps = Gaps(model, self.columns)
        recipes = write_recipes(model.derived, model.schema)
        self.formulas = NO_FORMULAS._replace(n_columns=len(model.schema), recipes=recipes)
        self.predictor: Predictor | None = None
        self._explainer: Explainer | None = None
        # Those in which an array is its own cells.
        self.dtypes = plain_dtypes(model.schema) if math.isnan(model.schema.missing) else ()

    def find_explainer(self, model: Parts) -> Explainer:
        self._explainer = explainer = self._explainer or Explainer(model, self.formulas)
        return explainer


# Made on first use, and kept for as long as their models. Threads that race make equal ones.
_AIDS: WeakKeyDictionary[Parts, _Aids] = WeakKeyDictionary()


def _find_aids(model: Parts) -> _Aids:
    return _AIDS.get(model) or _AIDS.setdefault(model, _Aids(model))


@dataclass(frozen=True)
class Inspection:
    model: Parts
    table: Table
    start: Floats  # The margins before any tree: (rows, outputs).
    weights: Floats | None
    n_jobs: int | None

    @classmethod
    def read(
        cls,
        model: Parts,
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
        if weights is not None:
            weights /= weights.max()  # Their sum might overflow.
        rows = cls(model, table, start, weights, n_jobs)
        aids = rows._aids
        aids.gaps.warn(count_missing(table, aids.columns), table.n_rows)
        return rows

    @property
    def used_columns(self) -> NDArray[np.int64]:
        """The user's columns that the trees depend on."""
        return self._aids.columns

    @property
    def _aids(self) -> _Aids:
        return _find_aids(self.model)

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
        model, aids = self.model, self._aids
        aids.predictor = predictor = aids.predictor or Predictor(
            model.forest, model.extended_schema, aids.formulas, model.link == "median"
        )
        return predictor.find_margins(changed or self.table, self.start, self.n_jobs)[0]

    def predict(self, changed: Table | None = None) -> Floats:
        """Numbers or probabilities, (rows, outputs)."""
        return LINKS[self.model.link].overwrite(self.find_margins(changed), self.n_jobs)

    def find_shap(self, has_pairs: bool = False) -> Floats:
        """(rows, outputs, columns + 1), with that last axis twice for pairs."""
        explainer = self._aids.find_explainer(self.model)
        return explainer.find_values(self.table, self.start, has_pairs, self.n_jobs)


def find_shap(model: Parts, X: Any, base_margin: Any, n_jobs: int | None) -> Floats:
    """Making a table of a few rows would take as long as explaining them, so an array is spared."""
    aids = _find_aids(model)
    explainer = aids.find_explainer(model)
    is_plain = type(X) is np.ndarray and X.dtype in aids.dtypes and base_margin is None
    if not (is_plain and X.shape[1:] == (len(model.schema),) and explainer.are_few(len(X))):
        return Inspection.read(model, X, base_margin, n_jobs=n_jobs).find_shap()
    if np.count_nonzero(is_missing := X != X):
        aids.gaps.warn(is_missing[:, aids.columns].sum(axis=0), len(X))
    return explainer.find_values(X, model.base_margin, False, n_jobs)
