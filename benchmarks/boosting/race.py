"""Fit every library once, then bosky and its closest rivals again, in turn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.boosting.cases import Case
from benchmarks.boosting.libraries import MAKERS, Settings
from benchmarks.datasets import Dataset
from benchmarks.isolation import RunFailed, measure_call, run_in_child
from benchmarks.options import Options

WARM_UP_ROWS = 256
WARM_UP_ROUNDS = 2
CHEAP_SECONDS = 6
# Runs in all, when the fastest peer takes under so many seconds.
RUNS_BY_COST = {1: 5, CHEAP_SECONDS: 3, 25: 2, float("inf"): 1}


def measure(name: str, case: Case, options: Options) -> Iterator[dict]:
    """One record for each thread count."""
    data = case.table.load()
    libraries = [library for library in MAKERS if library in options.libraries]
    n_rows, n_columns = data.X_train.shape
    losses: dict[str, float] = {}
    # Most threads first: predicting is slow in some peers, so each is scored only once.
    for threads in sorted(set(options.threads), reverse=True):
        settings = Settings(data.n_classes, case.depth, case.leaves, threads)
        losses.pop("bosky", None)
        results = race(libraries, data, settings, options.repeats, losses)
        yield {"case": name, "rows": n_rows, "columns": n_columns, "threads": threads, **results}


def race(
    libraries: list[str],
    data: Dataset,
    settings: Settings,
    repeats: int | None,
    losses: dict[str, float],
) -> dict:
    """Measure the libraries, and score those that are not yet in `losses`."""
    results: dict[str, dict] = {}
    failures: dict[str, str] = {}

    def run(library: str) -> None:
        work = partial(fit_once, library, data, settings, score=library not in losses)
        try:
            seconds, peak_bytes, loss = run_in_child(work)
        except RunFailed as failure:
            failures[library] = str(failure)
            return
        first = {"seconds": [], "peak_bytes": peak_bytes, "loss": losses.setdefault(library, loss)}
        results.setdefault(library, first)["seconds"].append(seconds)

    for library in libraries:
        prepare_parent(library, data, settings)
        run(library)
    if results:
        first_times = {library: result["seconds"][0] for library, result in results.items()}
        finalists, n_runs = plan_repeats(first_times)
        for library in finalists * ((repeats or n_runs) - 1):
            run(library)
    return {"results": results, "failures": failures}


def plan_repeats(seconds: dict[str, float]) -> tuple[list[str], int]:
    """Who is worth timing again, and how many runs in all the case can afford."""
    peers = [time for library, time in seconds.items() if library != "bosky"]
    fastest = min(peers or seconds.values())
    limit = 1.1 * fastest if fastest < CHEAP_SECONDS else fastest
    finalists = [name for name, time in seconds.items() if name == "bosky" or time <= limit]
    return finalists, next(runs for cost, runs in RUNS_BY_COST.items() if fastest < cost)


def prepare_parent(library: str, data: Dataset, settings: Settings) -> None:
    """Import the library once for all children, and load the kernels that bosky will need."""
    estimator = MAKERS[library](settings._replace(rounds=WARM_UP_ROUNDS))
    if library == "bosky":  # It alone is safe to fork after a fit.
        estimator.fit(data.X_train, data.y_train)


def fit_once(
    library: str, data: Dataset, settings: Settings, score: bool
) -> tuple[float, int, float | None]:
    """Seconds and peak bytes of a whole fit, input conversion included, and the test loss."""
    make = MAKERS[library]
    with threadpool_limits(settings.threads, user_api="openmp"):
        # A tiny fit pays for lazy imports and for starting threads. It needs every class.
        X = data.X_train[:WARM_UP_ROWS]
        y = np.arange(len(X)) % (data.n_classes or len(X))
        make(settings._replace(rounds=WARM_UP_ROUNDS)).fit(X, y)

        estimator = make(settings)
        seconds, peak_bytes = measure_call(lambda: estimator.fit(data.X_train, data.y_train))
        return seconds, peak_bytes, data.loss(estimator) if score else None
