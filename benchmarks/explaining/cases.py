"""The trees to explain, which XGBoost grows, and the questions to ask of them."""

from dataclasses import dataclass

from benchmarks.datasets import GeneratedTable, RealTable, list_real_tables
from benchmarks.options import Options


@dataclass(frozen=True)
class Case:
    job: str  # "values", "interactions", "permutation" or "dependence"
    table: GeneratedTable | RealTable
    n_rows: int  # To explain.
    depth: int = 6
    rounds: int = 100


NUMBERS = GeneratedTable(10_000, 28, n_classes=0)
CASES = {
    "shap-1-row": Case("values", NUMBERS, 1),
    "shap-10-rows": Case("values", NUMBERS, 10),
    "shap-depth-3": Case("values", NUMBERS, 10_000, depth=3),
    "shap-depth-6": Case("values", NUMBERS, 2000),
    "shap-depth-10": Case("values", NUMBERS, 500, depth=10, rounds=30),
    "shap-depth-24": Case("values", NUMBERS, 200, depth=24, rounds=10),
    "shap-5-classes": Case("values", GeneratedTable(10_000, 28, 5, missing_share=0.1), 1000, 6, 20),
    "shap-500-columns": Case("values", GeneratedTable(2000, 500), 2000, rounds=30),
    "interactions-1-row": Case("interactions", NUMBERS, 1),
    "interactions-depth-3": Case("interactions", NUMBERS, 2000, depth=3),
    "interactions-depth-6": Case("interactions", NUMBERS, 1000),
    "interactions-depth-10": Case("interactions", NUMBERS, 200, depth=10, rounds=30),
    "permutation": Case("permutation", NUMBERS, 2000),
    "dependence": Case("dependence", NUMBERS, 5000),
}
REAL_CASES = {"adult": "values", "ames_housing": "values", "bank_marketing": "interactions"}


def list_cases(options: Options) -> dict[str, Case]:
    tables = list_real_tables(options.data) if options.data else {}
    return CASES | {
        f"{'shap' if job == 'values' else job}-{name}": Case(job, tables[name], 2000)
        for name, job in REAL_CASES.items()
        if name in tables
    }
