"""Whole scripts, from starting Python to its exit: the first ever, and any after that."""

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.markdown import Target, table, target_table
from benchmarks.options import Options

CLASSIFIERS = {
    "bosky": "BoskyClassifier",
    "chimeraboost": "ChimeraBoostClassifier",
    "xgboost": "XGBClassifier",
}
SCRIPT = """
import numpy as np
from {library} import {classifier} as Classifier

random = np.random.default_rng(0)
X = random.normal(size=(1000, 8))
y = (X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=1000) > 0).astype(int)
{work}
"""


@dataclass(frozen=True)
class Case:
    claim: str
    work: str
    peer: str
    goal: float  # The most that bosky may take, as a multiple of the peer's time.
    cold: bool
    runs: int


CASES = {
    "first-fit": Case(
        "Import and fit 1,000 rows at the defaults, with nothing compiled",
        "Classifier().fit(X, y)",
        peer="chimeraboost",
        goal=1,
        cold=True,
        runs=1,
    ),
    "warm-script": Case(
        "Import, fit 1,000 rows for 100 rounds and predict",
        "Classifier(n_estimators=100, learning_rate=0.1, max_depth=6).fit(X, y).predict(X)",
        peer="xgboost",
        goal=1.5,
        cold=False,
        runs=5,
    ),
}


def list_cases(options: Options) -> dict[str, Case]:
    return CASES


def measure(name: str, case: Case, options: Options) -> Iterator[dict]:
    libraries = [library for library in ["bosky", case.peer] if library in options.libraries]
    if not case.cold:
        for library in libraries:  # Fills the caches.
            time_script(library, case)
    seconds: dict[str, list[float]] = {library: [] for library in libraries}
    for library in libraries * (options.repeats or case.runs):
        seconds[library].append(time_script(library, case))
    yield {"case": name, "seconds": seconds}


def time_script(library: str, case: Case) -> float:
    script = SCRIPT.format(library=library, classifier=CLASSIFIERS[library], work=case.work)
    with TemporaryDirectory() as empty:
        environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if case.cold else {})
        start = perf_counter()
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
        return perf_counter() - start


def report(records: list[dict]) -> str:
    rows, targets = [], []
    for record in records:
        case, seconds = CASES[record["case"]], record["seconds"]
        for library, times in seconds.items():
            rows.append([record["case"], library, f"{median(times):.2f}", len(times)])
        if {"bosky", case.peer} <= set(seconds):
            ratio = median(seconds["bosky"]) / median(seconds[case.peer])
            goal = f"<= {case.goal}x {case.peer}"
            targets.append(Target(case.claim, goal, f"{ratio:.2f}x", ratio <= case.goal))
    times_table = table(["Case", "Library", "Median seconds", "Runs"], rows)
    return "\n\n".join(["## Start-up", times_table, "### Targets", target_table(targets)])
