"""Fit every library once, then bosky and its closest rival again, in turn."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.boosting.libraries import Settings
from benchmarks.datasets import WARM_UP_ROWS
from benchmarks.isolation import measure_call
from benchmarks.objectives.cases import Generated, Real, Rows
from benchmarks.objectives.libraries import BOOSTERS, can_fit
from benchmarks.options import MODULES, Options
from benchmarks.race import WARM_UP_ROUNDS, race

CHEAP_SECONDS = 0.3


def measure(name: str, case: Generated | Real, options: Options) -> Iterator[dict]:
    """One record for each thread count."""
    task, (training, test) = case.task, case.load()
    n_rows, n_columns = training.X.shape
    validation = test.take(np.arange(n_rows // 4)) if task.validates else None
    few_rows = training.take(np.arange(WARM_UP_ROWS))
    libraries = [
        one for one in BOOSTERS if one in options.libraries and can_fit(one, task, training)
    ]
    losses: dict[str, float] = {}

    def prepare_parent(library: str) -> None:
        import_module(MODULES[library])
        if library == "bosky":  # It alone is safe to fork after a fit, which loads its kernels.
            rehearse(library, training)

    def rehearse(library: str, rows: Rows) -> None:
        booster = BOOSTERS[library](task, settings._replace(rounds=WARM_UP_ROUNDS))
        booster.fit(rows, validation and few_rows)

    def fit_once(library: str, is_first: bool) -> dict:
        booster = BOOSTERS[library](task, settings)
        with threadpool_limits(settings.threads, user_api="openmp"):
            rehearse(library, few_rows)
            seconds, _ = measure_call(lambda: booster.fit(training, validation))
            if not is_first or library in losses:
                return {"seconds": seconds, "loss": losses.get(library)}
            loss = task.loss(test, booster.margins(test).astype(float))
            return {"seconds": seconds, "loss": float(loss)}

    for threads in sorted(set(options.threads), reverse=True):
        settings = Settings(0, 6, None, threads, case.rounds)
        outcome = race(libraries, prepare_parent, fit_once, plan_repeats, options.repeats)
        losses |= {library: result["loss"] for library, result in outcome["results"].items()}
        shape = {"rows": n_rows, "columns": n_columns, "is_real": isinstance(case, Real)}
        yield {"case": name, **shape, "threads": threads, "rounds": case.rounds, **outcome}


def plan_repeats(seconds: dict[str, float]) -> tuple[list[str], int]:
    fastest = min(seconds.keys() - {"bosky"} or seconds, key=seconds.get)
    finalists = [library for library in seconds if library in ("bosky", fastest)]
    return finalists, 3 if seconds[fastest] < CHEAP_SECONDS else 1
