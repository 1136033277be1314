"""Each column's sorted entries, cut into a few stretches of neighbouring values.

A shallow tree sums its rows by *bucket*, which costs less than keeping them in order.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import MISSING_RANK, NO_DEFAULT, Ranks, rank_of, row_of
from bosky.growing.entries import end_of_stretch
from bosky.runtime.compiler import kernel, task
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.quads import QUAD
from bosky.runtime.team import Call

MAX_BUCKETS = 256
NO_BUCKETS = -1
# Floats from one column's histogram to the next. The extra keeps them in different cache sets.
STRIDE = QUAD * (MAX_BUCKETS + 14)

# Its lowest and highest rank, and its place in `Ranks.entries`. The default rows have a bucket to
# themselves, and so do the missing ones, which is the last.
BUCKET = np.dtype([("low", np.int64), ("high", np.int64), ("start", np.int64), ("stop", np.int64)])

# Targets are summed as their distance from `origin`, the mean of a node of this loss and weight.
SCALE = np.dtype([("origin", np.float64), ("loss", np.float64), ("weight", np.float64)])


class Buckets(NamedTuple):
    position: NDArray[np.int64]  # Per column: among those that have buckets, or NO_BUCKETS.
    # Per position.
    n_buckets: NDArray[np.int64]
    spans: NDArray[Any]  # (positions, MAX_BUCKETS) of BUCKET.
    codes: NDArray[np.uint8]  # (positions, rows): each row's bucket.
    # Per histogram.
    sums: NDArray[np.float64]  # (histograms, positions * STRIDE)
    scales: NDArray[Any]  # Of SCALE.


def make_buckets(ranks: Ranks, columns: NDArray[np.int64], n_histograms: int) -> Buckets:
    """For these columns, of which a category must have fewer than MAX_BUCKETS levels."""
    position = np.full(len(ranks.first), NO_BUCKETS)
    position[columns] = np.arange(len(columns))
    buckets = Buckets(
        position=position,
        n_buckets=np.empty(len(columns), np.int64),
        spans=np.empty((len(columns), MAX_BUCKETS), BUCKET),
        codes=np.empty((len(columns), ranks.n_rows), np.uint8),
        sums=zeros_aligned((n_histograms, len(columns) * STRIDE), np.float64),
        scales=np.empty(n_histograms, SCALE),
    )
    if len(columns):
        cut = Call(_cut_column, ranks, buckets, is_long=True)
        for column in columns.tolist():
            cut(column)
    return buckets


@task
def _cut_column(column: int, _: int, ranks: Ranks, buckets: Buckets) -> None:
    position = buckets.position[column]
    spans, codes = buckets.spans[position], buckets.codes[position]
    n_wanted = min(math.sqrt(ranks.n_entries[column] + 1), 0.9 * MAX_BUCKETS)
    angle, n_buckets = 0.0 if ranks.n_levels[column] else math.pi / n_wanted, 0
    while n_buckets == 0:
        n_buckets, angle = _try_cutting(ranks, column, angle, spans), 1.2 * angle
    buckets.n_buckets[position] = n_buckets
    for bucket in range(n_buckets):
        if spans[bucket].low == ranks.default_rank[column]:
            for row in range(len(codes)):
                codes[row] = bucket
    for bucket in range(n_buckets):
        for i in range(spans[bucket].start, spans[bucket].stop):
            codes[row_of(ranks.entries[i])] = bucket


@kernel
def _try_cutting(ranks: Ranks, column: int, angle: float, spans: NDArray[Any]) -> int:
    """Count the buckets, or return 0 if they are too many.

    They narrow towards both ends, where a few rows sway a cut's gain most.
    """
    first, default = ranks.first[column], ranks.default_rank[column]
    entries = ranks.entries[first : first + ranks.n_entries[column]]
    count = start = 0
    while start < len(entries) or default != NO_DEFAULT:
        if count == MAX_BUCKETS:
            return 0
        span, count = spans[count], count + 1
        if default != NO_DEFAULT and (start == len(entries) or default < rank_of(entries[start])):
            span.low, span.high, span.start, span.stop = default, default, first, first
            default = NO_DEFAULT
            continue
        end = start + angle * math.sqrt((start + 1.0) * (len(entries) - start))
        stop, barrier = end_of_stretch(entries, start), MISSING_RANK
        barrier = barrier if default == NO_DEFAULT else default
        while stop < len(entries) and rank_of(entries[stop]) < barrier:
            further = end_of_stretch(entries, stop)
            if further > end:
                break
            stop = further
        span.low, span.high = rank_of(entries[start]), rank_of(entries[stop - 1])
        span.start, span.stop, start = first + start, first + stop, stop
    return count
