"""Fit every library once, then bosky and its closest rivals again, in turn."""

from collections.abc import Iterator

from threadpoolctl import threadpool_limits

from benchmarks.boosting.cases import Case
from benchmarks.boosting.libraries import MAKERS, Settings
from benchmarks.datasets import Dataset
from benchmarks.isolation import measure_call
from benchmarks.options import Options
from benchmarks.race import WARM_UP_ROUNDS, race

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
        results = race_boosters(libraries, data, settings, options.repeats, losses)
        yield {"case": name, "rows": n_rows, "columns": n_columns, "threads": threads, **results}


def race_boosters(
    libraries: list[str],
    data: Dataset,
    settings: Settings,
    repeats: int | None,
    losses: dict[str, float],
) -> dict:
    """Measure the libraries, and score those that are not yet in `losses`."""
    outcome = race(
        libraries,
        lambda library: prepare_parent(library, data, settings),
        lambda library, first: fit_once(library, data, settings, first and library not in losses),
        plan_repeats,
        repeats,
    )
    for library, result in outcome["results"].items():
        result["loss"] = losses.setdefault(library, result["loss"])
    return outcome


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


def fit_once(library: str, data: Dataset, settings: Settings, score: bool) -> dict:
    """Seconds and peak bytes of a whole fit, input conversion included, and the test loss."""
    make = MAKERS[library]
    with threadpool_limits(settings.threads, user_api="openmp"):
        make(settings._replace(rounds=WARM_UP_ROUNDS)).fit(*data.warm_up_rows())

        estimator = make(settings)
        seconds, peak_bytes = measure_call(lambda: estimator.fit(data.X_train, data.y_train))
        loss = data.loss(estimator) if score else None
    return {"seconds": seconds, "peak_bytes": peak_bytes, "loss": loss}
