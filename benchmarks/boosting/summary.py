"""The measurements as tables, and how they stand against the targets."""

from collections.abc import Iterator
from statistics import median

from benchmarks.boosting.cases import TEN_TIMES_THE_ROWS
from benchmarks.boosting.libraries import MAKERS
from benchmarks.markdown import Target, target_table
from benchmarks.records import (
    all_at_least,
    all_at_most,
    by_case,
    compare,
    failure_targets,
    list_failures,
    mean_at_least,
    ratio,
)

LARGE_ROWS = 100_000
MEMORY_ROWS = 1_000_000


def report(records: list[dict]) -> str:
    records = sorted(
        records, key=lambda record: (record["rows"], record["case"], record["threads"])
    )
    targets = [
        *failure_targets(records),
        *speed_targets(records),
        *xgboost_targets(records),
        *scaling_targets(records),
    ]
    parts = [
        "## Boosting",
        "### Seconds to fit 100 rounds",
        "Medians, with the number of runs in brackets. The speed-up is over the fastest peer.",
        compare(records, MAKERS, show_seconds, {"Speed-up": (speed_up, "{:.2f}x")}),
        list_failures(records),
        "### Test loss",
        "Log loss for classification, root mean squared error for regression.",
        compare(records, MAKERS, show_loss, {"Against xgboost": (excess_loss, "{:+.2%}")}),
        "### Peak memory above the input, in MiB",
        compare(records, MAKERS, show_memory, {"Against xgboost": (memory_ratio, "{:.2f}x")}),
        "### Targets",
        target_table(targets),
    ]
    return "\n\n".join(filter(None, parts))


def show_seconds(result: dict) -> str:
    return f"{median(result['seconds']):.3f} ({len(result['seconds'])})"


def show_loss(result: dict) -> str:
    return f"{result['loss']:.5g}"


def show_memory(result: dict) -> str:
    return f"{result['peak_bytes'] / 2**20:.1f}"


def speed_up(record: dict) -> float | None:
    seconds = {name: median(result["seconds"]) for name, result in record["results"].items()}
    own = seconds.pop("bosky", None)
    return min(seconds.values()) / own if own and seconds else None


def excess_loss(record: dict) -> float | None:
    share = ratio(record, "loss", "bosky", "xgboost")
    return None if share is None else share - 1


def memory_ratio(record: dict) -> float | None:
    return ratio(record, "peak_bytes", "bosky", "xgboost")


def speed_targets(records: list[dict]) -> Iterator[Target]:
    large = [record for record in records if record["rows"] >= LARGE_ROWS]
    small = [record for record in records if record["rows"] < LARGE_ROWS]
    for size, group, mean_goal, worst_goal in [("from", large, 3, 2), ("under", small, 2, 1)]:
        counts = sorted({record["threads"] for record in group})
        subsets = {f"threads={n}": [each for each in group if each["threads"] == n] for n in counts}
        if len(counts) > 1:
            subsets["overall"] = group
        for threads, subset in subsets.items():
            claim, ratios = f"Speed-up {size} 100k rows, {threads}", by_case(subset, speed_up)
            yield from mean_at_least(claim, ratios, mean_goal)
            yield from all_at_least(claim, ratios, worst_goal)


def xgboost_targets(records: list[dict]) -> Iterator[Target]:
    huge = [record for record in records if record["rows"] >= MEMORY_ROWS]
    losses = by_case(records, excess_loss)
    yield from all_at_most("Test loss against xgboost", losses, 0.005, "{:+.2%}")
    yield from all_at_most("Memory against xgboost from 1M rows", by_case(huge, memory_ratio), 1)


def scaling_targets(records: list[dict]) -> Iterator[Target]:
    seconds = {
        (record["case"], record["threads"]): median(record["results"]["bosky"]["seconds"])
        for record in records
        if "bosky" in record["results"]
    }
    for short, long in TEN_TIMES_THE_ROWS:
        for case, threads in seconds:
            if case == long and (short, threads) in seconds:
                growth = seconds[long, threads] / seconds[short, threads]
                claim = f"Time from {short} to {long}, threads={threads}"
                yield Target(claim, "<= 11x", f"{growth:.1f}x", growth <= 11)
