"""Finds every row's bin in the dense features."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import Cuts
from bosky.binning.features import Features, bin_of
from bosky.binning.reading import STRIP_ROWS
from bosky.data.cells import Cells, read_column
from bosky.data.table import Table
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team
from bosky.runtime.vectors import count_true, load_many, minimum, select

TASK_CELLS = 2**17
WIDTH = 16  # Edges that are compared with a value at once.


class Binned(NamedTuple):
    bins: NDArray[np.uint8]
    # What the first table held.
    has_missing: NDArray[np.bool_]  # Per column.
    misjudged: list[int]  # Columns with values that their cuts did not expect,
    unexpected_rows: NDArray[np.int64]  # and the rows that hold those.


class Binning(NamedTuple):
    task_rows: int
    first_row: int  # Of this table, in `bins`.
    columns: NDArray[np.int64]
    bins: NDArray[np.uint8]
    expected: NDArray[np.float64]  # `Cuts.values`, laid out like `Features.edges`.
    is_unexpected: NDArray[np.bool_]  # Per row.
    # Per worker.
    has_missing: NDArray[np.bool_]
    has_unexpected: NDArray[np.bool_]
    values: NDArray[np.float64]
    codes: NDArray[np.int64]
    signposts: NDArray[np.float64]  # Evenly spaced edges.


def bin_densely(
    team: Team,
    tables: Sequence[Table],
    features: Features,
    cuts: dict[int, Cuts] | None,
    bins: NDArray[np.uint8] | None = None,
    columns: Sequence[int] | None = None,
) -> Binned:
    """Values are checked against those that the `cuts` expect.

    Given `bins`, write into them: all the dense columns, or only these `columns`.
    """
    chosen = np.flatnonzero(~features.is_listed) if columns is None else np.array(columns, np.int64)
    n_columns = len(features.is_listed)
    if bins is None:
        bins = np.empty((features.row.max() + 1, sum(table.n_rows for table in tables)), np.uint8)
    expected = np.full(len(features.edges), np.nan)
    if cuts:
        expected = np.concatenate([own.values for own in cuts.values()])
    first_row, findings = 0, []
    for table in tables:
        binning = Binning(
            task_rows=STRIP_ROWS * max(1, TASK_CELLS // (STRIP_ROWS * max(len(chosen), 1))),
            first_row=first_row,
            columns=chosen,
            bins=bins,
            expected=expected,
            is_unexpected=np.zeros(table.n_rows, np.bool_),
            has_missing=np.zeros((team.size, n_columns), np.bool_),
            has_unexpected=np.zeros((team.size, n_columns), np.bool_),
            values=np.empty((team.size, STRIP_ROWS)),
            codes=np.empty((team.size, STRIP_ROWS), np.int64),
            signposts=np.empty((team.size, 2 * WIDTH)),  # With a gap between threads.
        )
        if len(chosen):
            job = team.bind(_bin_rows, table.cells, features, binning)
            job.run(-(-table.n_rows // binning.task_rows))
        findings.append(binning)
        first_row += table.n_rows
    first = findings[0]
    misjudged = np.flatnonzero(first.has_unexpected.any(axis=0)).tolist()
    rows = np.flatnonzero(first.is_unexpected)
    return Binned(bins, np.asarray(first.has_missing.any(axis=0)), misjudged, rows)


@task
def _bin_rows(index: int, worker: int, cells: Cells, features: Features, binning: Binning) -> None:
    first_feature = features.first_feature
    stop = min((index + 1) * binning.task_rows, cells.n_rows)
    for start in range(index * binning.task_rows, stop, STRIP_ROWS):
        values, codes = binning.values[worker][: stop - start], binning.codes[worker]
        for position in range(len(binning.columns)):
            column = binning.columns[position]
            read_column(cells, column, start, values)
            first, is_category = features.first_edge[column], features.is_category[column]
            last = first + features.n_codes[column]
            if is_category:
                for i in range(len(values)):
                    codes[i] = select(values[i] == values[i], values[i], -1.0)
            else:
                _search_edges(features.edges[first:last], values, codes, binning.signposts[worker])
                flags = binning.is_unexpected[start:]
                if _flag_unexpected(binning.expected[first:last], values, codes, flags):
                    binning.has_unexpected[worker, column] = True

            n_missing = 0
            for feature in range(first_feature[column], first_feature[column + 1]):
                bins = binning.bins[features.row[feature]][binning.first_row + start :]
                first_code, n_bins = features.first_code[feature], features.n_bins[feature]
                for i in range(len(values)):
                    bins[i] = bin_of(codes[i], first_code, n_bins, is_category)
                    n_missing += codes[i] < 0
            if n_missing:
                binning.has_missing[worker, column] = True


@kernel
def _search_edges(
    edges: NDArray[np.float64],
    values: NDArray[np.float64],
    codes: NDArray[np.int64],
    signposts: NDArray[np.float64],
) -> None:
    """Count the edges below each value. For the usual 256, that takes two wide comparisons."""
    stride = -(-len(edges) // WIDTH)
    for i in range(WIDTH):
        signposts[i] = edges[min((i + 1) * stride, len(edges)) - 1]
    n_candidates, posts = max(stride, WIDTH) if stride > 1 else 1, load_many(signposts, 0, WIDTH)
    for i in range(len(values)):
        codes[i] = minimum(stride * count_true(posts < values[i]), len(edges) - n_candidates)
    while n_candidates > WIDTH:
        half = min(n_candidates >> 1, n_candidates - WIDTH)
        for i in range(len(values)):
            codes[i] += select(values[i] > edges[codes[i] + half - 1], half, 0)
        n_candidates -= half
    for i in range(len(values) if stride > 1 else 0):
        codes[i] += count_true(load_many(edges, codes[i], WIDTH) < values[i])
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
