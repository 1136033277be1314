"""Features: what trees split on.

A column's values become integer *codes*: the number of cuts below a number, or the position of a
level. A *feature* holds one page of those codes in a byte, its *bin*. Most columns need one page.
On a page of numbers, codes from other pages fall into the first or the last bin; on a page of
levels, they share the last.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import Cuts
from bosky.data.schema import Schema
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import minimum, select

MISSING_BIN = 0
MAX_BINS = 256
PAGE_SIZE = MAX_BINS - 2  # Cuts or levels. One more bin takes the rest, and one the missing.


class Features(NamedTuple):
    # Per column.
    is_category: NDArray[np.bool_]
    is_listed: NDArray[np.bool_]  # Such a column is one feature, however many codes it has.
    n_codes: NDArray[np.int64]  # 0 for a number that has no fixed cuts.
    first_feature: NDArray[np.int64]  # One extra entry, at the end.
    first_edge: NDArray[np.int64]
    # Per feature.
    column: NDArray[np.int64]
    row: NDArray[np.int64]  # In the matrix of bins. Listed features share the spare one.
    first_code: NDArray[np.int64]
    n_bins: NDArray[np.int64]
    edges: NDArray[np.float64]  # The upper edge of each code of a number.


class Edges(NamedTuple):
    """Those of all the listed columns."""

    first: NDArray[np.int64]
    n_codes: NDArray[np.int64]
    values: NDArray[np.float64]


def describe_features(
    schema: Schema, is_listed: NDArray[np.bool_], listed: Edges, cuts: dict[int, Cuts]
) -> Features:
    """The edges of the `cuts` come first, in their order."""
    is_category = np.array([column.is_category for column in schema.columns])
    n_codes = np.array([len(column.levels) for column in schema.columns], np.int64)
    first_edge, cut = np.zeros(len(schema), np.int64), list(cuts)
    n_codes[cut] = [len(own.edges) for own in cuts.values()]
    first_edge[cut] = np.cumsum(n_codes[cut]) - n_codes[cut]
    if len(listed.first):
        first_edge[is_listed], n_codes[is_listed] = (
            n_codes[cut].sum() + listed.first,
            listed.n_codes,
        )

    n_entries = n_codes - ~is_category  # Levels, or cuts.
    n_pages = np.where(is_listed, 1, np.maximum(1, -(-n_entries // PAGE_SIZE)))
    first_feature = np.append(0, np.cumsum(n_pages))
    column = np.repeat(np.arange(len(n_pages)), n_pages)
    first_code = PAGE_SIZE * (np.arange(len(column)) - first_feature[column])
    has_rest, is_dense = ~is_category | (n_pages > 1), ~is_listed[column]
    return Features(
        is_category=is_category,
        is_listed=is_listed,
        n_codes=n_codes,
        first_feature=first_feature,
        first_edge=first_edge,
        column=column,
        row=np.where(is_dense, np.cumsum(is_dense) - 1, np.count_nonzero(is_dense)),
        first_code=first_code,
        n_bins=1 + np.minimum(n_entries[column] - first_code, PAGE_SIZE) + has_rest[column],
        edges=np.concatenate([*(own.edges for own in cuts.values()), listed.values]),
    )


@kernel
def bin_of(code: int, first_code: int, n_bins: int, is_category: bool) -> int:
    """The bin of a code on the page that starts at `first_code`. A negative code is missing."""
    below = select(is_category, n_bins - 1, 1)
    present = select(code < first_code, below, minimum(code - first_code + 1, n_bins - 1))
    return int(select(code < 0, MISSING_BIN, present))


@kernel
def threshold_of(features: Features, feature: int, last_bin: int) -> float:
    """The largest number that falls into bins 1 to `last_bin`."""
    if last_bin >= features.n_bins[feature] - 1:
        return math.inf
    first = features.first_edge[features.column[feature]] + features.first_code[feature]
    return float(features.edges[first + last_bin - 1])
