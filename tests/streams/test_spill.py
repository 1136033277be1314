"""The memory limit holds, and a full disk is an error."""

import errno
import gc
import resource
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import bosky
from bosky.runtime.spill import spilling

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
MEGABYTE = 2**20


@pytest.fixture(autouse=True)
def no_collector():
    """Scratch files must be freed at once, so a cycle that holds one fails every time."""
    gc.disable()
    yield
    gc.enable()


def count_files(folder):
    return Path("/proc/self/maps").read_text().count(str(folder))


def test_arrays_go_to_files_once_the_budget_is_spent(tmp_path):
    with spilling(tmp_path, 8 * MEGABYTE):
        arrays = [np.full(3 * MEGABYTE, i, np.uint8) for i in range(3)]
        assert count_files(tmp_path) == 2
        del arrays[:2]
        arrays += np.zeros(3 * MEGABYTE, np.uint8), np.zeros(3 * MEGABYTE, np.uint8)
        assert count_files(tmp_path) == 2
        thread = threading.Thread(target=lambda: arrays.append(np.ones(2 * MEGABYTE)))
        if not getattr(sys.flags, "thread_inherit_context", False):
            thread.start(), thread.join()
        grown = np.fromiter(iter(range(10**6)), np.int64)  # By reallocating, again and again.
    arrays.append(np.ones(2 * MEGABYTE))
    assert count_files(tmp_path) == 3
    assert not list(tmp_path.iterdir())
    assert [(one.min(), one.max()) for one in arrays[:3]] == [(2, 2), (0, 0), (0, 0)]
    np.testing.assert_array_equal(grown, np.arange(10**6))
    del arrays[:], grown
    assert count_files(tmp_path) == 0


@contextmanager
def files_of_at_most(n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("n_bytes", [10**5, 2 * 10**6], ids=["reading", "training"])
def test_a_full_disk_is_an_error_and_leaves_nothing(tmp_path, n_bytes):
    X = (np.arange(10**6) % 7).astype(np.int8)[:, None]
    rows = bosky.scan([(X, X[:, 0])], memory_limit="1MB", scratch=tmp_path)
    estimator = bosky.BoskyRegressor(1).fit(rows)
    earlier = estimator.model_
    assert count_files(tmp_path) == 0
    with pytest.raises(OSError, match="scratch folder") as caught, files_of_at_most(n_bytes):
        estimator.fit(rows)
    assert caught.value.errno == errno.ENOSPC
    assert estimator.model_ is earlier
    assert not list(tmp_path.iterdir())


NUMBERS = """
def fit():
    random = np.random.default_rng(0)
    batches = (random.random((10_000, 10), np.float32) for _ in range(200))
    labelled = ((X, np.digitize(X[:, 0], [0.3, 0.6]), X[:, 1] + 1) for X in batches)
    rows = bosky.scan(labelled, memory_limit=limit, scratch=folder)
    bosky.BoskyClassifier(2, early_stopping_rounds=1, subsample=0.9, n_jobs=2).fit(rows)
"""
TEXT = """
from pyarrow import csv

codes = np.random.default_rng(0).integers(40, size=(4, 100_000))
words = pa.array([f"{number:-^40}" for number in range(40)])
table = pa.table([*map(words.take, codes), codes.sum(axis=0)], list("abcdy"))
csv.write_csv(table, f"{folder}/words.csv")
del codes, table

def fit():
    rows = bosky.scan([f"{folder}/words.csv"] * 12, "y", memory_limit=limit, scratch=folder)
    bosky.BoskyRegressor(2, n_jobs=2).fit(rows)
"""
SCRIPT = """
import sys
import numpy as np
import pyarrow as pa
import bosky
from benchmarks.out_of_core.libraries import MemoryWatch

folder, limit = sys.argv[1], int(sys.argv[2])
{}
fit()  # Compiling takes memory too.
with MemoryWatch() as watch:
    fit()
print(watch.most)
"""


@pytest.mark.process
@pytest.mark.parametrize(("fit", "limit"), [(NUMBERS, 8e6), (TEXT, 2e7)], ids=["numbers", "text"])
def test_a_table_of_ten_times_the_limit_stays_within_it(tmp_path, fit, limit):
    command = [sys.executable, "-c", SCRIPT.format(fit), str(tmp_path), str(int(limit))]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < limit
