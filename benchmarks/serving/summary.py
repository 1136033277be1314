"""The tables of times and of coverage, and the verdict on each target."""

from collections.abc import Iterable, Iterator

from benchmarks.markdown import Target, table, target_table
from benchmarks.records import all_at_least, all_at_most, mean_at_least
from benchmarks.serving.coverage import COVERAGE

LARGE_ROWS = 10_000
PEERS = {
    "xgboost": "XGBoost",
    "lightgbm": "LightGBM",
    "onnxruntime": "ONNX Runtime",
    "catboost": "CatBoost",
}
TITLES = {
    "dense": "Batches",
    "sparse": "CSR",
    "csc": "CSC",
    "row": "One row from an array",
    "dict": "One row from a dict with text, where LightGBM gets an array",
}


def report(records: list[dict]) -> str:
    return "\n\n".join(_write_sections(records))


def _write_sections(records: list[dict]) -> Iterator[str]:
    yield "## Serving"
    yield (
        "Microseconds a call for 100 trees, and in brackets how many times longer that is than "
        "bosky takes on the same trees. The column for bosky has XGBoost's trees, where it ran. "
        "CatBoost has symmetric trees of its own."
    )
    for kind, title in TITLES.items():
        if chosen := _of_kind(records, kind):
            yield f"### {title}"
            header = ["Case", "Rows", "Threads", "bosky", *PEERS.values()]
            yield table(header, map(_write_times, chosen))
    if chosen := _of_kind(records, "intervals"):
        yield f"### Intervals of {COVERAGE:.0%}, on test rows and on their thirds by width"
        header = ["Case", "Calibration", "Rows", "Covered", "By third", "Widest / narrowest"]
        yield table(header, map(_write_coverage, chosen))
    yield "### Targets"
    yield target_table(_judge(records))


def _of_kind(records: list[dict], *kinds: str) -> list[dict]:
    return [record for record in records if record["kind"] in kinds]


def _speed_up(record: dict, peer: str) -> float | None:
    seconds = record["seconds"]
    own = seconds.get(f"bosky/{peer}", seconds.get("bosky/xgboost"))
    return seconds[peer] / own if own and peer in seconds else None


def _write_times(record: dict) -> list[object]:
    seconds = record["seconds"]
    own = seconds.get("bosky/xgboost", seconds.get("bosky/lightgbm"))
    row = [
        record["case"],
        f"{record['rows']:,}",
        record["threads"],
        f"{own * 1e6:,.1f}" if own else "",
    ]
    for peer in PEERS:
        ratio = _speed_up(record, peer)
        row.append(f"{seconds[peer] * 1e6:,.0f} ({ratio:.1f}x)" if ratio else "")
    return row


def _write_coverage(record: dict) -> list[object]:
    thirds = " ".join(f"{share:.1%}" for share in record["coverages"])
    ratio = f"{record['widths'][-1] / record['widths'][0]:.1f}"
    return [
        record["case"],
        record["source"],
        f"{record['rows']:,}",
        f"{record['coverage']:.1%}",
        thirds,
        ratio,
    ]


def _speed_ups(records: Iterable[dict], *peers: str) -> dict[str, float]:
    return {
        f"{record['case']}, {record['rows']:,} rows, threads={record['threads']}, {peer}": ratio
        for record in records
        for peer in peers
        if (ratio := _speed_up(record, peer))
    }


def _judge(records: list[dict]) -> Iterator[Target]:
    dense = _of_kind(records, "dense")
    large = [record for record in dense if record["rows"] >= LARGE_ROWS]
    for peer, goal in ("xgboost", 4), ("lightgbm", 8):
        for judge in mean_at_least, all_at_least:
            yield from judge(f"Large batches against {PEERS[peer]}", _speed_ups(large, peer), goal)
    both = "xgboost", "lightgbm"
    yield from all_at_least("Batches from 10 rows up", _speed_ups(dense, *both), 2)
    yield from all_at_least(
        "Sparse batches", _speed_ups(_of_kind(records, "sparse", "csc"), *both), 2
    )
    for kind, what, goal in ("row", "an array", 10), ("dict", "a dict with text", 5):
        chosen = _of_kind(records, kind)
        yield from all_at_least(f"One row from {what}", _speed_ups(chosen, "lightgbm"), goal)
    misses = {
        f"{record['case']}, {record['source']}": abs(record["coverage"] - COVERAGE)
        for record in _of_kind(records, "intervals")
    }
    yield from all_at_most("Coverage's distance from nominal", misses, 0.05, "{:.1%}")
