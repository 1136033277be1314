"""Training on a Dask cluster of this machine's cores, beside `xgboost.dask` and `lightgbm.dask`."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from statistics import median

from benchmarks.cluster.race import N_ROUNDS, TRAINERS, race
from benchmarks.datasets import GeneratedTable
from benchmarks.isolation import run_in_child
from benchmarks.markdown import table, target_table
from benchmarks.options import Options
from benchmarks.records import all_at_least, by_case, compare, failure_targets, list_failures

CASES = {"50k": GeneratedTable(50_000, 28), "1M": GeneratedTable(1_000_000, 28)}
RUNS = {"50k": 3, "1M": 2}


def list_cases(options: Options) -> dict[str, GeneratedTable]:
    return CASES if "bosky" in options.libraries and find_spec("distributed") else {}


def measure(name: str, case: GeneratedTable, options: Options) -> Iterator[dict]:
    libraries = [one for one in TRAINERS if one in options.libraries]
    n_workers = max(2, *options.threads)
    record = run_in_child(partial(race, case, libraries, n_workers, options.repeats or RUNS[name]))
    yield {
        "case": name,
        "rows": case.n_rows,
        "columns": case.n_columns,
        "threads": n_workers,
        **record,
    }


def lead(record: dict) -> float | None:
    times = {library: median(result["seconds"]) for library, result in record["results"].items()}
    ours = times.pop("bosky", None)
    return min(times.values()) / ours if ours and times else None


def report(records: list[dict]) -> str:
    def show(result: dict) -> str:
        return f"{median(result['seconds']):.2f} s, {result['loss']:.4f}"

    traffic = [
        [record["case"], f"{ours['bytes_sent']:,.0f}", f"{ours['round_trips']:.1f}"]
        for record in records
        if (ours := record["results"].get("bosky"))
    ]
    targets = [
        *failure_targets(records),
        *all_at_least("Speed over the fastest peer", by_case(records, lead), 2),
    ]
    return "\n\n".join(
        [
            "## Dask",
            f"{N_ROUNDS} trees of depth 6, from arrays already on the cluster. Each thread "
            "is a worker process. Cells hold the time, and the log loss on other rows.",
            compare(records, TRAINERS, show, {"Lead": (lead, "{:.2f}x")}),
            list_failures(records),
            table(
                ["Case", "Bytes for a tree, from all workers", "Round trips for a tree"], traffic
            ),
            "### Targets",
            target_table(targets),
        ]
    )
