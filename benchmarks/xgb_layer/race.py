"""Run each script under both imports and natively, in turn, and compare the medians."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from statistics import median
from time import perf_counter
from typing import NamedTuple

from benchmarks.datasets import GeneratedTable
from benchmarks.isolation import run_in_child
from benchmarks.markdown import table, target_table
from benchmarks.options import Options
from benchmarks.records import all_at_least, all_at_most, by_case
from benchmarks.xgb_layer import scripts

LAYER, PEER, NATIVE = "bosky.xgb", "xgboost", "bosky"
N_RUNS, WARM_UP_ROUNDS, GOAL, MOST_OVERHEAD = 3, 2, 2, 1.25
SMALL, LARGE = GeneratedTable(10_000, 28), GeneratedTable(300_000, 28)
SPARSE = GeneratedTable(20_000, 500, values="sparse")


class Case(NamedTuple):
    script: Callable[..., scripts.Call]
    table: GeneratedTable
    has_categories: bool = False
    rounds: int = 100


CASES = {
    "fit, 10k": Case(scripts.fit, SMALL),
    "fit, 300k": Case(scripts.fit, LARGE),
    "fit, sparse": Case(scripts.fit, SPARSE, rounds=50),
    "fit, categories": Case(scripts.fit, SMALL, has_categories=True),
    "fit, custom objective": Case(scripts.fit_custom, SMALL),
    "train with evals": Case(scripts.train_and_score, SMALL),
    "update by rounds": Case(scripts.update, SMALL),
    "cv": Case(scripts.cv, SMALL, rounds=50),
    "predict_proba": Case(scripts.predict_proba, SMALL),
    "predict_proba, sparse": Case(scripts.predict_proba, SPARSE, rounds=50),
    "predict_proba, categories": Case(scripts.predict_proba, SMALL, has_categories=True),
    "predict from a DMatrix": Case(scripts.predict_matrix, SMALL),
    "inplace_predict, one row": Case(scripts.predict_rows, SMALL),
    "pred_contribs": Case(scripts.explain, SMALL),
}


def list_cases(options: Options) -> dict[str, Case]:
    return CASES if {NATIVE, PEER} <= set(options.libraries) else {}


def measure(name: str, case: Case, options: Options) -> Iterator[dict]:
    for threads in options.threads:
        seconds = run_in_child(partial(time_scripts, case, threads, options.repeats or N_RUNS))
        yield {"case": name, "threads": threads, "seconds": seconds}


def time_scripts(case: Case, threads: int, n_runs: int) -> dict[str, list[float]]:
    data = case.table.load()
    data = scripts.with_categories(data) if case.has_categories else data
    calls = {}
    for name in LAYER, PEER, NATIVE:
        case.script(import_module(name), data, threads, WARM_UP_ROUNDS)()
        calls[name] = case.script(import_module(name), data, threads, case.rounds)
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for name in list(calls) * n_runs:
        start = perf_counter()
        calls[name]()
        seconds[name].append(perf_counter() - start)
    return seconds


def ratio(over: str, under: str, record: dict) -> float:
    return median(record["seconds"][over]) / median(record["seconds"][under])


def report(records: list[dict]) -> str:
    speed_up, overhead = partial(ratio, PEER, LAYER), partial(ratio, LAYER, NATIVE)
    rows = [
        [
            record["case"],
            record["threads"],
            *(f"{median(times):.4f}" for times in record["seconds"].values()),
            *(f"{figure(record):.2f}x" for figure in (speed_up, overhead)),
        ]
        for record in records
    ]
    targets = [
        *all_at_least("Speed-up by changing the import", by_case(records, speed_up), GOAL),
        *all_at_most("Time over that of the estimators", by_case(records, overhead), MOST_OVERHEAD),
    ]
    header = ["Script", "Threads", LAYER, PEER, NATIVE, "Speed-up", "Over native"]
    parts = ["## XGBoost's interface", "### Seconds", table(header, rows), "### Targets"]
    return "\n\n".join([*parts, target_table(targets)])
