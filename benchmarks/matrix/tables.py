"""Tables that no other suite uses: uneven columns, and a target made of rules and kinks."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

N_SIGNALS, N_RULES, MOST_USEFUL_COLUMNS = 7, 10, 16
LEVELS = (5, 40, 180)  # Of a frame's columns of text.
MISSING_SHARE = 0.12  # In every third column, where the table has gaps.
DENSE_COLUMNS = 4  # With which a sparse table starts.
# By the number of rows. A sparse table has so many columns, and so many draws of them a row.
COLUMNS = {500: 45, 50_000: 33, 2_000_000: 11}
SPARSE_COLUMNS = {500: (400, 12), 50_000: (1_200, 18), 2_000_000: (600, 4)}

# From a uniform number to a cell: a measure, a price, a count, a rare flag, an age and a claim.
SHAPES = (
    lambda u: u,
    lambda u: np.round(10 / (1.001 - u) ** 1.5, 2),
    lambda u: np.floor(-2 * np.log1p(-u)),
    lambda u: u > 0.85,
    lambda u: np.floor(18 + 70 * u * u),
    lambda u: np.maximum(u - 0.7, 0) ** 3 * 1e6,
)


@lru_cache(maxsize=2)  # The cases of one table follow each other, and it has test rows too.
def draw_table(form: str, size: int, has_gaps: bool, n_rows: int) -> tuple[Any, np.ndarray]:
    """Rows of the table that `size` stands for, and the signals from which targets are drawn."""
    random = np.random.default_rng(n_rows)
    n_columns = DENSE_COLUMNS if form == "sparse" else COLUMNS[size]
    hidden = random.random((n_columns, n_rows), np.float32)
    hidden[4::5] = (hidden[4::5] + hidden[3:-1:5]) / 2  # Some follow their neighbours.
    cells = [SHAPES[i % len(SHAPES)](u).astype(np.float32) for i, u in enumerate(hidden)]
    if form == "sparse":
        words = draw_words(*SPARSE_COLUMNS[size], n_rows, random)
        effects = np.random.default_rng(0).laplace(size=(words.shape[1], N_SIGNALS))
        X = sparse.hstack([sparse.csr_matrix(np.column_stack(cells)), words], format="csr")
        return X, make_signals(hidden) + np.tanh(words @ effects / 4)
    if form == "frame":
        for column, count in enumerate(LEVELS):  # A level's place says nothing of its effect.
            codes = (count * hidden[column] ** 2).astype(np.int32)
            cells[column] = pd.Series([f"kind {code}" for code in range(count)]).array.take(codes)
            hidden[column] = np.random.default_rng(count).random(count)[codes]
    for column in cells[1::3] if has_gaps else []:
        column[random.random(n_rows, np.float32) < MISSING_SHARE] = np.nan
    if form == "array":
        return np.column_stack(cells), make_signals(hidden)
    X = pd.DataFrame({f"x{i}": column for i, column in enumerate(cells)})
    return X.astype({"x3": bool, "x4": float, "x8": int}), make_signals(hidden)


def draw_words(n_columns: int, per_row: int, n_rows: int, random: np.random.Generator) -> Any:
    """Counts of words, each about as common as the inverse of its rank."""
    columns = 5 * (n_columns / 5 + 1) ** random.random(n_rows * per_row) - 5
    parts = np.ones(len(columns), np.float32), columns.astype(np.int32)
    words = sparse.csr_matrix((*parts, per_row * np.arange(n_rows + 1)), (n_rows, n_columns))
    words.sum_duplicates()
    return words


def make_signals(hidden: np.ndarray) -> np.ndarray:
    rule, useful = np.random.default_rng(0), hidden[:MOST_USEFUL_COLUMNS]
    signals = np.zeros((N_SIGNALS, hidden.shape[1]), np.float32)
    for signal in signals:
        for _ in range(N_RULES):
            first, second, third = (useful[i] for i in rule.integers(len(useful), size=3))
            (edge, kink), (step, slope) = rule.random(2).tolist(), rule.normal(size=2).tolist()
            signal += step * (first > edge) * (second - 0.5) + slope * (abs(third - kink) - 0.3)
    return signals.T.astype(float)
