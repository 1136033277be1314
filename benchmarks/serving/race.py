"""Times a case in one process of its own, with the libraries taking turns."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.datasets import RealTable
from benchmarks.isolation import run_in_child
from benchmarks.options import Options
from benchmarks.serving.cases import Case
from benchmarks.serving.coverage import measure_coverage
from benchmarks.serving.libraries import TRAINERS, Entrant, export_to_onnx, to_numbers

REPEATS = 3
ROWS_PER_SAMPLE = 2000  # Small batches are timed this many rows at a go, each batch of new rows.
MOST_BATCHES = 100
REST_SECONDS = 0.01  # For the last library's threads to stop spinning.


def measure(name: str, case: Case | RealTable, options: Options) -> Iterator[dict]:
    if "bosky" not in options.libraries:
        return
    work = (
        partial(_race, case, options) if isinstance(case, Case) else partial(measure_coverage, case)
    )
    for record in run_in_child(work):
        yield {"case": name} | record


def _race(case: Case, options: Options) -> list[dict]:
    X, y = case.draw(case.training_rows, seed=1)
    X_new, _ = case.draw(max(case.batch_sizes), seed=2)
    with TemporaryDirectory() as folder:
        trainers = {name: train for name, train in TRAINERS.items() if name in options.libraries}
        found = {name: train(case, X, y, Path(folder)) for name, train in trainers.items()}
        if "xgboost" in found and "onnxruntime" in options.libraries and case.container == "array":
            found["onnxruntime"] = export_to_onnx(found["xgboost"].model, Path(folder))
        entrants = {name: entrant for name, entrant in found.items() if entrant}
        kind = "sparse" if case.container == "sparse" else "dense"
        trials = [(kind, _cut(X_new, size)) for size in case.batch_sizes if size > 1]
        if kind == "sparse":
            trials.append(("csc", [X_new.tocsc()]))
        records, repeats = [], options.repeats or REPEATS
        if 1 in case.batch_sizes:
            seconds = _take_turns(_run_single_rows(case, entrants, X_new[:MOST_BATCHES]), repeats)
            kind = "dict" if case.container == "frame" else "row"
            records.append({"kind": kind, "rows": 1, "threads": 1, "seconds": seconds})
        for kind, own in trials:
            size = own[0].shape[0]
            for n_threads in options.threads if size >= 1000 else options.threads[:1]:
                seconds = _take_turns(_run_batches(entrants, own, n_threads), repeats)
                records.append(
                    {"kind": kind, "rows": size, "threads": n_threads, "seconds": seconds}
                )
    return records


def _cut(X: Any, size: int) -> list[Any]:
    most = MOST_BATCHES if isinstance(X, np.ndarray) else MOST_BATCHES // 10
    count = min(max(ROWS_PER_SAMPLE // size, 1), most)
    return [X[i * size : (i + 1) * size] for i in range(count)]


Runs = dict[str, tuple[Callable[[Any], Any], list[Any]]]  # A function, and the inputs to time.


def _run_batches(entrants: dict[str, Entrant], batches: list[Any], n_threads: int) -> Runs:
    runs: Runs = {}
    for name, entrant in entrants.items():
        runs[name] = entrant.on_threads(n_threads), batches
        if entrant.model and name != "onnxruntime":
            runs[f"bosky/{name}"] = partial(entrant.model.predict, n_jobs=n_threads), batches
    return runs


def _run_single_rows(case: Case, entrants: dict[str, Entrant], X: Any) -> Runs:
    """The peers get an array of one row even where bosky gets a dict with text in it."""
    rows = X.to_dict("records") if case.container == "frame" else list(X)
    runs: Runs = {}
    for name, entrant in entrants.items():
        if name == "lightgbm" or case.container == "array":
            runs[name] = entrant.on_threads(1), list(to_numbers(X)[:, None])
            if entrant.model and name != "onnxruntime":
                runs[f"bosky/{name}"] = entrant.model.predict_one, rows
    return runs


def _take_turns(runs: Runs, repeats: int) -> dict[str, float]:
    """The median seconds of one call. The calls that warm up also check that the trees agree."""
    results = {name: np.ravel(function(inputs[0])) for name, (function, inputs) in runs.items()}
    for name, result in results.items():
        own = results.get(f"bosky/{name.replace('onnxruntime', 'xgboost')}", result)
        np.testing.assert_allclose(own, result, atol=1e-4, err_msg=name)
    samples: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(repeats):
        for name, (function, inputs) in runs.items():
            time.sleep(REST_SECONDS)
            if len(inputs) > 1:  # A service that takes small batches has its caches warm.
                list(map(function, inputs[: 1 + len(inputs) // 2]))
            start = time.perf_counter()
            list(map(function, inputs))
            samples[name].append((time.perf_counter() - start) / len(inputs))
    return {name: median(seconds) for name, seconds in samples.items()}
