"""Bundles: several features in one byte, so that one histogram update serves them all.

A bundle numbers the combinations of bins that occur. One-hot and other few-valued columns have far
fewer of those than their product, and nothing is lost.

A book does the same for the pages of a category, since a row's level is on only one of them.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS, MISSING_BIN
from bosky.binning.matrix import BinnedMatrix
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team
from bosky.runtime.vectors import select

MIN_BOOK_PAGES = 4
TASK_ROWS = 2**14


class Bundle(NamedTuple):
    features: list[int]
    codes: NDArray[np.uint8]  # Per training row.
    bins: NDArray[np.uint8]  # (codes, features)


class Book(NamedTuple):
    features: list[int]
    # Per training row. Missing values are on the first page.
    pages: NDArray[np.uint8]
    bins: NDArray[np.uint8]


class Pages(NamedTuple):
    first_row: int  # In `bins`. The other pages follow.
    last_bins: NDArray[np.int64]  # Per page: the bin of the levels that are on other pages.
    bins: NDArray[np.uint8]
    # Those of the book.
    row_pages: NDArray[np.uint8]
    row_bins: NDArray[np.uint8]


class Draft(NamedTuple):
    """A bundle so far, and a feature to add. A *key* is a code times MAX_BINS, plus a bin."""

    bins: NDArray[np.uint8]
    source: NDArray[np.int64]  # One number: the feature's row in `bins`.
    codes: NDArray[np.uint8]  # Per training row.
    # Per key.
    occurs: NDArray[np.bool_]
    new_code: NDArray[np.uint8]


def find_books(team: Team, matrix: BinnedMatrix) -> list[Book]:
    features, n_rows, books = matrix.features, matrix.n_training_rows, []
    first, n_pages = features.first_feature, np.diff(features.first_feature)
    for column in np.flatnonzero(features.is_category & (n_pages >= MIN_BOOK_PAGES)).tolist():
        members = list(range(first[column], first[column + 1]))
        book = Book(members, *np.zeros((2, n_rows), np.uint8))
        first_row, last_bins = int(features.row[members[0]]), features.n_bins[members] - 1
        pages = Pages(first_row, last_bins, matrix.bins, book.pages, book.bins)
        team.bind(_find_pages, pages).run(-(-n_rows // TASK_ROWS))
        books.append(book)
    return books


def find_bundles(team: Team, matrix: BinnedMatrix, max_codes: int) -> list[Bundle]:
    """Fill one bundle after another with the features that have few bins, in their order."""
    n_bins, n_pages = matrix.features.n_bins, np.diff(matrix.features.first_feature)
    is_whole_column = ((n_pages == 1) & ~matrix.features.is_listed)[matrix.features.column]
    candidates = np.flatnonzero(is_whole_column & (2 * (n_bins - 1) <= max_codes))
    waiting = deque(candidates[np.argsort(n_bins[candidates], kind="stable")].tolist())
    if len(waiting) < 2:
        return []
    draft = Draft(
        bins=matrix.bins,
        source=np.empty(1, np.int64),
        codes=np.empty(matrix.n_training_rows, np.uint8),
        occurs=np.zeros(MAX_BINS**2, np.bool_),
        new_code=np.empty(MAX_BINS**2, np.uint8),
    )
    find_keys, recode = team.bind(_find_keys, draft), team.bind(_recode, draft)
    bundles, n_tasks = [], -(-matrix.n_training_rows // TASK_ROWS)
    while waiting:
        features, steps = [], [np.zeros(1, np.int64)]  # The keys at each step.
        draft.codes[:] = 0
        while waiting:
            draft.source[0] = matrix.features.row[waiting[0]]
            find_keys.run(n_tasks)
            (keys,) = draft.occurs[: len(steps[-1]) * MAX_BINS].nonzero()
            draft.occurs[keys] = False
            if len(keys) > max_codes:
                break
            draft.new_code[keys] = np.arange(len(keys))
            recode.run(n_tasks)
            features.append(waiting.popleft())
            steps.append(keys)
        if not features:  # With its missing values, even one alone may have too many codes.
            waiting.popleft()
        if len(features) > 1:
            bundles.append(Bundle(features, draft.codes.copy(), _trace_bins(steps[1:])))
    return bundles


def _trace_bins(steps: list[NDArray[np.int64]]) -> NDArray[np.uint8]:
    """Follow each final code back, to the bin that it stands for in each feature."""
    codes = np.arange(len(steps[-1]))
    bins = np.empty((len(codes), len(steps)), np.uint8)
    for step in reversed(range(len(steps))):
        codes, bins[:, step] = np.divmod(steps[step][codes], MAX_BINS)
    return bins


@task
def _find_pages(index: int, _: int, pages: Pages) -> None:
    start, stop = index * TASK_ROWS, (index + 1) * TASK_ROWS
    row_pages, row_bins = pages.row_pages[start:stop], pages.row_bins[start:stop]
    for page in range(len(pages.last_bins)):
        bins, last_bin = pages.bins[pages.first_row + page][start:], pages.last_bins[page]
        for i in range(len(row_bins)):
            is_here = (bins[i] != last_bin) & (bins[i] != MISSING_BIN)
            row_pages[i] = select(is_here, np.uint8(page), row_pages[i])
            row_bins[i] = select(is_here, bins[i], row_bins[i])


@task
def _find_keys(index: int, _: int, draft: Draft) -> None:
    codes, bins = _rows_of_task(draft, index)
    for i in range(len(codes)):
        key = codes[i] * MAX_BINS + bins[i]
        if not draft.occurs[key]:  # Threads that only read do not fight over a cache line.
            draft.occurs[key] = True


@task
def _recode(index: int, _: int, draft: Draft) -> None:
    codes, bins = _rows_of_task(draft, index)
    for i in range(len(codes)):
        codes[i] = draft.new_code[codes[i] * MAX_BINS + bins[i]]


@kernel
def _rows_of_task(draft: Draft, index: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    start = index * TASK_ROWS
    return draft.codes[start : start + TASK_ROWS], draft.bins[draft.source[0]][start:]
