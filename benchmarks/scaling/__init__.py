"""How far a histogram fit is above its floor, and how it would scale to many cores."""

from collections.abc import Iterator
from functools import partial
from statistics import median
from time import perf_counter

from benchmarks.boosting.libraries import Settings, make_bosky
from benchmarks.datasets import Dataset, GeneratedTable, RealTable, list_real_tables
from benchmarks.isolation import run_in_child
from benchmarks.markdown import table
from benchmarks.options import Options
from benchmarks.scaling.floor import count_summed_rows, time_one_update
from benchmarks.scaling.replay import Replay

DEPTH, CORES = 6, (2, 16, 64)
CAVEAT = (
    '"At most" is projected from one run in which each task was timed alone. It leaves out '
    "starting threads, handing over jobs, memory bandwidth and traffic between caches. The serial "
    "share is Python and the jobs of a single task."
)
REAL = ("nyc_flights", "fremtpl2_freq")
# Under squared error, a node's cover is its number of rows.
GENERATED = {
    "100k-x28": GeneratedTable(100_000, 28, n_classes=0),
    "100k-x200": GeneratedTable(100_000, 200, n_classes=0),
    "1M-x28": GeneratedTable(1_000_000, 28, n_classes=0),
    "3M-x8": GeneratedTable(3_000_000, 8, n_classes=0),
}


def list_cases(options: Options) -> dict[str, GeneratedTable | RealTable]:
    real = list_real_tables(options.data) if options.data else {}
    return GENERATED | {name: one for name, one in real.items() if name in REAL}


def measure(name: str, case: GeneratedTable | RealTable, options: Options) -> Iterator[dict]:
    yield {"case": name} | run_in_child(partial(_measure, case, options.repeats or 3))


def _measure(case: GeneratedTable | RealTable, n_runs: int) -> dict:
    data, seconds = case.load(), {1: [], 2: []}
    fitted = _fit(data, 2)
    for n_threads in [1, 2] * n_runs:
        start = perf_counter()
        _fit(data, n_threads)
        seconds[n_threads].append(perf_counter() - start)
    replays = [Replay(partial(_fit, data, n_cores)) for n_cores in CORES]
    record = {
        "seconds": [median(times) for times in seconds.values()],
        "serial": replays[-1].serial,
        "projected": [dict(replay.seconds.most_common()) for replay in replays],
    }
    if isinstance(case, GeneratedTable):  # Columns of few values share updates, so have no floor.
        n_updates = case.n_columns * count_summed_rows(fitted.model_.forest, DEPTH)
        record |= {"updates": n_updates, "update_seconds": time_one_update()}
    return record


def _fit(data: Dataset, n_threads: int) -> object:
    settings = Settings(data.n_classes, DEPTH, None, n_threads)
    return make_bosky(settings).fit(data.X_train, data.y_train)


def report(records: list[dict]) -> str:
    floors, scalings = [], []
    for record in records:
        (alone, paired), name = record["seconds"], record["case"]
        if "updates" in record:
            floor = record["updates"] * record["update_seconds"]
            counts = f"{record['updates'] / 1e6:,.0f}", f"{record['update_seconds'] * 1e9:.2f}"
            floors.append([name, *counts, f"{floor:.2f}", f"{alone:.2f}", f"{alone / floor:.2f}x"])
        totals = [sum(seconds.values()) for seconds in record["projected"]]
        longest = list(record["projected"][-1].items())[:3]
        scalings.append(
            [
                name,
                f"{record['serial'] / alone:.1%}",
                *(f"{alone / seconds:.1f}x" for seconds in (paired, *totals)),
                ", ".join(f"{step} {seconds / totals[-1]:.0%}" for step, seconds in longest),
            ]
        )
    header = ["Case", "Updates, millions", "ns each", "Floor, s", "Fit, s", "Over the floor"]
    projections = [f"{n_cores}, at most" for n_cores in CORES]
    others = ["Case", "Serial share", "2 cores", *projections, f"Longest steps on {CORES[-1]}"]
    tables = table(header, floors), table(others, scalings)
    return "\n\n".join(["## Floor and scaling", *tables, CAVEAT])
