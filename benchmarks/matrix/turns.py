"""The libraries take turns at one job, in one process."""

import time
from collections.abc import Callable
from statistics import median

Call = Callable[[], object]

LEAST_SECONDS = 0.004  # A run repeats a quicker call for this long, and takes the median.
REST_SECONDS = 0.004  # For the last library's threads to stop spinning.
CLOSE = 1.3  # A peer within this factor of the fastest runs again.
# Runs in all, if one turn of the finalists takes under so many seconds.
RUNS_BY_COST = {0.03: 5, 0.5: 3, float("inf"): 1}


def take_turns(calls: dict[str, Call], repeats: int | None) -> dict[str, dict]:
    """The "seconds" of each library's runs."""
    seconds = {library: [time_run(call)] for library, call in calls.items()}
    fastest = min((times[0] for name, times in seconds.items() if name != "bosky"), default=0)
    finalists = [name for name in calls if name == "bosky" or seconds[name][0] <= CLOSE * fastest]
    cost = sum(seconds[library][0] for library in finalists)
    n_runs = repeats or next(runs for most, runs in RUNS_BY_COST.items() if cost < most)
    for library in finalists * (n_runs - 1):
        seconds[library].append(time_run(calls[library]))
    return {library: {"seconds": times} for library, times in seconds.items()}


def time_run(call: Call) -> float:
    time.sleep(REST_SECONDS)
    times, total = [], 0.0
    while total < LEAST_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return median(times)
