"""Tables and verdicts from the records of races."""

from collections.abc import Callable, Iterable, Iterator
from statistics import geometric_mean

from benchmarks.markdown import Target, table

Figure = Callable[[dict], float | None]  # Of a record; None if a library that it needs is absent.


def compare(
    records: list[dict],
    libraries: Iterable[str],
    show: Callable[[dict], str],
    figures: dict[str, tuple[Figure, str]],
    settings: Iterable[str] = ("threads",),
) -> str:
    """A row for each record, a column for each library, and last the figures, each in its style."""
    tried = {name for record in records for name in record["results"] | record["failures"]}
    libraries = [name for name in libraries if name in tried]
    rows = []
    for record in records:
        row = [record["case"], f"{record['rows']:,} x {record['columns']:,}"]
        row += [record[setting] for setting in settings]
        cells = dict.fromkeys(record["failures"], "failed")
        cells |= {name: show(result) for name, result in record["results"].items()}
        row += [cells.get(name, "") for name in libraries]
        values = [(figure(record), style) for figure, style in figures.values()]
        rows.append(row + ["" if value is None else style.format(value) for value, style in values])
    return table(["Case", "Training table", *map(str.title, settings), *libraries, *figures], rows)


def list_failures(records: list[dict]) -> str:
    lines = {
        f"- {library} failed on {record['case']}: {reason}": None
        for record in records
        for library, reason in record["failures"].items()
    }
    return "\n".join(lines)


def ratio(record: dict, field: str, over: str, under: str) -> float | None:
    top, bottom = (record["results"].get(library, {}).get(field) for library in (over, under))
    return top / bottom if top is not None and bottom else None


def by_case(records: list[dict], figure: Figure) -> dict[str, float]:
    figures = {f"{each['case']}, threads={each['threads']}": figure(each) for each in records}
    return {label: value for label, value in figures.items() if value is not None}


def failure_targets(records: list[dict]) -> Iterator[Target]:
    failed = {
        record["case"]
        for record in records
        if any(library.startswith("bosky") for library in record["failures"])
    }
    if failed:
        yield Target("Cases that bosky fails", "none", ", ".join(sorted(failed)), False)


def mean_at_least(claim: str, ratios: dict[str, float], goal: float) -> Iterator[Target]:
    if ratios:
        mean = geometric_mean(ratios.values())
        measured = f"{mean:.2f}x (of {len(ratios)})"
        yield Target(f"{claim}: geometric mean", f">= {goal}x", measured, mean >= goal)


def all_at_least(claim: str, ratios: dict[str, float], goal: float) -> Iterator[Target]:
    if ratios:
        worst = min(ratios, key=ratios.get)
        measured = f"{ratios[worst]:.2f}x ({worst})"
        yield Target(f"{claim}: worst", f">= {goal}x", measured, ratios[worst] >= goal)


def all_at_most(
    claim: str, figures: dict[str, float], goal: float, style: str = "{:.2f}x"
) -> Iterator[Target]:
    if figures:
        worst = max(figures, key=figures.get)
        measured = f"{style.format(figures[worst])} ({worst})"
        met = all(figure <= goal for figure in figures.values())
        yield Target(f"{claim}: worst", f"<= {style.format(goal)}", measured, met)
