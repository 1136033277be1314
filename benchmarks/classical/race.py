"""Fit one learner on one table in every library that has it."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

from benchmarks.classical.cases import FORESTS, TOO_LONG_FOR_YDF, Case
from benchmarks.classical.inputs import prepare_input
from benchmarks.classical.libraries import DENSE_ONLY, ENTRANTS, Settings, make_estimator
from benchmarks.datasets import Dataset, GeneratedTable, RealTable
from benchmarks.options import Options
from benchmarks.race import WARM_UP_ROUNDS, race

MOST_TEST_ROWS = 20_000
LEAST_TIMED_SECONDS = 0.02
CHEAP_SECONDS = 0.25  # A shorter fit is repeated in its process.
NOISY_SECONDS, NOISY_RUNS = 0.05, 3  # A shorter one gets several processes, too.


def measure(name: str, case: Case, options: Options) -> Iterator[dict]:
    """One record for each thread count. Only forests use more than one thread."""
    data = load(case.table)
    libraries = [
        library
        for library in ENTRANTS[case.learner]
        if library.removesuffix("-cv") in options.libraries
        and not (library in DENSE_ONLY and sparse.issparse(data.X_train))
        and not (library == "ydf" and name in TOO_LONG_FOR_YDF)
    ]
    n_rows, n_columns = data.X_train.shape
    for threads in sorted(set(options.threads)) if case.learner in FORESTS else [1]:
        settings = Settings(case.learner, data.n_classes, case.trees, threads)
        outcome = race_learners(libraries, data, settings, options.repeats)
        yield {"case": name, "rows": n_rows, "columns": n_columns, **settings._asdict(), **outcome}


@lru_cache(maxsize=1)  # A table's cases follow each other.
def load(table: GeneratedTable | RealTable) -> Dataset:
    data = table.load()
    return replace(data, X_test=data.X_test[:MOST_TEST_ROWS], y_test=data.y_test[:MOST_TEST_ROWS])


def race_learners(
    libraries: list[str], data: Dataset, settings: Settings, repeats: int | None
) -> dict:
    inputs = {}

    def prepare_parent(library: str) -> None:
        inputs[library] = prepare_input(library, make_estimator(library, settings), data)
        if library.startswith("bosky"):  # It alone is safe to fork after a fit.
            warm_up(library, data, settings)

    def plan_repeats(seconds: dict[str, float]) -> tuple[list[str], int]:
        return [name for name in seconds if repeats or seconds[name] < NOISY_SECONDS], NOISY_RUNS

    def run_once(library: str, is_first: bool) -> dict:
        # Nobody here uses BLAS, whose new threads would spin through a short fit.
        with threadpool_limits(settings.threads, "openmp"):
            return fit_once(library, inputs[library], settings, is_first)

    return race(libraries, prepare_parent, run_once, plan_repeats, repeats)


def warm_up(library: str, data: Dataset, settings: Settings) -> None:
    X, y = data.warm_up_rows()
    # Twice as many rows in one class, so that AdaBoost's first stump beats chance.
    y = np.where(np.arange(len(y)) < len(y) // 2, y, 0) if data.n_classes else y
    make_estimator(library, settings._replace(trees=WARM_UP_ROUNDS)).fit(X, y).predict(X)


def fit_once(library: str, data: Dataset, settings: Settings, score: bool) -> dict:
    """Seconds of a whole fit, and if asked to `score`, all that is measured on the model."""
    warm_up(library, data, settings)
    estimator = make_estimator(library, settings)
    figures = {"seconds": time_call(lambda: estimator.fit(data.X_train, data.y_train))}
    if library == "intelex" and not hasattr(estimator, "_onedal_estimator"):
        raise RuntimeError("it handed the fit on to scikit-learn")
    if score:
        figures["loss"] = squared_loss(estimator, data)
        if settings.learner == "adaboost":  # It may stop early.
            figures["rounds"] = max(1, int(np.count_nonzero(estimator.estimator_weights_)))
        if settings.learner in FORESTS and library in ("bosky", "scikit-learn"):
            figures["predict_seconds"] = time_call(lambda: estimator.predict(data.X_test))
            if settings.threads == 1:  # More would save the same trees.
                figures["saved_bytes"] = saved_bytes(library, estimator)
    return figures


def time_call(call: Callable[[], object]) -> float:
    """Seconds of one call, or the median of several if one is too short to time well.

    In a virtual machine, first touching a few megabytes can take longer than a short fit.
    """
    times: list[float] = []
    while sum(times) < LEAST_TIMED_SECONDS or (len(times) < 3 and times[0] < CHEAP_SECONDS):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return median(times)


def squared_loss(fitted: Any, data: Dataset) -> float:
    """Brier score or root mean squared error. Pure leaves would make the log loss infinite."""
    if not data.n_classes:
        return float(root_mean_squared_error(data.y_test, fitted.predict(data.X_test)))
    errors = fitted.predict_proba(data.X_test) - np.eye(data.n_classes)[data.y_test]
    return float(np.square(errors).sum(axis=1).mean())


def saved_bytes(library: str, fitted: Any) -> int:
    if library != "bosky":
        return len(pickle.dumps(fitted, pickle.HIGHEST_PROTOCOL))
    with TemporaryDirectory() as folder:
        fitted.save(path := Path(folder, "forest.bosky"))
        return path.stat().st_size
