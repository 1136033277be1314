"""Shares the columns of a long table among threads. Arrow, Polars and NumPy let go of the GIL."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from bosky.runtime.spill import is_spilling
from bosky.runtime.team import count_threads

Result = TypeVar("Result")

MIN_SHARED_ROWS = 100_000


def by_column(
    work: Callable[[int], Result], columns: Collection[int], n_rows: int, n_jobs: int | None
) -> dict[int, Result]:
    # A memory limit holds only for the thread that set it.
    if n_rows < MIN_SHARED_ROWS or len(columns) < 2 or n_jobs == 1 or is_spilling():
        return {column: work(column) for column in columns}
    with ThreadPoolExecutor(count_threads(n_jobs)) as pool:
        return dict(zip(columns, pool.map(work, columns), strict=True))
