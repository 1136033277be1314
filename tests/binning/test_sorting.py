from typing import NamedTuple

import numpy as np
import pytest

from bosky.binning.sorting import sort_rows, sorting_scratch
from bosky.runtime.compiler import task
from bosky.runtime.team import Call


class Column(NamedTuple):
    values: np.ndarray
    rows: np.ndarray
    scratch: np.ndarray


@task
def sort_column(_, __, column):
    return sort_rows(column.values, column.rows, column.scratch)


MAKERS = {
    "normal": lambda r, n: r.normal(size=n),
    "float32": lambda r, n: r.normal(size=n).astype(np.float32).astype(float),
    "few": lambda r, n: r.choice([-1.5, -0.0, 0.0, 3, np.nan], n),
    "extremes": lambda r, n: r.choice([-np.inf, np.inf, 5e-324, -5e-324, 1.7e308, np.nan], n),
    "clusters": lambda r, n: r.choice([-1e300, 1.0, 7.0], n) + r.integers(999, size=n) * 2.0**-50,
    "any bits": lambda r, n: r.integers(-(2**63), 2**63, n).view(float),
    "constant": lambda r, n: np.full(n, 2.0),
    "missing": lambda r, n: np.full(n, np.nan),
}


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("n", [1, 2, 64, 65, 300, 20_000])
def test_rows_come_out_as_from_a_stable_sort(kind, n):
    values = MAKERS[kind](np.random.default_rng(n), n)
    column = Column(values, np.empty(n, np.int64), np.empty(sorting_scratch(n), np.int64))
    n_present = Call(sort_column, column)()
    assert n_present == np.count_nonzero(~np.isnan(values))
    np.testing.assert_array_equal(
        column.rows[:n_present], np.argsort(values, kind="stable")[:n_present]
    )
