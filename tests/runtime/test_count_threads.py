import os

import joblib
import numpy as np
import pytest

from bosky.runtime.team import count_threads

VARIABLES = ["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"]


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    # Numba objects if its variable changes once its own pool runs, so use a copy of the mapping.
    others = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    monkeypatch.setattr(os, "environ", others)


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)


@pytest.mark.parametrize(
    ("n_jobs", "expected"),
    [(None, 8), (-1, 8), (-2, 7), (-8, 1), (-99, 1), (1, 1), (np.int8(3), 3), (1024, 1024)],
)
def test_n_jobs(eight_cores, n_jobs, expected):
    found = count_threads(n_jobs)
    assert (found, type(found)) == (expected, int)


@pytest.mark.parametrize("name", VARIABLES)
@pytest.mark.parametrize(("value", "expected"), [("3", 3), ("99", 8), ("", 8), ("x", 8), ("-2", 8)])
def test_a_variable_limits_the_default_but_not_a_number(eight_cores, name, value, expected):
    os.environ[name] = value
    assert [count_threads(n_jobs) for n_jobs in (None, -2, 5)] == [expected, expected - 1, 5]


def test_the_lowest_variable_wins(eight_cores):
    os.environ.update(OMP_NUM_THREADS="4", NUMBA_NUM_THREADS="2")
    assert count_threads(None) == 2


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs processor affinity")
def test_affinity_limits_the_default():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert count_threads(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("n_jobs", "error"),
    [(0, ValueError), (1025, ValueError), (2.0, TypeError), ("2", TypeError), (True, TypeError)],
)
def test_bad_values_are_named(n_jobs, error):
    with pytest.raises(error, match=f"n_jobs.*{n_jobs}"):
        count_threads(n_jobs)
