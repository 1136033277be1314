"""Repeated calls hold on to nothing. Each test runs this file as a process of its own."""

import gc
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bosky
import bosky.xgb

pytestmark = [
    pytest.mark.process,
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
]

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1000, 4))
Y = X[:, 0] + X[:, 1] * X[:, 2]
FRAME = pd.DataFrame(X).rename(columns=str).assign(city=RANDOM.choice(["Lima", "Oslo"], 1000))


def fit_in_turn(count):
    """Each on a table of its own, so that keeping either a table or a model shows."""
    learners = [
        bosky.BoskyRegressor(2, n_jobs=2),
        bosky.BoskyRegressor(2, effort=1),
        bosky.BoskyRegressor(2, tree_method="approx"),
        bosky.BoskyRegressor(2, tree_method="exact"),
        bosky.DecisionTreeRegressor(),
        bosky.RandomForestRegressor(2, n_jobs=2),
        bosky.ExtraTreesRegressor(2),
        bosky.AdaBoostRegressor(n_estimators=2),
        bosky.GradientBoostingRegressor(n_estimators=2),
        bosky.xgb.XGBRegressor(n_estimators=2),
    ]
    for i in range(count):
        table = FRAME.copy() if i % 20 < 9 else X + i
        learners[i % 10].fit(table, Y + i).predict(table)


def predict_in_turn(count):
    model = bosky.BoskyRegressor(10).fit(FRAME.assign(city=FRAME["city"].mask(Y > 1)), Y).model_
    row = FRAME.iloc[0].to_dict()
    for i in range(count):
        row["0"], row["city"] = i / count, f"town {i}" if i % 2 else "Oslo"
        model.predict_one(row)
    return model


def measure():
    """Resident bytes, Python's blocks, threads and open files."""
    gc.collect()
    n_pages = int(Path("/proc/self/statm").read_text().split()[1])
    n_files = len(list(Path("/proc/self/fd").iterdir()))
    n_bytes = n_pages * os.sysconf("SC_PAGE_SIZE")
    return np.array([n_bytes, sys.getallocatedblocks(), threading.active_count(), n_files])


def find_growth(name, n_first, count):
    done = subprocess.run(
        [sys.executable, __file__, name, str(n_first), str(count)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return list(map(int, done.stdout.split()))


def test_a_thousand_fits():
    n_bytes, n_blocks, n_threads, n_files = find_growth("fit_in_turn", 200, 1000)
    assert n_bytes < 8 * 2**20  # Their tables alone are 32 MB.
    assert n_blocks < 1000
    assert max(n_threads, n_files) <= 0


def test_a_million_single_rows():
    n_bytes, n_blocks, *_ = find_growth("predict_in_turn", 10_000, 1_000_000)
    assert n_bytes < 4 * 2**20
    assert n_blocks < 1000


if __name__ == "__main__":
    work, n_first, count = globals()[sys.argv[1]], *map(int, sys.argv[2:])
    kept = work(n_first)  # Compiles, imports and fills the caches.
    before = measure()
    kept = work(count)
    print(*measure() - before)
