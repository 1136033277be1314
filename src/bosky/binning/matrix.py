"""The binned matrix: every row's bin in every feature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import Cuts, find_cuts, sample_rows
from bosky.binning.features import MAX_BINS, PAGE_SIZE, Features, bin_of, page_columns
from bosky.binning.levels import choose_levels
from bosky.binning.reading import STRIP_ROWS
from bosky.data.cells import DENSE, Cells, read_column
from bosky.data.schema import Schema
from bosky.data.table import Table
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team
from bosky.runtime.vectors import select

MAX_SPARSE_CELLS = 2**32
TASK_CELLS = 2**17


@dataclass(frozen=True)
class BinnedMatrix:
    """The training rows, followed by those of the validation tables."""

    features: Features
    bins: NDArray[np.uint8]  # (features, rows)
    n_training_rows: int
    schema: Schema  # With only the levels that were kept, in the order of their codes.
    complete_columns: NDArray[np.bool_]  # Those with no missing value in a training row.


class Binning(NamedTuple):
    task_rows: int
    first_row: int  # Of this table, in `bins`.
    bins: NDArray[np.uint8]
    expected: NDArray[np.float64]  # `Cuts.values`, laid out like `Features.edges`.
    is_unexpected: NDArray[np.bool_]  # Per row.
    # Per worker.
    has_missing: NDArray[np.bool_]
    has_unexpected: NDArray[np.bool_]
    values: NDArray[np.float64]
    codes: NDArray[np.int64]


def bin_tables(
    team: Team, tables: Sequence[Table], weights: NDArray[np.float64] | None, max_bin: int
) -> BinnedMatrix:
    """Choose features from the first table, which has these weights, and bin all the tables."""
    training, columns = tables[0], tables[0].schema.columns
    _check_size(training)
    n_bins = min(max_bin, PAGE_SIZE * -(-max_bin // MAX_BINS) + 1)  # 256 must not take two pages.
    numeric = [i for i, column in enumerate(columns) if not column.is_category]
    levels = {
        i: choose_levels(team, training, i)
        for i, column in enumerate(columns)
        if column.is_category
    }
    rows = sample_rows(training.n_rows, n_bins)
    sample = training if rows is None else training.take(rows)
    sample_weights = weights if weights is None or rows is None else weights[rows]
    cuts = dict(zip(numeric, find_cuts(team, sample, sample_weights, numeric, n_bins)))

    matrix, found = _bin_by(team, tables, cuts, levels)
    if rows is not None and found.has_unexpected.any():
        # The sample showed only a few values and missed rare ones, which may be what matters.
        del matrix
        misjudged = np.flatnonzero(found.has_unexpected.any(axis=0)).tolist()
        rare = np.flatnonzero(found.is_unexpected)
        stands_for = np.repeat([training.n_rows / len(rows), 1.0], [len(rows), len(rare)])
        rows = np.append(rows, rare)
        masses = stands_for if weights is None else stands_for * weights[rows]
        cuts.update(zip(misjudged, find_cuts(team, training.take(rows), masses, misjudged, n_bins)))
        matrix, _ = _bin_by(team, tables, cuts, levels)
    return matrix


def _check_size(table: Table) -> None:
    is_sparse = (table.cells.first_entry != DENSE).any()
    if is_sparse and table.n_rows * table.n_columns > MAX_SPARSE_CELLS:
        raise ValueError(
            f"X is sparse, with {table.n_rows:,} rows of {table.n_columns:,} columns. Training "
            f"stores every cell, zeros too, and takes at most {MAX_SPARSE_CELLS:,} of them."
        )


def _bin_by(
    team: Team, tables: Sequence[Table], cuts: dict[int, Cuts], levels: dict[int, NDArray[np.int64]]
) -> tuple[BinnedMatrix, Binning]:
    """The matrix, and what binning found in the training rows."""
    columns = list(tables[0].schema.columns)
    edges, expected, n_codes = [], [], []
    for i, column in enumerate(columns):
        if column.is_category:
            code_of_level = np.full(len(column.levels), -1.0)
            code_of_level[levels[i]] = np.arange(len(levels[i]))
            columns[i] = column._replace(levels=tuple(column.levels[j] for j in levels[i].tolist()))
        edges.append(code_of_level if column.is_category else cuts[i].edges)
        expected.append(code_of_level if column.is_category else cuts[i].values)
        n_codes.append(len(levels[i] if column.is_category else cuts[i].edges))
    is_category = np.array([column.is_category for column in columns])
    features = page_columns(is_category, np.array(n_codes), edges)

    bins = np.empty((len(features.column), sum(table.n_rows for table in tables)), np.uint8)
    first_row, findings = 0, []
    for table in tables:
        binning = Binning(
            task_rows=STRIP_ROWS * max(1, TASK_CELLS // (STRIP_ROWS * len(columns))),
            first_row=first_row,
            bins=bins,
            expected=np.concatenate(expected),
            is_unexpected=np.zeros(table.n_rows, np.bool_),
            has_missing=np.zeros((team.size, len(columns)), np.bool_),
            has_unexpected=np.zeros((team.size, len(columns)), np.bool_),
            values=np.empty((team.size, STRIP_ROWS)),
            codes=np.empty((team.size, STRIP_ROWS), np.int64),
        )
        team.bind(_bin_rows, table.cells, features, binning).run(
            -(-table.n_rows // binning.task_rows)
        )
        findings.append(binning)
        first_row += table.n_rows

    has_missing = findings[0].has_missing.any(axis=0)
    schema = replace(tables[0].schema, columns=tuple(columns))
    matrix = BinnedMatrix(features, bins, tables[0].n_rows, schema, np.asarray(~has_missing))
    return matrix, findings[0]


@task
def _bin_rows(index: int, worker: int, cells: Cells, features: Features, binning: Binning) -> None:
    first_feature = features.first_feature
    stop = min((index + 1) * binning.task_rows, cells.n_rows)
    for start in range(index * binning.task_rows, stop, STRIP_ROWS):
        values, codes = binning.values[worker][: stop - start], binning.codes[worker]
        for column in range(len(features.n_codes)):
            read_column(cells, column, start, values)
            first, last = features.first_edge[column], features.first_edge[column + 1]
            is_category = features.is_category[column]
            if is_category:
                _look_up_levels(features.edges[first:last], values, codes)
            else:
                _search_edges(features.edges[first:last], values, codes)
                flags = binning.is_unexpected[start:]
                if _flag_unexpected(binning.expected[first:last], values, codes, flags):
                    binning.has_unexpected[worker, column] = True

            n_missing = 0
            for feature in range(first_feature[column], first_feature[column + 1]):
                bins = binning.bins[feature][binning.first_row + start :]
                first_code, n_bins = features.first_code[feature], features.n_bins[feature]
                for i in range(len(values)):
                    bins[i] = bin_of(codes[i], first_code, n_bins, is_category)
                    n_missing += codes[i] < 0
            if n_missing:
                binning.has_missing[worker, column] = True


@kernel
def _look_up_levels(
    code_of_level: NDArray[np.float64], values: NDArray[np.float64], codes: NDArray[np.int64]
) -> None:
    for i in range(len(values)):
        codes[i] = code_of_level[int(values[i])] if values[i] == values[i] else -1


@kernel
def _search_edges(
    edges: NDArray[np.float64], values: NDArray[np.float64], codes: NDArray[np.int64]
) -> None:
    """A binary search for all the values at once, so that no step waits for the one before."""
    for i in range(len(values)):
        codes[i] = 0
    n_candidates = len(edges)
    while n_candidates > 1:
        half = n_candidates >> 1
        for i in range(len(values)):
            codes[i] += select(values[i] > edges[codes[i] + half - 1], half, 0)
        n_candidates -= half
    for i in range(len(values)):
        codes[i] = select(values[i] == values[i], codes[i], -1)


@kernel
def _flag_unexpected(
    expected: NDArray[np.float64],
    values: NDArray[np.float64],
    codes: NDArray[np.int64],
    flags: NDArray[np.bool_],
) -> bool:
    has_any = False
    if expected[0] == expected[0]:
        for i in range(len(values)):
            if codes[i] >= 0 and values[i] != expected[codes[i]]:
                flags[i] = has_any = True
    return has_any
