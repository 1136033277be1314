"""Reads a Table back the way that kernels do."""

from typing import NamedTuple

import numpy as np

from bosky.data.cells import read_column
from bosky.data.table import learn_table, read_table
from bosky.runtime.compiler import task
from bosky.runtime.team import Team


class Output(NamedTuple):
    columns: np.ndarray
    block_rows: int


@task
def _copy_column(column, worker, cells, output):
    for start in range(0, cells.n_rows, output.block_rows):
        read_column(cells, column, start, output.columns[column][start : start + output.block_rows])


def cells_of(table, block_rows=7):
    output = Output(np.full((table.n_columns, table.n_rows), -12345.0), block_rows)
    with Team(1) as team:
        team.bind(_copy_column, table.cells, output).run(table.n_columns)
    return output.columns.T


def learnt(X, **options):
    """The cells of X in training."""
    return cells_of(learn_table(X, **options))


def served(train, X, **options):
    """The cells of X at prediction, after training on `train`."""
    return cells_of(read_table(X, learn_table(train, **options).schema))
