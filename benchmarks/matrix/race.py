"""Fit a case in every library, and then put the fitted models to each other job."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.isolation import RunFailed, run_in_child
from benchmarks.matrix.cases import BOOSTERS, COMMON_TASKS, FULL_GROWN, Case
from benchmarks.matrix.elsewhere import RACES
from benchmarks.matrix.jobs import Jobs, list_jobs
from benchmarks.matrix.learners import Learner, list_libraries
from benchmarks.matrix.turns import Call, take_turns
from benchmarks.objectives.cases import Rows
from benchmarks.options import MODULES, Options
from benchmarks.race import WARM_UP_ROUNDS
from benchmarks.serving.libraries import export_to_onnx

SINGLE_ROWS = 50
# Rows for a small fit beforehand. bosky has other kernels for more rows, and must load them.
PEERS_REHEARSAL, OUR_REHEARSAL = 200, 50_000


def measure(name: str, case: Case, options: Options) -> Iterator[dict]:
    training, test = case.load()
    libraries = [one for one in list_libraries(case, training) if one in options.libraries]
    for module in filter(find_spec, ["shap", *map(MODULES.get, libraries)]):
        import_module(module)  # Once, for all children.
    race = RACES.get(case.interface, race_in_memory)
    for threads in options.threads:
        about = {"case": name, **vars(case), "threads": threads, "trees": case.trees}

        def run(threads: int = threads) -> dict:
            os.dup2(2, 1)  # Some peers print, and the report must stay Markdown.
            os.environ["OMP_NUM_THREADS"] = str(threads)  # For learners that have no `n_jobs`.
            warnings.filterwarnings("ignore", "X has")  # The test rows have unseen levels.
            with TemporaryDirectory() as folder, threadpool_limits(threads):
                return race(case, training, test, threads, options, Path(folder))

        try:
            yield from (
                about | {"job": job, "results": one} for job, one in run_in_child(run).items()
            )
        except RunFailed as failure:
            yield about | {"failure": str(failure)}


def race_in_memory(
    case: Case, training: Rows, test: Rows, threads: int, options: Options, folder: Path
) -> dict[str, dict]:
    """For each job, each library's seconds; and for the fit, its test loss too."""
    libraries = [one for one in list_libraries(case, training) if one in options.libraries]
    for library in libraries:
        rehearse(Learner(library, case, min(case.trees, WARM_UP_ROUNDS), threads), training, folder)
    learners = {library: Learner(library, case, case.trees, threads) for library in libraries}
    fits = {library: partial(learner.fit, training) for library, learner in learners.items()}
    results = {"fit": take_turns(fits, options.repeats)}
    for library, learner in learners.items():
        results["fit"][library]["loss"] = learner.loss(test)
    jobs = {library: list_jobs(learner, folder) for library, learner in learners.items()}
    if "onnxruntime" in options.libraries and suits_onnx(case):
        jobs["onnxruntime"] = run_on_onnx(learners["bosky"], folder)
    calls = {library: bind(own, case, training) for library, own in jobs.items()}
    if "shap" in calls["bosky"]:  # It surveys the trees once, as `shap` did for its explainer.
        jobs["bosky"].shap(training.X[:1])
    for job in calls["bosky"]:
        able = {library: own[job] for library, own in calls.items() if job in own}
        results[job] = take_turns(able, options.repeats)
    return results


def rehearse(learner: Learner, rows: Rows, folder: Path) -> None:
    """Pay for lazy imports, and for loading kernels and starting threads."""
    n_rows = OUR_REHEARSAL if learner.library == "bosky" else PEERS_REHEARSAL
    rows = rows.take(np.arange(min(n_rows, len(rows.y))))
    learner.fit(rows)
    if learner.library == "bosky":
        for call in bind(list_jobs(learner, folder), learner.case, rows).values():
            call()


def bind(jobs: Jobs, case: Case, rows: Rows) -> dict[str, Call]:
    """The jobs that this case times, with their inputs."""
    first = rows.X[:SINGLE_ROWS]
    singles = cycle(first.to_dict("records") if case.form == "frame" else list(first))
    explained = rows.X[: case.explained_rows]
    calls = {
        "predict": lambda: jobs.predict(rows.X),
        "one_row": lambda: jobs.one_row(next(singles)),
        "shap": lambda: jobs.shap(explained),
        "cv": lambda: jobs.cv(rows),
        "save": jobs.save,
        "load": lambda: jobs.load(next(singles)),
    }
    return {job: calls[job] for job in choose_jobs(case) if getattr(jobs, job)}


def choose_jobs(case: Case) -> list[str]:
    if case.learner == "hist" and case.objective not in COMMON_TASKS:
        return ["predict", "one_row"]
    is_affordable = case.size != "2M" or (case.learner, case.interface) == ("hist", "array")
    return [
        job for job in Jobs._fields if job != "cv" or (case.learner in BOOSTERS and is_affordable)
    ]


def suits_onnx(case: Case) -> bool:
    """It takes arrays alone, and a long time to open a large forest."""
    is_large = case.learner in FULL_GROWN and case.size == "2M"
    is_median = (case.learner, case.objective) == ("adaboost", "squared")
    return case.interface == "array" and not (is_large or is_median)


def run_on_onnx(ours: Learner, folder: Path) -> Jobs:
    """bosky's own trees, exported."""
    on_threads: Any = export_to_onnx(ours.inner.fitted.model_, folder).on_threads
    alone = on_threads(1)
    return Jobs(predict=on_threads(ours.threads), one_row=lambda row: alone(row[None]))
