"""A model's margins, leaves and contributions for XGBoost's features."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bosky.data.source import is_sparse
from bosky.data.values import Array
from bosky.model.desks import Desks
from bosky.model.explain.inspection import Inspection
from bosky.model.forest import LEAF
from bosky.model.formats.nodes import average_leaves, find_children
from bosky.model.links import IDENTITY, Floats, Link
from bosky.model.model import Model
from bosky.model.predictor import Predictor
from bosky.xgb.conventions import XGBoostError
from bosky.xgb.features import Features, read_features, read_numbers
from bosky.xgb.models import take_rounds
from bosky.xgb.tables import fit_cells, lay_out, recode_cells

_FEW_CELLS = 2**13  # Copying these takes less time than describing them to a kernel.


def read_start(base_margin: Any, n_rows: int, n_outputs: int) -> Floats | None:
    """The margins before any tree, as (rows, outputs), or None if there are none."""
    start = np.empty(0) if base_margin is None else read_numbers(base_margin, "base_margin")
    if not start.size:
        return None
    if start.size != n_rows * n_outputs or (start.ndim > 1 and len(start) != n_rows):
        raise XGBoostError(
            f"Invalid shape of base_margin: it is {start.shape}, not {(n_rows, n_outputs)}."
        )
    return start.astype(np.float32).astype(np.float64).reshape(n_rows, n_outputs)


class Trees:
    """A model, and what has been prepared to predict from it. Threads may share it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._latest_part: tuple[range, Trees] | None = None

    def within(self, iteration_range: tuple[int, int]) -> "Trees":
        """The rounds from the first number up to the second, where 0 stands for the end."""
        n_rounds = self.model.n_rounds
        rounds = range(iteration_range[0], iteration_range[1] or n_rounds)
        if not 0 <= rounds.start <= rounds.stop <= n_rounds:
            raise XGBoostError(
                f"iteration_range {iteration_range} is not within {n_rounds} rounds."
            )
        if len(rounds) == n_rounds:
            return self
        latest = self._latest_part
        if latest is None or latest[0] != rounds:
            latest = self._latest_part = rounds, Trees(take_rounds(self.model, rounds))
        return latest[1]

    def read(self, data: Any, missing: float | None) -> Features:
        """Features for `predict` alone. The model checks a sparse matrix, so this need not."""
        if type(data) is not np.ndarray and is_sparse(data) and missing != missing:
            schema = self.model.schema
            if data.shape[1:] == (len(schema),) and not schema.converted:
                return Features(data)
        return read_features(data, missing)

    def predict(
        self, features: Features, base_margin: Any, n_jobs: int | None, link: Link = IDENTITY
    ) -> Floats:
        """The link's values of the margins: (rows, outputs)."""
        model, (n_rows, n_columns) = self.model, features.cells.shape
        if not n_rows:
            return np.empty((0, model.n_outputs))
        start = None if base_margin is None else read_start(base_margin, n_rows, model.n_outputs)
        if not (model.schema.converted or features.levels):
            is_whole = n_columns == len(model.schema)
            cells = features.cells if is_whole else fit_cells(features, len(model.schema))
            served = self._for_sparse if features.is_sparse else model
            return served._predict(cells, start, n_jobs, link)
        if start is None and not features.is_sparse and features.cells.size <= _FEW_CELLS:
            values = self._by_codes.predict_cells(recode_cells(features, model), link)
            if values is not None:
                return values
        margins, n_missing = self._by_codes.predictor.find_margins(
            lay_out(features, model), model.base_margin if start is None else start, n_jobs
        )
        self._by_codes.gaps.warn(n_missing, n_rows)
        return link.overwrite(margins, n_jobs)

    def leaves(self, features: Features, n_jobs: int | None) -> Array:
        """(rows, trees)."""
        if not features.cells.shape[0]:
            return np.empty((0, self.model.n_trees), np.int32)
        return self._by_codes.predictor.find_leaves(lay_out(features, self.model), n_jobs)[0]

    def shap(self, features: Features, base_margin: Any, n_jobs: int | None, pairs: bool) -> Floats:
        """(rows, outputs, columns + 1), with that last axis twice for pairs."""
        if not features.cells.shape[0]:
            return np.empty((0, self.model.n_outputs, *[len(self.model.schema) + 1] * (1 + pairs)))
        table, model = lay_out(features, self.model), self.model
        start = read_start(base_margin, table.n_rows, model.n_outputs)
        if start is None:
            start = np.broadcast_to(model.base_margin, (table.n_rows, model.n_outputs))
        return Inspection(model, table, start, None, n_jobs).find_shap(pairs)

    def path_credits(self, features: Features, base_margin: Any, n_jobs: int | None) -> Floats:
        """Saabas's estimate of `shap`: a split's column gets the change in the mean leaf."""
        model, leaves = self.model, self.leaves(features, n_jobs)
        nodes, bounds = leaves + model.forest.first_node[:-1], np.arange(len(leaves) + 1)
        reached = csr_array(
            (np.ones(nodes.size), nodes.ravel(), bounds * model.n_trees),
            (len(leaves), len(model.forest.feature)),
        )
        shape = len(leaves), model.n_outputs, len(model.schema) + 1
        credits: Floats = (reached @ self._credits_by_leaf).toarray().reshape(shape)
        start = read_start(base_margin, len(leaves), model.n_outputs)
        credits[:, :, -1] += model.base_margin if start is None else start
        return credits

    @cached_property
    def _for_sparse(self) -> Model:
        return replace(self.model, schema=replace(self.model.schema, absent_is_missing=True))

    @cached_property
    def _by_codes(self) -> Desks:
        """The model's own desks take the levels of some categories, and these take only codes."""
        return Desks(self.model, Predictor(self.model.forest, self.model.schema), self.model.schema)

    @cached_property
    def _credits_by_leaf(self) -> Any:
        """(nodes, outputs * (columns + 1)), found by climbing from all the leaves at once."""
        forest, width = average_leaves(self.model.forest), len(self.model.schema) + 1
        sizes, (splits, lefts) = np.diff(forest.first_node), find_children(forest)
        parent = np.full(len(forest.feature), -1)
        parent[lefts] = parent[lefts + 1] = splits
        means = forest.value * np.repeat(forest.weight, sizes)[:, None]
        steps = means - np.where(parent[:, None] < 0, 0, means[parent])
        outputs = np.repeat(forest.output, sizes)[:, None] + np.arange(forest.width)
        places = outputs * width + np.where(parent < 0, width - 1, forest.feature[parent])[:, None]
        leaves = nodes = np.flatnonzero(forest.feature == LEAF)
        owners, visited = [leaves], [nodes]
        while len(nodes):
            leaves, nodes = leaves[parent[nodes] >= 0], parent[nodes][parent[nodes] >= 0]
            owners.append(leaves)
            visited.append(nodes)
        rows, path = np.repeat(np.concatenate(owners), forest.width), np.concatenate(visited)
        shape = len(parent), self.model.n_outputs * width
        return csr_array((steps[path].ravel(), (rows, places[path].ravel())), shape)
