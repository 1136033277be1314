"""Rows grouped by query. Targets for ranking are (rows, 2): relevance, and the query's code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.line_search import Floats
from bosky.runtime.compiler import kernel
from bosky.runtime.team import Team
from bosky.runtime.vectors import LANES, load, repeat, select, total_of

RELEVANCE, QUERY = 0, 1
TASK_ROWS = 1024
RUN = 16 * LANES  # So many rows are ranked by counting, and longer queries merge such runs.


class Queries(NamedTuple):
    """A *place* is a position in `rows`."""

    rows: NDArray[np.int64]  # Query by query.
    first_place: NDArray[np.int64]  # Of each query, and then the end.
    first_query: NDArray[np.int64]  # Of each task, and then the end.
    discounts: Floats  # 1 / log2(2 + position), for the longest query.
    # Scratch, for each worker.
    scores: Floats  # Of one query's rows, in the order of their places.
    orders: NDArray[np.int32]  # (workers, 2, positions): `rank` leaves its result in the first.

    @property
    def n_tasks(self) -> int:
        return len(self.first_query) - 1

    @property
    def query_of_place(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.first_place) - 1), np.diff(self.first_place))

    def total(self, values: Floats) -> Floats:
        """Each query's sum of values, which are by place."""
        return np.asarray(np.add.reduceat(values, self.first_place[:-1]))

    def ideal_gains(self, gains: Floats, top: int) -> Floats:
        """Each query's discounted gain in its `top` rows, if they were the best."""
        query = self.query_of_place
        position = np.arange(len(gains)) - self.first_place[query]
        best_first = gains[np.lexsort((-gains, query))]
        return self.total(best_first * self.discounts[position] * (position < top))


def group_rows(team: Team, targets: Floats, *, worst_first: bool = False) -> Queries:
    """Rows whose scores tie will keep their order, or else put the least relevant first."""
    codes = targets[:, QUERY]
    rows = np.lexsort((targets[:, RELEVANCE], codes) if worst_first else (codes,))
    first_place = np.flatnonzero(np.diff(codes[rows], prepend=-1, append=-1))
    first_query = np.flatnonzero(np.diff(first_place[:-1] // TASK_ROWS, prepend=-1, append=-1))
    longest = int(np.diff(first_place).max())
    return Queries(
        rows=rows,
        first_place=first_place,
        first_query=first_query,
        discounts=1 / np.log2(2 + np.arange(longest)),
        scores=np.empty((team.size, longest + RUN)),
        orders=np.empty((team.size, 2, longest + RUN), np.int32),
    )


def gains_of(relevance: Floats, are_exponential: bool) -> Floats:
    return np.asarray(np.exp2(relevance) - 1) if are_exponential else relevance


@kernel
def rank(queries: Queries, worker: int, query: int, margins: Floats) -> int:
    """Order the query's places, counted from its first, by falling score. Return their number."""
    first, scores = queries.first_place[query], queries.scores[worker]
    count, orders = queries.first_place[query + 1] - first, queries.orders[worker]
    for i in range(count):
        scores[i] = margins[queries.rows[first + i]]
    for i in range(count, count + LANES):
        scores[i] = -np.inf
    for start in range(0, count, RUN):
        _rank_run(scores, orders[0], orders[1], start, min(start + RUN, count))
    width, side = RUN, 0
    while width < count:
        for start in range(0, count, 2 * width):
            middle, stop = min(start + width, count), min(start + 2 * width, count)
            _merge(scores, orders[side], orders[1 - side], start, middle, stop)
        width, side = 2 * width, 1 - side
    for i in range(count * side):
        orders[0, i] = orders[1, i]
    return int(count)


@kernel
def _rank_run(
    scores: Floats, order: NDArray[np.int32], n_tied: NDArray[np.int32], start: int, stop: int
) -> None:
    """A row's rank is the number of higher scores. Counting them has no branch to mispredict."""
    for i in range(start, stop):
        n_tied[i], order[i] = 0, i
    for i in range(start, stop):
        higher, own = repeat(0.0), scores[i]
        for j in range(start, stop, LANES):
            higher += select(load(scores, j) > own, repeat(1.0), 0.0)
        position = start + int(total_of(higher))
        order[min(position + n_tied[position], stop - 1)] = i  # Only NaN could reach past the end.
        n_tied[position] += 1


@kernel
def _merge(
    scores: Floats,
    source: NDArray[np.int32],
    target: NDArray[np.int32],
    start: int,
    middle: int,
    stop: int,
) -> None:
    left, right = start, middle
    for i in range(start, stop):
        one, other = source[min(left, middle - 1)], source[min(right, stop - 1)]
        takes_right = (left == middle) | ((right < stop) & (scores[other] > scores[one]))
        target[i] = select(takes_right, other, one)
        left, right = left + 1 - takes_right, right + takes_right
