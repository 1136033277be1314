"""Training on Parquet files over ten times the memory limit, beside XGBoost's external memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.boosting.libraries import Settings
from benchmarks.datasets import GeneratedTable
from benchmarks.isolation import run_in_child
from benchmarks.markdown import target_table
from benchmarks.options import Options
from benchmarks.out_of_core.libraries import TRAINERS, measure_run
from benchmarks.race import race
from benchmarks.records import (
    all_at_least,
    all_at_most,
    by_case,
    compare,
    failure_targets,
    list_failures,
)

N_FILES, N_RUNS, N_ROUNDS, TIMES_THE_LIMIT = 8, 2, 30, 10


def list_cases(options: Options) -> dict[str, GeneratedTable]:
    return {"2M": GeneratedTable(2_000_000, 28, frame=True)} if "bosky" in options.libraries else {}


def measure(name: str, case: GeneratedTable, options: Options) -> Iterator[dict]:
    libraries = [one for one in TRAINERS if one.partition("-")[0] in options.libraries]
    limit = 4 * case.n_rows * case.n_columns // TIMES_THE_LIMIT
    with TemporaryDirectory() as folder:
        files = run_in_child(partial(write_files, case, Path(folder)))
        for threads in options.threads:
            settings = Settings(case.n_classes, 6, None, threads, N_ROUNDS)
            run = partial(measure_run, files=files, settings=settings, limit=limit)
            record = race(libraries, str, run, lambda times: ([*times], N_RUNS), options.repeats)
            shape = {"rows": case.n_rows, "columns": case.n_columns, "threads": threads}
            yield {"case": name, "limit": limit, **shape, **record}


def write_files(case: GeneratedTable, folder: Path) -> list[Path]:
    """The first is a small one, to warm up on."""
    sizes = [70_000] + [case.n_rows // N_FILES] * N_FILES
    for number, n_rows in enumerate(sizes):
        X, y = case.draw(n_rows, seed=number)
        X.assign(y=y).to_parquet(folder / f"{number}.parquet", use_dictionary=False)
    return [folder / f"{number}.parquet" for number in range(len(sizes))]


def report(records: list[dict]) -> str:
    def ratio(read, over: str, under: str):
        def figure(record: dict) -> float | None:
            results = record["results"]
            is_known = over in results and under in results
            return read(results[over]) / read(results[under]) if is_known else None

        return figure

    def whole(result: dict) -> float:
        return median(total for total, _ in result["seconds"])

    def per_tree(result: dict) -> float:
        return median(each for _, each in result["seconds"])

    def show(result: dict) -> str:
        megabytes = result["bytes"] / 1e6
        return f"{whole(result):.1f} s, {per_tree(result) * 1e3:.0f} ms, {megabytes:.0f} MB"

    def share_of_limit(record: dict) -> float | None:
        ours = record["results"].get("bosky")
        return ours and ours["bytes"] / record["limit"]

    lead, cost = ratio(whole, "xgboost", "bosky"), ratio(per_tree, "bosky", "bosky-in-memory")
    targets = [
        *failure_targets(records),
        *all_at_least("Speed over XGBoost's external memory", by_case(records, lead), 2),
        *all_at_most("Time for a tree, over ours in memory", by_case(records, cost), 1.5),
        *all_at_most("Own memory, over the limit", by_case(records, share_of_limit), 1),
    ]
    return "\n\n".join(
        [
            "## Out of core",
            f"{N_ROUNDS} trees of depth 6, from files of {TIMES_THE_LIMIT} times the limit. "
            "Cells hold the whole time, that of a tree, and the most memory beyond the page cache "
            "and what a small fit leaves. The files and the scratch space fit in the page cache.",
            compare(records, TRAINERS, show, {"Lead": (lead, "{:.2f}x")}),
            list_failures(records),
            "### Targets",
            target_table(targets),
        ]
    )
