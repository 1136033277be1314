"""The cells, sorted by their speed-up over the fastest peer, and a digest of them."""

from collections.abc import Iterable
from statistics import geometric_mean, median
from typing import NamedTuple

from benchmarks.markdown import table, target_table
from benchmarks.matrix.cases import BOOSTERS, FORMS, SIZES, TREES
from benchmarks.records import all_at_least

GOAL = 2
JOBS = ("fit", "predict", "one_row", "shap", "cv", "save", "load")
INTERFACES = (*FORMS, "xgb", "command-line", "out-of-core", "dask")
TIMES = ("bosky, ms", "Fastest peer", "Its ms", "Losses")
METHOD = """\
A cell is one job of one case, which is named size/interface/learner/objective. Its speed-up is over
the fastest peer at that job. Every library uses the model of its own fit, but ONNX Runtime runs
bosky's. A peer's conversion of text is on the clock, `save` writes a new file, `load` includes
predicting one row, and `cv` has three folds. The losses are bosky's and that peer's, on other rows.
Trees that would grow in full stop at depth 12 on sparse tables."""
LEFT_OUT = {
    "Most triples of learner, form and objective": "Time. They take turns, so each pair meets.",
    "At 2M rows, two of each learner's three forms, but for `hist`": "Time",
    "At 2M rows, `cv`, but for `hist` on an array": "Time",
    "`cv` of the classical learners": "It is scikit-learn's loop around the fit.",
    "`shap`, `cv`, `save` and `load` of the rarer objectives": "They differ only in the fit.",
    "Other learners from the command line, out of core and on Dask": "They have no such peer.",
}


class Cell(NamedTuple):
    speed_up: float
    peer: str
    record: dict

    @property
    def name(self) -> str:
        return "{case} {job}, threads={threads}".format(**self.record)


def find_cells(records: list[dict]) -> list[Cell]:
    cells = []
    for record in records:
        seconds = {name: median(one["seconds"]) for name, one in record.get("results", {}).items()}
        if (ours := seconds.pop("bosky", None)) and seconds:
            peer = min(seconds, key=seconds.get)
            cells.append(Cell(seconds[peer] / ours, peer, record))
    return sorted(cells, key=lambda cell: cell.speed_up)


def digest(cells: list[Cell], factor: str, levels: Iterable[str]) -> str:
    def sum_up(level: str, size: str) -> str:
        own = [c.speed_up for c in cells if (c.record[factor], c.record["size"]) == (level, size)]
        return f"{geometric_mean(own):.1f}x, {min(own):.1f}x ({len(own)})" if own else ""

    rows = [[level, *(sum_up(level, size) for size in SIZES)] for level in levels]
    header = [factor.title(), *(f"{size} rows" for size in SIZES)]
    return table(header, [row for row in rows if any(row[1:])])


def group_cells(cells: list[Cell]) -> str:
    """A line for each job, family of learners and size, which shows its worst cell."""
    groups: dict[tuple[str, str, str], list[Cell]] = {}
    for cell in cells:
        record = cell.record
        family = "booster" if record["learner"] in BOOSTERS else "classical"
        family = family if record["interface"] in FORMS else record["interface"]
        groups.setdefault((record["job"], family, record["size"]), []).append(cell)
    rows = [
        [*group, len(own), f"{own[0].speed_up:.2f}x", own[0].record["case"], *describe(own[0])[:3]]
        for group, own in sorted(groups.items(), key=lambda item: JOBS.index(item[0][0]))
    ]
    header = ["Job", "Of", "Rows", "Cells", "Worst", "Its case", *TIMES[:3]]
    return table(header, rows) if rows else "None."


def list_cells(cells: list[Cell]) -> str:
    rows = [
        [
            f"{cell.speed_up:.2f}x",
            *map(cell.record.get, ("case", "job", "threads")),
            *describe(cell),
        ]
        for cell in cells
    ]
    return table(["Speed-up", "Case", "Job", "Threads", *TIMES], rows)


def describe(cell: Cell) -> list[str]:
    """Its TIMES."""
    both = [cell.record["results"][library] for library in ("bosky", cell.peer)]
    ours, theirs = (f"{1000 * median(one['seconds']):,.4g}" for one in both)
    losses = " / ".join(f"{one['loss']:.4g}" for one in both if one.get("loss") is not None)
    return [ours, cell.peer, theirs, losses]


def report(records: list[dict]) -> str:
    cells = find_cells(records)
    n_slow = sum(cell.speed_up < GOAL for cell in cells)
    failures = [f"- {one['case']} failed: {one['failure']}" for one in records if "failure" in one]
    alone = [f"{one['case']} {one['job']}" for one in records if len(one.get("results", ())) == 1]
    speed_ups = {cell.name: cell.speed_up for cell in cells}
    parts = [
        "## The matrix",
        METHOD,
        "\n".join(failures),
        "### Digest",
        f"{len(cells)} cells, of which {n_slow} are under {GOAL}x. An entry holds the geometric "
        "mean, the worst, and the number of cells.",
        digest(cells, "job", JOBS),
        digest(cells, "interface", INTERFACES),
        digest(cells, "learner", TREES),
        f"### Under {GOAL}x",
        group_cells(cells[:n_slow]),
        "### Not measured",
        table(["Left out", "Why"], LEFT_OUT.items()),
        f"No peer has: {', '.join(dict.fromkeys(alone))}." if alone else "",
        "### Targets",
        target_table(all_at_least("Speed-up over the fastest peer", speed_ups, GOAL)),
        "### Every cell, the worst first",
        list_cells(cells),
    ]
    return "\n\n".join(filter(None, parts))
