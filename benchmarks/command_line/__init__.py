"""`bosky train` and `bosky predict` as whole processes, beside a pandas and XGBoost script."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.metrics import log_loss

from benchmarks.datasets import GeneratedTable
from benchmarks.isolation import run_in_child
from benchmarks.markdown import table, target_table
from benchmarks.options import Options
from benchmarks.records import all_at_least

CASES = {"10k-csv": 10_000, "1M-csv": 1_000_000}
N_COLUMNS, N_TEXT_COLUMNS = 28, 4
SETTINGS = ["n_estimators=100", "learning_rate=0.1", "max_depth=6", "max_bin=256"]
SCRIPT = Path(__file__).with_name("script.py")
GOAL, RUNS = 2, {"10k-csv": 3, "1M-csv": 2}
# A child's peak memory starts at its parent's, so a small process stands in between.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def list_cases(options: Options) -> dict[str, int]:
    return CASES


def measure(name: str, n_rows: int, options: Options) -> Iterator[dict]:
    libraries = [library for library in ["bosky", "xgboost"] if library in options.libraries]
    threads = max(options.threads)
    with TemporaryDirectory() as folder:
        data, small = Path(folder, "table.csv"), Path(folder, "small.csv")
        y = run_in_child(lambda: write_table(data, n_rows))
        run_in_child(lambda: write_table(small, min(n_rows, 50_000)))
        for command in ["train", "predict"]:  # Fills the caches.
            for library in libraries:
                run(library, command, small, threads)
        for command in ["train", "predict"]:
            runs: dict[str, list] = {library: [] for library in libraries}
            for library in libraries * (options.repeats or RUNS[name]):
                runs[library].append(run(library, command, data, threads))
            results = {}
            for library, figures in runs.items():
                seconds, megabytes = map(median, zip(*figures))
                results[library] = {"seconds": seconds, "megabytes": megabytes}
                if command == "predict":
                    shares = pd.read_csv(Path(folder, f"{library}.csv"))["probability_1"]
                    results[library]["loss"] = log_loss(y, shares)
            yield {"case": name, "command": command, "threads": threads, "results": results}


def write_table(path: Path, n_rows: int) -> np.ndarray:
    """Numbers of five decimals, a few columns of words, and a target of 0 and 1."""
    X, y = GeneratedTable(n_rows, N_COLUMNS, dtype="float64").draw(n_rows, seed=1)
    words = pa.array([f"level-{letter}" for letter in "abcdefghijkl"])
    columns = [
        words.take(np.digitize(x, np.linspace(-2, 2, 11))) if i < N_TEXT_COLUMNS else x.round(5)
        for i, x in enumerate(X.T)
    ]
    names = [f"x{i}" for i in range(N_COLUMNS)]
    plain = csv.WriteOptions(quoting_style="none")
    csv.write_csv(pa.table([*columns, y], [*names, "target"]), path, plain)
    return y


def run(library: str, command: str, data: Path, threads: int) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    out = data.with_name(f"{library}.csv")
    if library == "xgboost":
        words = [SCRIPT, command, data, data.with_name("model.ubj"), threads, out]
    else:
        model = data.with_name("model.bosky")
        words = ["-m", "bosky", command, "--threads", threads]
        if command == "train":
            words += [data, "--target", "target", "--out", model, *(f"--set={s}" for s in SETTINGS)]
        else:
            words += [model, data, "--out", out]
    line = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, words)]
    # A checkout gets the bytecode that an installation comes with.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(line, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(f"{library} failed to {command}: {done.stderr}")
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def report(records: list[dict]) -> str:
    rows, targets = [], []
    for record in records:
        results, title = record["results"], f"{record['command']}, {record['case']}"
        for library, own in results.items():
            figures = f"{own['seconds']:.2f}", f"{own['megabytes']:,.0f}"
            loss = f"{own['loss']:.4f}" if "loss" in own else ""
            rows.append([title, record["threads"], library, *figures, loss])
        if len(results) == 2:
            speed = results["xgboost"]["seconds"] / results["bosky"]["seconds"]
            targets += all_at_least("Speed of the whole process", {title: speed}, GOAL)
    header = ["Case", "Threads", "Library", "Median seconds", "Peak MB", "Training log loss"]
    return "\n\n".join(
        ["## Command line", table(header, rows), "### Targets", target_table(targets)]
    )
