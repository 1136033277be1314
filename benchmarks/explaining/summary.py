"""The table of times, and the verdict on each target."""

from statistics import median

from benchmarks.markdown import target_table
from benchmarks.records import (
    all_at_least,
    all_at_most,
    by_case,
    compare,
    failure_targets,
    list_failures,
)

# What each job is called, and how many times faster than the peer it should be.
GOALS = {
    "values": ("SHAP values against pred_contribs", 5),
    "interactions": ("Interaction values against pred_interactions", 2),
    "permutation": ("Permutation importance against scikit-learn's, of XGBoost", 2),
    "dependence": ("Partial dependence against scikit-learn's, of XGBoost", 2),
}
MOST_DIFFERENCE = 1e-4  # XGBoost computes in float32.


def speed_up(record: dict) -> float | None:
    results = record["results"]
    if len(results) < 2:
        return None
    return median(results["xgboost"]["seconds"]) / median(results["bosky"]["seconds"])


def difference(record: dict) -> float | None:
    return record.get("difference")


def report(records: list[dict]) -> str:
    times = compare(
        records,
        ["bosky", "xgboost"],
        lambda result: f"{1000 * median(result['seconds']):,.2f}",
        {"Speed-up": (speed_up, "{:.1f}x"), "Difference": (difference, "{:.0e}")},
    ).replace("Training table", "Rows explained")
    targets = list(failure_targets(records))
    for job, (claim, goal) in GOALS.items():
        for size, is_lone in ("batches", False), ("one row", True):
            own = [r for r in records if r["job"] == job and (r["rows"] == 1) == is_lone]
            targets += all_at_least(f"{claim}, {size}", by_case(own, speed_up), goal)
    differences = by_case(records, difference)
    targets += all_at_most("Difference from the peer", differences, MOST_DIFFERENCE, "{:.0e}")
    parts = [
        "## Explaining",
        "Median milliseconds on the same trees. The difference is the largest between the two "
        "answers, as a share of the largest number in them.",
        times,
        list_failures(records),
        "### Targets",
        target_table(targets),
    ]
    return "\n\n".join(filter(None, parts))
