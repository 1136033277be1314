"""Each loss over the best peer's on that table, and the times."""

from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.defaults.race import LIBRARIES
from benchmarks.markdown import Target, table, target_table
from benchmarks.records import all_at_most, compare, failure_targets, list_failures


def relative_losses(records: list[dict], library: str) -> dict[str, float]:
    ratios = {}
    for record in records:
        losses = {name: result["loss"] for name, result in record["results"].items()}
        peers = [loss for name, loss in losses.items() if not name.startswith("bosky")]
        if peers and library in losses:
            ratios[record["case"]] = losses[library] / min(peers)
    return ratios


def overall(records: list[dict]) -> dict[str, tuple[float, float]]:
    """For each library that ran on every table, geometric means of relative loss and of seconds."""
    return {
        library: (
            geometric_mean(ratios.values()),
            geometric_mean(median(record["results"][library]["seconds"]) for record in records),
        )
        for library in LIBRARIES
        if len(ratios := relative_losses(records, library)) == len(records)
    }


def report(records: list[dict]) -> str:
    means, ratios = overall(records), relative_losses(records, "bosky")
    targets = list(failure_targets(records))
    if "bosky" in means:
        loss, seconds = means["bosky"]
        targets.append(Target("Loss over the best peer's", "<= 0.98", f"{loss:.3f}", loss <= 0.98))
        targets += all_at_most("Loss over the best peer's", ratios, 1.03, "{:.3f}")
        for peer, goal in ("catboost", 0.1), ("chimeraboost", 0.5):
            if peer in means:
                share = seconds / means[peer][1]
                targets.append(
                    Target(f"Time over {peer}'s", f"<= {goal}", f"{share:.3f}", share <= goal)
                )
    over_best = {"Over the best peer": (lambda record: ratios.get(record["case"]), "{:.3f}")}
    rows = [[name, f"{loss:.3f}", f"{seconds:.2f}"] for name, (loss, seconds) in means.items()]
    parts = [
        "## Defaults",
        "### Test loss",
        compare(records, LIBRARIES, lambda result: f"{result['loss']:.5g}", over_best),
        "### Seconds",
        compare(records, LIBRARIES, lambda result: f"{median(result['seconds']):.2f}", {}),
        list_failures(records),
        "### Geometric means",
        table(["Library", "Loss over the best peer's", "Seconds"], rows),
        "### Targets",
        target_table(targets),
    ]
    return "\n\n".join(filter(None, parts))


def plot(records: list[dict], path: Path) -> None:
    from matplotlib.figure import Figure

    figure, means = Figure(figsize=(6.5, 3.8), layout="constrained"), overall(records)
    axes = figure.subplots()
    own = sorted((seconds, loss) for name, (loss, seconds) in means.items() if "bosky" in name)
    axes.plot(*zip(*own, strict=True), color="#1f6fb2")
    for name, (loss, seconds) in means.items():
        colour = "#1f6fb2" if "bosky" in name else "0.35"
        axes.plot(seconds, loss, "o", color=colour)
        label = name.replace("bosky-effort-", "effort=")
        axes.annotate(label, (seconds, loss), (5, 5), textcoords="offset points", color=colour)
    axes.set(xscale="log", xlabel="Seconds to fit", ylabel="Test loss over the best peer's")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.15)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
