"""The bins of a matrix, as `get_quantile_cut` lists them."""

import math

import numpy as np

from bosky.binning.matrix import bin_tables
from bosky.data.table import learn_table
from bosky.data.values import Array
from bosky.model.formats.float32 import to_conditions
from bosky.runtime.team import Team
from bosky.xgb.features import Features
from bosky.xgb.tables import fit_cells, learn_schema


def list_cuts(
    features: Features, types: list[str] | None, weights: Array | None, max_bin: int
) -> tuple[Array, Array]:
    """Where each column's entries start; and the edges of its bins, or the codes of its levels."""
    cells = fit_cells(features, features.cells.shape[1])
    rows = None if weights is None else np.flatnonzero(weights)
    table = learn_table(cells, missing=0 if features.is_sparse else math.nan, rows=rows)
    with Team(1) as team:
        shares = None if weights is None else weights[rows]
        found = bin_tables(team, [table], shares, max_bin, "hist").features
    edges = np.minimum(to_conditions(found.edges), np.finfo(np.float32).max)
    parts = [
        np.arange(len(column.levels)) if column.is_category else [-math.inf, *edges[at : at + n]]
        for column, at, n in zip(
            learn_schema(features, types, None).columns, found.first_edge, found.n_codes
        )
    ]
    return np.cumsum([0, *map(len, parts)], dtype=np.uint64), np.hstack(parts).astype(np.float32)
