"""`bosky warmup`: runs each learner on small tables, which compiles its kernels for good."""

import warnings
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from bosky.cli.console import progress, say
from bosky.cli.examples import Examples
from bosky.cli.flags import Learner, Task
from bosky.cli.learners import fit, make_estimator
from bosky.cli.scores import predict_for_scoring, score

_ROWS = 3000
_THREADS = 2
# Besides each learner's defaults, the settings that bring in other kernels.
_FEW_TREES = {"n_estimators": 3}
_SETTINGS: dict[Learner, list[dict[str, Any]]] = {
    Learner.BOOST: [{}, _FEW_TREES, _FEW_TREES | {"subsample": 0.5, "colsample_bynode": 0.5}],
    Learner.CART: [{}, {"ccp_alpha": "cv", "max_depth": 4}],
}


def run_warmup() -> None:
    start = perf_counter()
    jobs = [
        (learner, task, settings, examples)
        for learner in Learner
        for settings in _SETTINGS.get(learner, [_FEW_TREES])
        for task, examples in _make_examples()
        if task is not Task.RANKING or learner is Learner.BOOST
    ]
    with (
        progress("Compiling", "fits", len(jobs)) as advance,
        warnings.catch_warnings(action="ignore"),
    ):
        for learner, task, settings, examples in jobs:
            model = fit(make_estimator(learner, task, settings, 0, _THREADS), task, examples)
            score(model, predict_for_scoring(model, examples.X, _THREADS), examples)
            model.apply(examples.X[:2])
            if model.link != "median":  # A median is no sum, so it has no SHAP values.
                model.shap_values(examples.X[:2])
            advance(1)
    say(f"Every learner is compiled and ready. That took {perf_counter() - start:.1f} s.")


def _make_examples() -> list[tuple[Task, Examples]]:
    """Each task on a table with every kind of column, and one on a sparse table, with weights."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(_ROWS, 4))
    levels = random.integers(40, size=_ROWS)
    X = pa.table(
        {
            "number": numbers[:, 0],
            "gaps": np.where(numbers[:, 2] > 1, np.nan, numbers[:, 1]),
            "count": levels % 7,
            "category": levels.astype(str),
            "flag": (levels % 2).astype(str),
            "date": random.integers(20_000, size=_ROWS).astype("M8[D]"),
        }
    )
    y = numbers[:, 0] * (1 + levels % 3) + numbers[:, 1] + numbers[:, 3]
    grades, sparse = pa.array(np.digitize(y, [-1, 1])), csr_array(numbers * (numbers > 1))
    return [
        (Task.REGRESSION, Examples(X, pa.array(y), None, None)),
        (Task.CLASSIFICATION, Examples(X, pa.array(y > 0), None, None)),
        (Task.CLASSIFICATION, Examples(X, grades, None, None)),
        (Task.CLASSIFICATION, Examples(sparse, pa.array(y > 0), 1.0 + levels, None)),
        (Task.RANKING, Examples(X, grades, None, np.arange(_ROWS) // 10)),
    ]
