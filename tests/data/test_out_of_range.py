"""Values that NumPy or SciPy would wrap around, drop or trust."""

import datetime as dt

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from bosky.data.schema import Schema
from bosky.data.table import learn_table
from bosky.data.targets import learn_labels, read_numbers
from tests.data.reading import cells_of, learnt

HUGE = 10**400


def column(*cells):
    return np.array(cells, dtype=object)[:, None]


@pytest.mark.parametrize("cells", [(HUGE, 1), (-HUGE, 1.5), (HUGE, 1.5, None)])
def test_integers_beyond_float64_are_named(cells):
    with pytest.raises(ValueError, match="column 'x0'.*too large"):
        learn_table(column(*cells))
    with pytest.raises(ValueError, match="y.*too large"):
        read_numbers(list(cells), "y", len(cells))
    with pytest.raises(ValueError, match="y.*too large"):
        learn_labels(list(cells), len(cells))


def test_infinity_beside_a_large_integer_is_a_value():
    assert learnt(column(2**70, -np.inf))[:, 0].tolist() == [2**70, -np.inf]


def test_a_marker_beyond_float64_is_refused():
    with pytest.raises(ValueError, match="missing.*too large"):
        learn_table([[1.0]], missing=HUGE)
    with pytest.raises(ValueError, match="missing.*too large"):
        Schema.from_json(learn_table([[1.0]]).schema.to_json() | {"missing": HUGE})


def test_a_far_date_beside_nanoseconds_does_not_wrap_around():
    precise = np.datetime64("1970-01-01T00:00:00.000000001")
    assert learnt(column(dt.date(1969, 12, 31), precise))[:, 0].tolist() == [-86_400, 1e-9]
    with pytest.raises(ValueError, match="column 'x0'.*outside the range"):
        learn_table(column(dt.date(9999, 12, 31), precise))


def test_the_longest_durations_do_not_wrap_around():
    extremes = column(dt.timedelta.min, dt.timedelta.max)
    assert learnt(extremes)[:, 0].tolist() == [-999_999_999 * 86_400, 10**9 * 86_400 - 1]
    with pytest.raises(ValueError, match="column 'x0'.*outside the range"):
        learn_table(column(dt.timedelta.max, dt.timedelta(microseconds=1)))


def test_a_list_of_masked_rows_keeps_its_masks():
    rows = [np.array([1, 2]), np.ma.array([3, 4], mask=[False, True])]
    assert_array_equal(learnt(rows), [[1, 2], [3, np.nan]])


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array, sparse.csr_matrix])
@pytest.mark.parametrize("index", [-1, 2])
def test_sparse_indices_outside_the_shape_are_refused(kind, index):
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        learn_table(kind(([1.0], [index], [0, 1, 1]), shape=(2, 2)))


def test_rows_beyond_32_bits():
    table = learn_table(np.broadcast_to(np.array([1.0, 2.0]), (2**32 + 5, 2)))
    assert table.n_rows == 2**32 + 5
    assert cells_of(table.take([2**32 + 4])).tolist() == [[1, 2]]
