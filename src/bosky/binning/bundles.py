"""Bundles: several features in one byte, so that one histogram update serves them all.

A bundle numbers the combinations of bins that occur. One-hot and other few-valued columns have far
fewer of those than their product, and nothing is lost.

A book does the same for the pages of a category, since a row's level is on only one of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS, MISSING_BIN
from bosky.binning.matrix import BinnedMatrix
from bosky.runtime.compiler import task
from bosky.runtime.team import Call

MIN_BOOK_PAGES = 4


class Bundle(NamedTuple):
    features: list[int]
    codes: NDArray[np.uint8]  # Per training row.
    bins: NDArray[np.uint8]  # (codes, features)


class Book(NamedTuple):
    features: list[int]
    # Per training row. Missing values are on the first page.
    pages: NDArray[np.uint8]
    bins: NDArray[np.uint8]


class Draft(NamedTuple):
    max_codes: int
    bins: NDArray[np.uint8]
    # Two versions: an attempt to add a feature reads one and writes the other.
    codes: NDArray[np.uint8]  # (2, training rows)
    example_row: NDArray[np.int64]  # (2, codes)
    code_of_pair: NDArray[np.int16]  # At old code * MAX_BINS + bin; -1 if not seen.


def find_books(matrix: BinnedMatrix) -> list[Book]:
    features, books = matrix.features, []
    first, n_pages = features.first_feature, np.diff(features.first_feature)
    for column in np.flatnonzero(features.is_category & (n_pages >= MIN_BOOK_PAGES)).tolist():
        members = list(range(first[column], first[column + 1]))
        bins = matrix.bins[features.row[members], : matrix.n_training_rows]
        pages = np.zeros(matrix.n_training_rows, np.uint8)
        for page, feature in enumerate(members):
            is_here = (bins[page] != features.n_bins[feature] - 1) & (bins[page] != MISSING_BIN)
            pages += is_here * np.uint8(page)
        books.append(Book(members, pages, bins[pages, np.arange(len(pages))]))
    return books


def find_bundles(matrix: BinnedMatrix, max_codes: int) -> list[Bundle]:
    """Fill one bundle after another with the features that have few bins, in their order."""
    n_bins, n_pages = matrix.features.n_bins, np.diff(matrix.features.first_feature)
    is_whole_column = ((n_pages == 1) & ~matrix.features.is_listed)[matrix.features.column]
    row = matrix.features.row
    candidates = np.flatnonzero(is_whole_column & (2 * (n_bins - 1) <= max_codes))
    candidates = candidates[np.argsort(n_bins[candidates], kind="stable")].tolist()
    if len(candidates) < 2:
        return []
    draft = Draft(
        max_codes=max_codes,
        bins=matrix.bins,
        codes=np.empty((2, matrix.n_training_rows), np.uint8),
        example_row=np.empty((2, MAX_BINS), np.int64),
        code_of_pair=np.full(MAX_BINS * MAX_BINS, -1, np.int16),
    )
    add_feature = Call(_add_feature, draft, is_long=True)
    bundles, position, rows = [], 0, row[candidates].tolist()
    while position < len(candidates):
        first, version, n_codes = position, 0, 0
        draft.codes[version] = 0
        while position < len(candidates) and (count := add_feature(rows[position], version)):
            position, version, n_codes = position + 1, 1 - version, count
        if len(features := candidates[first:position]) > 1:
            bins = matrix.bins[row[features], draft.example_row[version, :n_codes, np.newaxis]]
            bundles.append(Bundle(features, draft.codes[version].copy(), bins))
    return bundles


@task
def _add_feature(source: int, version: int, draft: Draft) -> int:
    """Write the other version, and return its number of codes, or 0 if there are too many."""
    old, new, bins = draft.codes[version], draft.codes[1 - version], draft.bins[source]
    example_row, code_of_pair = draft.example_row[1 - version], draft.code_of_pair
    n_codes, fits = 0, True
    for row in range(len(old)):
        pair = old[row] * MAX_BINS + bins[row]
        if code_of_pair[pair] < 0:
            if n_codes == draft.max_codes:
                fits = False
                break
            code_of_pair[pair], example_row[n_codes] = n_codes, row
            n_codes += 1
        new[row] = code_of_pair[pair]
    for code in range(n_codes):
        code_of_pair[old[example_row[code]] * MAX_BINS + bins[example_row[code]]] = -1
    return n_codes if fits else 0
