"""The tables on which each objective is measured."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.datasets import make_scores
from benchmarks.objectives.tasks import QUERY_ROWS, TASKS, Task, to_bounds
from benchmarks.options import Options

N_COLUMNS = 20
# Rows and rounds. The large tables take few rounds, so that the suite stays short.
SIZES = {"2k": (2_000, 100), "100k": (100_000, 20)}
REAL_TASKS = {"count": ["poisson"], "ranking": ["ndcg", "pairwise"], "survival": ["cox", "aft"]}


class Rows(NamedTuple):
    X: Any
    y: np.ndarray
    qid: np.ndarray | None = None  # Sorted, as the peers need.
    offset: np.ndarray | None = None  # The log of the exposure.

    def take(self, rows: np.ndarray) -> "Rows":
        X = self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]
        return Rows(X, *(part if part is None else part[rows] for part in self[1:]))


@dataclass(frozen=True)
class Generated:
    task: Task
    n_rows: int
    rounds: int

    def load(self) -> tuple[Rows, Rows]:
        return self.draw(self.n_rows, seed=1), self.draw(25_000, seed=2)

    def draw(self, n_rows: int, seed: int) -> Rows:
        random = np.random.default_rng(seed)
        X = random.standard_normal((n_rows, N_COLUMNS), dtype=np.float32)
        qid = np.arange(n_rows) // QUERY_ROWS if self.task.kind == "Ranker" else None
        return Rows(X, self.task.draw(make_scores(X, 3) / 2, random), qid)


@dataclass(frozen=True)
class Real:
    task: Task
    folder: Path
    entry: dict
    rounds: int = 100

    def load(self) -> tuple[Rows, Rows]:
        """A quarter of the rows, or of the queries, are for testing."""
        entry, X = self.entry, pd.read_parquet(self.folder / self.entry["file"])
        X = X.astype(dict.fromkeys(entry["categorical_columns"], "category"))
        y, qid, offset = X.pop("target").to_numpy(float), None, None
        if entry["group_column"]:
            qid = X.pop(entry["group_column"]).to_numpy()
        if entry["exposure_column"]:
            offset = np.log(X.pop(entry["exposure_column"]).to_numpy())
        if entry["event_column"]:  # A time of 0 days has no logarithm.
            y = y.clip(0.5) * np.where(X.pop(entry["event_column"]), 1, -1)
            y = to_bounds(y) if self.task.objective == "survival:aft" else y
        units = np.arange(len(y)) if qid is None else qid
        is_test = np.random.default_rng(0).random(units.max() + 1)[units] < 0.25
        rows = Rows(X, y, qid, offset)
        return rows.take(np.flatnonzero(~is_test)), rows.take(np.flatnonzero(is_test))


def list_cases(options: Options) -> dict[str, Generated | Real]:
    entries = json.loads((options.data / "datasets.json").read_text()) if options.data else []
    real = {
        f"{name}-{entry['name']}": Real(TASKS[name], options.data, entry)
        for entry in entries
        for name in REAL_TASKS.get(entry["task"], [])
    }
    return real | {
        f"{name}-{label}": Generated(task, *size)
        for label, size in SIZES.items()
        for name, task in TASKS.items()
    }
