"""The measurements as tables, and how they stand against the targets."""

from benchmarks.boosting.summary import excess_loss, show_loss, show_seconds, speed_up
from benchmarks.markdown import target_table
from benchmarks.objectives.libraries import BOOSTERS
from benchmarks.records import (
    all_at_least,
    all_at_most,
    by_case,
    compare,
    failure_targets,
    list_failures,
    mean_at_least,
)

LARGE_ROWS = 100_000


def report(records: list[dict]) -> str:
    targets = list(failure_targets(records))
    for size, is_large in ("under", False), ("from", True):
        group = [record for record in records if (record["rows"] >= LARGE_ROWS) == is_large]
        claim, ratios = f"Speed-up {size} 100k rows", by_case(group, speed_up)
        targets += [*mean_at_least(claim, ratios, 2), *all_at_least(claim, ratios, 2)]
    scored = list({record["case"]: record for record in records}.values())
    excesses = by_case([record for record in scored if record["is_real"]], excess_loss)
    targets += all_at_most("Test loss against xgboost, real tables", excesses, 0.005, "{:+.2%}")
    speed, excess = (
        {"Speed-up": (speed_up, "{:.2f}x")},
        {"Against xgboost": (excess_loss, "{:+.2%}")},
    )
    parts = [
        "## Objectives",
        "### Seconds to fit",
        "Depth 6. Medians, with the number of runs in brackets. The speed-up is over the fastest "
        "peer that has the objective. A validated fit scores a quarter as many rows each round.",
        compare(records, BOOSTERS, show_seconds, speed, ["rounds", "threads"]),
        list_failures(records),
        "### Test loss",
        "Each objective's own loss or deviance; the error rate for hinge; 1 - NDCG@10 for ranking.",
        compare(scored, BOOSTERS, show_loss, excess, ["rounds"]),
        "### Targets",
        target_table(targets),
    ]
    return "\n\n".join(filter(None, parts))
