"""What binning needs of the rows that other workers hold."""

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import Cuts, find_cuts
from bosky.binning.reading import copy_columns, table_of
from bosky.binning.sketch import Summary
from bosky.data.schema import Column, Schema
from bosky.data.table import Table
from bosky.runtime.collective import combine, find_own, join_rows, own_shard
from bosky.runtime.team import Team

Floats = NDArray[np.float64]

_ONE_NUMBER = Schema((Column("values"),))


def take_rows(
    team: Team, table: Table, weights: Floats | None, rows: NDArray[np.int64] | None
) -> tuple[Table, Floats | None]:
    """These rising rows of the whole table, or all of them, with their weights."""
    if not own_shard():
        if rows is None:
            return table, weights
        return table.take(rows), None if weights is None else weights[rows]
    own = np.arange(table.n_rows) if rows is None else find_own(rows)
    values = copy_columns(team, table.take(own), np.arange(table.n_columns))
    sample = table_of(table.schema, join_rows(own, values.T))
    return sample, None if weights is None else join_rows(own, weights[own])


def cut_across(team: Team, table: Table, weights: Floats | None, column: int, n_bins: int) -> Cuts:
    """The cuts that a listed column gets from all its entries."""
    (values,) = copy_columns(team, table, [column])
    own = Summary.of(values, np.ones(len(values)) if weights is None else weights)
    whole = combine(own, Summary.merge)
    distinct = table_of(_ONE_NUMBER, np.append(whole.values, np.nan)[:, np.newaxis])
    return next(find_cuts(team, distinct, np.append(whole.own, 0.0), [0], n_bins))
