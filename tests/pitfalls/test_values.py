"""Values that differ are told apart, whatever their size and container."""

import numpy as np
import pandas as pd
import pytest
from learners import CommandLine, on
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(240, 3)) * (RANDOM.random((240, 3)) < 0.5)
Y = X[:, 0] + 2 * (X[:, 1] == 0) + RANDOM.normal(size=240) / 4

STEPS = np.arange(40)
LARGEST = np.finfo(float).max
# The values, and which of them have the target 1.
AWKWARD = {
    "epoch seconds": (1.7e9 + STEPS, STEPS > 16),
    "dates as integers": ([20240103, 20240104, 20240105, 20240106], [0, 0, 1, 1]),
    "ids near 2^60": (2**60 + STEPS, STEPS > 16),
    "nanoseconds": (np.datetime64("2024-01-04", "ns") + STEPS, STEPS > 16),
    "largest floats": ([-LARGEST, np.nextafter(LARGEST, 0), LARGEST], [0, 0, 1]),
    "adjacent floats": ([np.nextafter(1, 0), 1, np.nextafter(1, 2)], [0, 1, 0]),
    "smallest floats": ([-5e-324, 0, 5e-324], [0, 0, 1]),
    "missing beside infinity": ([0, 1, np.inf, np.nan], [0, 0, 0, 1]),
    "infinity beside missing": ([-np.inf, 1, np.inf, np.nan], [0, 0, 1, 0]),
}


@on(but=["xgb"])  # Which rounds to float32 and refuses infinity, as XGBoost does.
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_values_are_told_apart(learner, case):
    values, y = (np.tile(one, 30) for one in AWKWARD[case])
    frame = pd.DataFrame({"x": values})
    learner.fit(frame, y * 1.0)
    if case == "nanoseconds" and isinstance(learner, CommandLine):
        assert any("'x' is read to the microsecond" in line for line in learner.messages)
    else:
        assert_allclose(learner.predict(frame[:40]), y[:40], atol=0.1)


@on()
@pytest.mark.parametrize("scale", [2.0**-30, 2.0**-120, 2.0**100])
def test_the_scale_of_the_columns_changes_nothing(learner, scale):
    expected = learner.fit(X, Y).predict(X)
    assert_allclose(learner.fit(X * scale, Y).predict(X * scale), expected, atol=1e-9)


@on(but=["xgb"])
def test_missingness_alone_can_decide_eight_rows(learner):
    column = np.array([1, np.nan, 2, np.nan, np.nan, 3, 4, np.nan])[:, None]
    y = np.isnan(column[:, 0]).astype(int)
    for seed in range(3):
        assert_array_equal(
            learner.fit(column, y, labels=True, random_state=seed).predict(column), y
        )


def with_duplicates(dense):
    """Each entry is stored as two halves."""
    plain = sparse.csr_array(dense)
    halves = plain.data.repeat(2) / 2, plain.indices.repeat(2), plain.indptr * 2
    return sparse.csr_array(halves, dense.shape)


@on(but=["cli", "xgb"])
@pytest.mark.parametrize("store", [sparse.csr_array, with_duplicates])
def test_an_absent_entry_is_zero(learner, store):
    expected = learner.fit(X, Y).predict(X)
    assert_array_equal(learner.predict(store(X)), expected)
    assert_allclose(learner.fit(store(X), Y).predict(X), expected, atol=1e-9)


@on(but=["cli"])
@pytest.mark.parametrize(
    "store",
    [lambda X: X.astype(">f8"), lambda X: np.ma.array(np.nan_to_num(X), mask=np.isnan(X))],
    ids=["big-endian", "masked"],
)
def test_unusual_arrays_are_read_rightly(learner, store):
    holed = np.where(X > 0.8, np.nan, X)
    expected = learner.fit(holed, Y).predict(holed)
    assert_array_equal(learner.fit(store(holed), Y).predict(store(holed)), expected)


@on("hist", "approx", "exact", "tree", "gbdt", "xgb", "scan", "dask")
def test_rare_flags_survive_sampling(learner):
    flags = np.zeros((200_000, 3), np.float32)
    rows = np.random.default_rng(0).choice(len(flags), (3, 5), replace=False)
    flags[rows, np.arange(3)[:, None]] = [[1], [-1], [np.nan]]
    y = (flags != 0).any(axis=1) * 1.0
    assert_allclose(learner.fit(flags, y).predict(flags[rows.ravel()]), 1, atol=0.05)


@on()
@pytest.mark.parametrize("n_rows", [3, 40])
def test_columns_that_hold_nothing_are_passed_over(learner, n_rows):
    x = np.arange(n_rows) % 3.0
    frame = pd.DataFrame({"x": x, "one": np.where(x > 0, 7, np.nan), "two": 7.0, "none": np.nan})
    assert np.corrcoef(learner.fit(frame, x).predict(frame), x)[0, 1] > 0.8
