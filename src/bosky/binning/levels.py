"""Which levels of a category the trees can tell apart. The others count as missing."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import PAGE_SIZE
from bosky.binning.reading import copy_columns, replace_columns
from bosky.data.schema import Schema
from bosky.data.table import Table
from bosky.runtime.collective import combine
from bosky.runtime.team import Team

ALWAYS_KEPT = 4 * PAGE_SIZE
MOST_KEPT = 64 * PAGE_SIZE
# Every page costs as much as a column, and a rarer level has little to teach.
MIN_ROWS = 30


def keep_common_levels(
    table: Table, earlier: Schema | None = None, keeps_rare: bool = False
) -> Table:
    """Where levels fill several pages, put the most frequent first and drop the rarest.

    The levels of an `earlier` model's schema come first in the table's, and stay as they are.
    """
    columns, recoded = list(table.schema.columns), {}
    for i, column in enumerate(columns):
        if len(column.levels) > PAGE_SIZE:
            with Team(1) as team:
                (codes,) = copy_columns(team, table, [i])
            digits = np.nan_to_num(codes, nan=-1).astype(np.int64) + 1
            counts = combine(np.bincount(digits, minlength=len(column.levels) + 1)[1:])
            kept = _choose_levels(
                counts, len(earlier.columns[i].levels) if earlier else 0, keeps_rare
            )
            code_of_digit = np.full(len(counts) + 1, np.nan, np.float32)
            code_of_digit[kept + 1] = np.arange(len(kept))
            recoded[i] = code_of_digit[digits]
            columns[i] = column._replace(levels=tuple(column.levels[j] for j in kept.tolist()))
    if not recoded:
        return table
    return replace_columns(table, replace(table.schema, columns=tuple(columns)), recoded)


def _choose_levels(counts: NDArray[np.int64], n_fixed: int, keeps_rare: bool) -> NDArray[np.int64]:
    n_kept = np.clip(np.count_nonzero(counts >= MIN_ROWS), ALWAYS_KEPT, MOST_KEPT)
    commonest = np.argsort(-counts, kind="stable")[: MOST_KEPT if keeps_rare else n_kept]
    added = commonest[commonest >= n_fixed][: max(0, MOST_KEPT - n_fixed)]
    return np.append(np.arange(n_fixed), added)
