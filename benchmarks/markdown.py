"""Tables that read well both in a terminal and as Markdown."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Target(NamedTuple):
    claim: str
    goal: str
    measured: str
    met: bool


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def target_table(targets: Iterable[Target]) -> str:
    rows = [
        [target.claim, target.goal, target.measured, "yes" if target.met else "**no**"]
        for target in targets
    ]
    if not rows:
        return "No target can be judged from these cases and libraries."
    return table(["Target", "Goal", "Measured", "Met"], rows)
