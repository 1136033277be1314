"""The tables, and how many trees each learner grows on them."""

from dataclasses import dataclass

from benchmarks.datasets import GeneratedTable, RealTable, list_real_tables
from benchmarks.options import Options

FORESTS = ("forest", "extra-trees")
ENSEMBLES = (*FORESTS, "adaboost", "gbdt")


@dataclass(frozen=True)
class Case:
    table: GeneratedTable | RealTable
    learner: str
    trees: int = 1  # Or rounds.


# The sizes of the ENSEMBLES: scikit-learn's defaults, or fewer where it would take too long.
GENERATED = {
    "500-x8": (GeneratedTable(500, 8), (100, 100, 50, 100)),
    "500-x8-regression": (GeneratedTable(500, 8, n_classes=0), (100, 100, 50, 100)),
    "10k-x28": (GeneratedTable(10_000, 28), (40, 60, 30, 20)),
    "10k-x300": (GeneratedTable(10_000, 300), (10, 30, 6, 4)),
    "20k-x1000-sparse": (GeneratedTable(20_000, 1_000, values="sparse"), (8, 8, 50, 30)),
    "100k-x8-regression": (GeneratedTable(100_000, 8, n_classes=0), (4, 8, 10, 6)),
    "100k-x28": (GeneratedTable(100_000, 28), (6, 14, 8, 4)),
    "1M-x8": (GeneratedTable(1_000_000, 8), (2, 2, 4, 2)),
}
# Those of the folder of real tables that are measured: text, gaps, many classes and many rows.
REAL = {
    "california_housing": (20, 30, 50, 60),
    "letter": (60, 60, 50, 6),
    "adult": (40, 40, 50, 40),
    "covertype_sample": (12, 20, 30, 3),
    "nyc_flights": (2, 2, 6, 4),
}
TOO_LONG_TO_PRUNE = {"1M-x8"}
TOO_LONG_FOR_YDF = {"nyc_flights/forest"}  # It takes twenty times as long as the other rival.


def list_cases(options: Options) -> dict[str, Case]:
    found = list_real_tables(options.data) if options.data else {}
    real = {name: (found[name], sizes) for name, sizes in REAL.items() if name in found}
    cases = {}
    for name, (table, sizes) in (real | GENERATED).items():
        cases[f"{name}/tree"] = Case(table, "tree")
        if name not in TOO_LONG_TO_PRUNE:
            cases[f"{name}/pruning"] = Case(table, "pruning")
        for learner, trees in zip(ENSEMBLES, sizes, strict=True):
            cases[f"{name}/{learner}"] = Case(table, learner, trees)
    return cases
