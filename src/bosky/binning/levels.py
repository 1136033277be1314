"""Which levels of a category the trees can tell apart. The others count as missing."""

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import PAGE_SIZE
from bosky.binning.reading import copy_columns
from bosky.data.table import Table
from bosky.runtime.team import Team

ALWAYS_KEPT = 4 * PAGE_SIZE
MOST_KEPT = 64 * PAGE_SIZE
# Every page costs as much as a column, and a rarer level has little to teach.
MIN_ROWS = 30


def choose_levels(team: Team, table: Table, column: int) -> NDArray[np.int64]:
    """The codes of the levels to keep. If they fill several pages, the most frequent come first."""
    n_levels = len(table.schema.columns[column].levels)
    if n_levels <= PAGE_SIZE:
        return np.arange(n_levels)
    (codes,) = copy_columns(team, table, [column])
    counts = np.bincount(codes[codes == codes].astype(np.int64), minlength=n_levels)
    n_kept = np.clip(np.count_nonzero(counts >= MIN_ROWS), ALWAYS_KEPT, MOST_KEPT)
    return np.argsort(-counts, kind="stable")[:n_kept]
