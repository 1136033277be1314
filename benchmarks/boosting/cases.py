"""The tables and tree shapes to measure."""

from dataclasses import dataclass

from benchmarks.datasets import GeneratedTable, RealTable, list_real_tables
from benchmarks.options import Options


@dataclass(frozen=True)
class Case:
    table: GeneratedTable | RealTable
    depth: int | None = 6  # None grows best-first, up to `leaves`.
    leaves: int | None = None


GENERATED = {
    "1k-x8": Case(GeneratedTable(1_000, 8, n_classes=0, dtype="float64")),
    "10k-x28": Case(GeneratedTable(10_000, 28)),
    "10k-x1000-depth4": Case(GeneratedTable(10_000, 1_000), depth=4),
    "100k-x28": Case(GeneratedTable(100_000, 28)),
    "100k-x28-depth4-float64": Case(
        GeneratedTable(100_000, 28, n_classes=0, dtype="float64"), depth=4
    ),
    "100k-x28-depth10": Case(GeneratedTable(100_000, 28), depth=10),
    "100k-x28-255leaves": Case(GeneratedTable(100_000, 28), depth=None, leaves=255),
    "100k-x28-missing-frame": Case(GeneratedTable(100_000, 28, missing_share=0.2, frame=True)),
    "100k-x8-4classes": Case(GeneratedTable(100_000, 8, n_classes=4)),
    "100k-x200": Case(GeneratedTable(100_000, 200)),
    "200k-x16-skewed-float64-frame": Case(
        GeneratedTable(200_000, 16, n_classes=0, values="skewed", dtype="float64", frame=True)
    ),
    "200k-x20-few-values-depth8": Case(GeneratedTable(200_000, 20, values="few"), depth=8),
    "500k-x8": Case(GeneratedTable(500_000, 8)),
    "1M-x28": Case(GeneratedTable(1_000_000, 28)),
    "5M-x8": Case(GeneratedTable(5_000_000, 8)),
}

# Pairs that differ only in the number of rows.
TEN_TIMES_THE_ROWS = [("100k-x28", "1M-x28"), ("500k-x8", "5M-x8")]


def list_cases(options: Options) -> dict[str, Case]:
    real = list_real_tables(options.data) if options.data else {}
    return {name: Case(table) for name, table in real.items()} | GENERATED
