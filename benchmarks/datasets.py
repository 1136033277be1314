"""Real and generated tables, split into training and test rows."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

# Counts are fitted by squared error.
IS_CLASSIFICATION = {"binary": True, "multiclass": True, "regression": False, "count": False}
MOST_TEST_ROWS = 100_000
MOST_TEST_CELLS = 20_000_000
MOST_USEFUL_COLUMNS = 24
WARM_UP_ROWS = 256


@dataclass(frozen=True)
class Dataset:
    X_train: Any
    X_test: Any
    y_train: np.ndarray
    y_test: np.ndarray
    n_classes: int  # 0 for regression. Labels count from 0.

    def warm_up_rows(self) -> tuple[Any, np.ndarray]:
        """For a tiny fit, to pay for lazy imports and for starting threads. Has every class."""
        X = self.X_train[:WARM_UP_ROWS]
        return X, np.arange(X.shape[0]) % (self.n_classes or X.shape[0])

    def loss(self, fitted: Any) -> float:
        """Log loss or root mean squared error on the test rows."""
        if not self.n_classes:
            return float(root_mean_squared_error(self.y_test, fitted.predict(self.X_test)))
        shares = fitted.predict_proba(self.X_test).astype(np.float64)
        shares /= shares.sum(axis=1, keepdims=True)
        return float(log_loss(self.y_test, shares, labels=range(self.n_classes)))


@dataclass(frozen=True)
class RealTable:
    """A Parquet file with a column named "target", as a frame."""

    path: Path
    task: str
    categorical_columns: tuple[str, ...]

    def load(self) -> Dataset:
        X = pd.read_parquet(self.path).astype(dict.fromkeys(self.categorical_columns, "category"))
        y = X.pop("target").to_numpy()
        classes = ()
        if IS_CLASSIFICATION[self.task]:
            classes, y = np.unique(y, return_inverse=True)
        return Dataset(*train_test_split(X, y, test_size=0.25, random_state=0), len(classes))


def list_real_tables(folder: Path) -> dict[str, RealTable]:
    return {
        entry["name"]: RealTable(
            folder / entry["file"], entry["task"], tuple(entry["categorical_columns"])
        )
        for entry in json.loads((folder / "datasets.json").read_text())
        if entry["task"] in IS_CLASSIFICATION
    }


@dataclass(frozen=True)
class GeneratedTable:
    """A noisy target made of waves, steps and products of hidden normal columns.

    The rule depends only on the numbers of columns and classes, so a longer table is more of the
    same. Columns past the first few dozen are noise.
    """

    n_rows: int
    n_columns: int
    n_classes: int = 2
    values: Literal["normal", "skewed", "few", "sparse"] = "normal"
    missing_share: float = 0.0
    dtype: str = "float32"
    frame: bool = False

    def load(self) -> Dataset:
        n_test_rows = min(MOST_TEST_ROWS, MOST_TEST_CELLS // self.n_columns)
        X_train, y_train = self.draw(self.n_rows, seed=1)
        X_test, y_test = self.draw(n_test_rows, seed=2)
        return Dataset(X_train, X_test, y_train, y_test, self.n_classes)

    def draw(self, n_rows: int, seed: int) -> tuple[Any, np.ndarray]:
        random = np.random.default_rng(seed)
        hidden = random.standard_normal((n_rows, self.n_columns), dtype=self.dtype)
        if self.values == "sparse":  # As with words, a few columns are common and most are rare.
            hidden *= random.random(hidden.shape, np.float32) < 2 / (4 + np.arange(self.n_columns))
        scores = make_scores(hidden, max(1, self.n_classes))
        if self.n_classes:
            # The largest score plus Gumbel noise is a draw from the softmax of the scores.
            y = np.argmax(scores + random.gumbel(size=scores.shape), axis=1)
        else:
            y = scores[:, 0] + random.standard_normal(n_rows)
        X = self.disguise(hidden)
        if self.missing_share:
            X[random.random(X.shape) < self.missing_share] = np.nan
        return (pd.DataFrame(X).add_prefix("x") if self.frame else X), y

    def disguise(self, hidden: np.ndarray) -> Any:
        if self.values == "sparse":
            return sparse.csr_matrix(hidden)
        if self.values == "skewed":  # Long tails, and every other column five sixths zeros.
            X = np.exp(2 * hidden)
            X[:, ::2] *= hidden[:, ::2] > 1
            return X
        if self.values == "few":
            n_values = np.resize([2, 3, 5, 8, 16], self.n_columns)
            return np.clip(np.floor((hidden / 4 + 0.5) * n_values), 0, n_values - 1).astype(
                self.dtype
            )
        return hidden


def make_scores(hidden: np.ndarray, n_outputs: int) -> np.ndarray:
    rule = np.random.default_rng(0)
    useful = np.ascontiguousarray(hidden[:, :MOST_USEFUL_COLUMNS].T)
    scores = np.zeros((n_outputs, len(hidden)))
    for score in scores:
        for rank, column in enumerate(rule.permutation(len(useful))):
            own, other = useful[column], useful[rule.integers(len(useful))]
            slope, wave, product, step, edge = rule.normal(size=5).tolist()
            effect = slope * own + wave * np.sin(2 * own) + product * own * other / 2
            score += (effect + step * ((own > edge) & (other < 0))) / (2 + rank) ** 0.75
    return scores.T
