"""The tables and the sizes of tree that are timed."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.datasets import GeneratedTable, RealTable, list_real_tables
from benchmarks.options import Options

N_TREES = 100
LEVELS = (4, 8, 10, 20, 30, 50, 100, 200)  # Of the first columns, where there are categories.
SPARSE_COLUMNS, ENTRIES_PER_ROW = 100_000, 30


@dataclass(frozen=True)
class Case:
    depth: int
    container: Literal["array", "frame", "sparse"] = "array"
    has_missing: bool = False
    has_categories: bool = False
    batch_sizes: tuple[int, ...] = (10, 100, 1000, 20_000)  # 1 stands for `predict_one`.
    training_rows: int = 20_000  # Fewer where the peers would take long to grow the trees.

    def draw(self, n_rows: int, seed: int) -> tuple[Any, np.ndarray]:
        if self.container == "sparse":
            return draw_words(n_rows, seed)
        X, y = GeneratedTable(n_rows, 28, n_classes=0).draw(n_rows, seed)
        levels = LEVELS if self.has_categories else ()
        for column, count in enumerate(levels):  # Shuffled, so that their order says nothing.
            ranks = np.clip((X[:, column] / 5 + 0.5) * count, 0, count - 1).astype(int)
            X[:, column] = np.random.default_rng(column).permutation(count)[ranks]
        if self.has_missing:
            X[np.random.default_rng(seed).random(X.shape) < 0.1] = np.nan
        if self.container == "array":
            return X, y
        frame = pd.DataFrame(X).add_prefix("x")
        for column, count in enumerate(levels):
            codes, names = np.nan_to_num(X[:, column], nan=-1), [f"level {i}" for i in range(count)]
            frame[f"x{column}"] = pd.Categorical.from_codes(codes.astype(int), names)
        return frame, y


def draw_words(n_rows: int, seed: int) -> tuple[Any, np.ndarray]:
    """As in text, a column is about as common as the inverse of its rank. Each has an effect."""
    random, shape = np.random.default_rng(seed), (n_rows, SPARSE_COLUMNS)
    ranks = 100 * (SPARSE_COLUMNS / 100 + 1) ** random.random(n_rows * ENTRIES_PER_ROW) - 100
    rule = np.random.default_rng(0)
    columns = rule.permutation(SPARSE_COLUMNS)[ranks.astype(int)]
    values = random.random(len(columns), np.float32) + 0.5
    X = sparse.csr_matrix((values, columns, ENTRIES_PER_ROW * np.arange(n_rows + 1)), shape)
    X.sum_duplicates()
    return X, X @ rule.normal(size=SPARSE_COLUMNS)


CASES = {
    "depth-3": Case(3),
    "depth-6": Case(6, batch_sizes=(1, 10, 100, 1000, 20_000)),
    "depth-8": Case(8),
    "depth-12": Case(12, training_rows=8_000),
    "missing": Case(6, has_missing=True),
    "categories": Case(6, has_missing=True, has_categories=True),
    "frame": Case(6, "frame"),
    "text-frame": Case(6, "frame", True, True, (1, 10, 100, 1000, 20_000)),
    "sparse": Case(8, "sparse", batch_sizes=(10, 1000, 20_000), training_rows=5_000),
}


def list_cases(options: Options) -> dict[str, Case | RealTable]:
    real = list_real_tables(options.data) if options.data else {}
    regression = {name: table for name, table in real.items() if table.task == "regression"}
    return CASES | {f"intervals/{name}": table for name, table in regression.items()}
