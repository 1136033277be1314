"""Each feature on a small table and a large one, with XGBoost's words for it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from benchmarks.datasets import Dataset, GeneratedTable, RealTable, list_real_tables
from benchmarks.options import Options


class Feature(NamedTuple):
    goal: float  # The speed-up over the fastest peer.
    parameters: dict[str, Any]


FEATURES = {
    "exact": Feature(5, {"tree_method": "exact"}),
    "approx": Feature(2, {"tree_method": "approx"}),
    "sparse": Feature(2, {}),
    "cv": Feature(3, {}),
    "monotone": Feature(2, {"monotone_constraints": (1, -1, 0, 0) * 7}),
    "interaction": Feature(2, {"interaction_constraints": np.arange(28).reshape(4, 7).tolist()}),
    "dart": Feature(2, {"booster": "dart", "rate_drop": 0.1}),
    "forest": Feature(2, {"num_parallel_tree": 5, "subsample": 0.8, "colsample_bynode": 0.8}),
}


@dataclass(frozen=True)
class Words:
    """Rows of a few words each, from a vocabulary in which some are common and most are rare."""

    n_rows: int
    n_columns: int
    per_row: int
    has_weights: bool  # Or else every entry is 1.

    def load(self) -> Dataset:
        (X_train, y_train), (X_test, y_test) = self.draw(self.n_rows, 1), self.draw(20_000, 2)
        return Dataset(X_train, X_test, y_train, y_test, 2)

    def draw(self, n_rows: int, seed: int) -> tuple[Any, np.ndarray]:
        random, n_entries = np.random.default_rng(seed), n_rows * self.per_row
        columns = (self.n_columns * random.random(n_entries) ** 4).astype(np.int32)
        values = random.random(n_entries, np.float32) + 0.5
        starts = np.arange(0, n_entries + 1, self.per_row, np.int32)
        X = sparse.csr_matrix((values, columns, starts), shape=(n_rows, self.n_columns))
        X.sum_duplicates()
        if not self.has_weights:
            X.data[:] = 1
        effects = np.random.default_rng(0).normal(size=self.n_columns)
        scores = X @ (effects / np.sqrt(1 + np.arange(self.n_columns) / 30))
        return X, (scores - np.median(scores) > random.logistic(size=n_rows)).astype(int)


@dataclass(frozen=True)
class OneHot:
    table: RealTable

    def load(self) -> Dataset:
        data = self.table.load()
        encoder = OneHotEncoder(handle_unknown="ignore", dtype=np.float32).fit(data.X_train)
        X_train, X_test = map(encoder.transform, (data.X_train, data.X_test))
        return replace(data, X_train=X_train, X_test=X_test)


@dataclass(frozen=True)
class Case:
    table: Any
    feature: str
    rounds: int


SMALL, LARGE = GeneratedTable(2_000, 28), GeneratedTable(100_000, 28)
LARGE_ROUNDS = {"exact": 10, "approx": 20, "cv": 20, "dart": 30, "forest": 10}


def list_cases(options: Options) -> dict[str, Case]:
    cases = {}
    for feature in FEATURES.keys() - {"sparse"}:
        rounds = LARGE_ROUNDS.get(feature, 50)
        cases[f"{feature}/2k-x28"] = Case(SMALL, feature, 20 if feature == "forest" else 100)
        cases[f"{feature}/100k-x28"] = Case(LARGE, feature, rounds)
    cases["sparse/5k-x2000"] = Case(Words(5_000, 2_000, 20, True), "sparse", 100)
    cases["sparse/200k-x10k-flags"] = Case(Words(200_000, 10_000, 30, False), "sparse", 50)
    cases["sparse/100k-x1000"] = Case(Words(100_000, 1_000, 50, True), "sparse", 50)
    cases["sparse/1M-x100k"] = Case(Words(1_000_000, 100_000, 30, True), "sparse", 10)
    real = list_real_tables(options.data) if options.data else {}
    if table := real.get("amazon_employee_access"):
        cases["sparse/amazon-one-hot"] = Case(OneHot(table), "sparse", 100)
    for feature in "exact", "approx", "cv":
        for name in {"protein_casp", "higgs_sample"} & real.keys():
            cases[f"{feature}/{name}"] = Case(real[name], feature, 30)
    return dict(sorted(cases.items()))
