"""The measurements as tables, and how they stand against the targets."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean, median

from benchmarks.boosting.cases import TEN_TIMES_THE_ROWS
from benchmarks.boosting.libraries import MAKERS
from benchmarks.markdown import Target, table, target_table

LARGE_ROWS = 100_000
MEMORY_ROWS = 1_000_000


def report(records: list[dict]) -> str:
    records = sorted(
        records, key=lambda record: (record["rows"], record["case"], record["threads"])
    )
    failures = {
        f"- {library} failed on {record['case']}: {reason}": None
        for record in records
        for library, reason in record["failures"].items()
    }
    targets = [*speed_targets(records), *xgboost_targets(records), *scaling_targets(records)]
    parts = [
        "## Boosting",
        "### Seconds to fit 100 rounds",
        "Medians, with the number of runs in brackets. The speed-up is over the fastest peer.",
        compare(records, show_seconds, "Speed-up", speed_up, "{:.2f}x"),
        "\n".join(failures),
        "### Test loss",
        "Log loss for classification, root mean squared error for regression.",
        compare(records, show_loss, "Against xgboost", excess_loss, "{:+.2%}"),
        "### Peak memory above the input, in MiB",
        compare(records, show_memory, "Against xgboost", memory_ratio, "{:.2f}x"),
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


def compare(
    records: list[dict],
    show: Callable[[dict], str],
    title: str,
    figure: Callable[[dict], float | None],
    style: str,
) -> str:
    """A row for each record, a column for each library, and last a figure that compares them."""
    tried = {name for record in records for name in record["results"] | record["failures"]}
    libraries = [name for name in MAKERS if name in tried]
    rows = []
    for record in records:
        results, value = record["results"], figure(record)
        row = [record["case"], f"{record['rows']:,} x {record['columns']:,}", record["threads"]]
        row += [show(results[name]) if name in results else "failed" for name in libraries]
        rows.append([*row, "" if value is None else style.format(value)])
    return table(["Case", "Training table", "Threads", *libraries, title], rows)


def speed_up(record: dict) -> float | None:
    seconds = {name: median(result["seconds"]) for name, result in record["results"].items()}
    own = seconds.pop("bosky", None)
    return min(seconds.values()) / own if own and seconds else None


def ratio_to_xgboost(record: dict, field: str) -> float | None:
    own, peer = record["results"].get("bosky"), record["results"].get("xgboost")
    return own[field] / peer[field] if own and peer and peer[field] else None


def excess_loss(record: dict) -> float | None:
    ratio = ratio_to_xgboost(record, "loss")
    return None if ratio is None else ratio - 1


def memory_ratio(record: dict) -> float | None:
    return ratio_to_xgboost(record, "peak_bytes")


def by_case(records: list[dict], figure: Callable[[dict], float | None]) -> dict[str, float]:
    figures = {f"{each['case']}, threads={each['threads']}": figure(each) for each in records}
    return {label: value for label, value in figures.items() if value is not None}


def speed_targets(records: list[dict]) -> Iterator[Target]:
    if failed := {record["case"] for record in records if "bosky" in record["failures"]}:
        yield Target("Cases that bosky fails", "none", ", ".join(sorted(failed)), False)
    large = [record for record in records if record["rows"] >= LARGE_ROWS]
    small = [record for record in records if record["rows"] < LARGE_ROWS]
    for size, group, mean_goal, worst_goal in [("from", large, 3, 2), ("under", small, 2, 1)]:
        counts = sorted({record["threads"] for record in group})
        subsets = {f"threads={n}": [each for each in group if each["threads"] == n] for n in counts}
        if len(counts) > 1:
            subsets["overall"] = group
        for threads, subset in subsets.items():
            if not (ratios := by_case(subset, speed_up)):
                continue
            claim = f"Speed-up {size} 100k rows, {threads}"
            mean, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.get)
            measured = f"{mean:.2f}x (of {len(ratios)})"
            yield Target(
                f"{claim}: geometric mean", f">= {mean_goal}x", measured, mean >= mean_goal
            )
            measured = f"{ratios[worst]:.2f}x ({worst})"
            yield Target(
                f"{claim}: worst", f">= {worst_goal}x", measured, ratios[worst] >= worst_goal
            )


def xgboost_targets(records: list[dict]) -> Iterator[Target]:
    huge = [record for record in records if record["rows"] >= MEMORY_ROWS]
    for claim, figures, goal, style in [
        ("Test loss against xgboost", by_case(records, excess_loss), 0.005, "{:+.2%}"),
        ("Memory against xgboost from 1M rows", by_case(huge, memory_ratio), 1, "{:.2f}x"),
    ]:
        if figures:
            worst = max(figures, key=figures.get)
            measured = f"{style.format(figures[worst])} ({worst})"
            met = all(figure <= goal for figure in figures.values())
            yield Target(f"{claim}: worst", f"<= {style.format(goal)}", measured, met)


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
