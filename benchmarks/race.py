"""Run every library once, each in a process of its own, then some of them again, in turn."""

from collections.abc import Callable, Iterable
from functools import partial

from benchmarks.isolation import RunFailed, run_in_child

WARM_UP_ROUNDS = 2


def race(
    libraries: Iterable[str],
    prepare_parent: Callable[[str], object],
    run_once: Callable[[str, bool], dict],
    plan_repeats: Callable[[dict[str, float]], tuple[list[str], int]],
    repeats: int | None,
) -> dict:
    """The figures of each library's first run, with the "seconds" of all its runs; and failures.

    `run_once` takes a library and whether this is its first run. `plan_repeats` takes the first
    times, and says who runs again and how many runs in all, unless `repeats` does.
    """
    results: dict[str, dict] = {}
    failures: dict[str, str] = {}

    def run(library: str) -> None:
        try:
            figures = run_in_child(partial(run_once, library, library not in results))
        except RunFailed as failure:
            failures[library] = str(failure)
            return
        results.setdefault(library, figures | {"seconds": []})["seconds"].append(figures["seconds"])

    for library in libraries:
        prepare_parent(library)
        run(library)
    if results:
        first_times = {library: result["seconds"][0] for library, result in results.items()}
        finalists, n_runs = plan_repeats(first_times)
        for library in finalists * ((repeats or n_runs) - 1):
            run(library)
    return {"results": results, "failures": failures}
