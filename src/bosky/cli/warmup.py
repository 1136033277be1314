"""`bosky warmup`: runs each learner on small tables, which compiles its kernels for good."""

import os
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from bosky.cli.console import progress, say
from bosky.cli.examples import Examples
from bosky.cli.flags import Learner, Task
from bosky.cli.learners import fit, make_estimator
from bosky.cli.scores import predict_for_scoring, score
from bosky.model.file import load
from bosky.model.formats.lightgbm_spans import locate_trees
from bosky.runtime.spill import spilling

_THREADS = 2
_FEW = {"n_estimators": 3}
_RACE = _FEW | {"effort": 1}  # Scores held-out rows, which takes the kernel of the metric too.
_OBJECTIVES = [
    "count:poisson",
    "reg:absoluteerror",
    "reg:gamma",
    "reg:pseudohubererror",
    "reg:tweedie",
]


def run_warmup() -> None:
    start, fits = perf_counter(), list(_list_fits())
    with (
        progress("Compiling", "fits", len(fits)) as advance,
        warnings.catch_warnings(action="ignore"),
    ):
        for learner, settings, task, examples in fits:
            model = fit(make_estimator(learner, task, settings, 0, _THREADS), task, examples)
            score(model, predict_for_scoring(model, examples.X, _THREADS), examples)
            few = examples.X[:2]
            model.predict(few)
            model.apply(few)
            if model.link != "median":  # A median is no sum, so it has no SHAP values.
                model.shap_values(few)
            advance(1)
        _use_files()
    say(f"Every learner is compiled and ready. That took {perf_counter() - start:.1f} s.")


def _use_files() -> None:
    """Each kind of model file, and the allocator of scans."""
    X = np.random.default_rng(0).random((2000, 3))
    estimator = make_estimator(Learner.BOOST, Task.CLASSIFICATION, {"n_estimators": 20}, 0, 1)
    with TemporaryDirectory(prefix="bosky-") as folder:
        with spilling(Path(folder), 2**30) if os.name == "posix" else nullcontext():
            model = estimator.fit(X, X.sum(axis=1) > 1).model_
        for name, write in ("m", model.save), ("m.json", model.export), ("m.ubj", model.export):
            write(Path(folder, name))
            load(Path(folder, name))
    # LightGBM's files need no other kernel of their own.
    locate_trees(b"tree\nTree=0\nnum_leaves=1\nend of trees")


def _list_fits() -> Iterator[tuple[Learner, dict[str, Any], Task, Examples]]:
    """Each learner on each task, and the sizes and common settings that bring in other kernels."""
    (X, y), large = _make_table(2000), Examples(*_make_table(100_000), None, None)
    numbers = Examples(X, y, None, None)
    grades = numbers._replace(y=pa.array(np.digitize(y, [0.5, 2])))
    flags = numbers._replace(y=pa.array(y.to_numpy() > 1))
    words = sparse.random(len(y), 2000, 0.005, "csr", random_state=0)
    tables = [
        (Task.REGRESSION, numbers),
        (Task.CLASSIFICATION, flags),
        (Task.CLASSIFICATION, grades),
        (Task.CLASSIFICATION, flags._replace(X=words, weights=y.to_numpy())),
    ]
    for learner in Learner:
        small = {"max_depth": 8} if learner is Learner.CART else _FEW
        for task, examples in [*tables, (Task.REGRESSION, large)]:
            yield learner, small, task, examples
    for task, examples in [
        *tables,
        (Task.RANKING, grades._replace(queries=np.arange(len(y)) // 10)),
    ]:
        yield Learner.BOOST, {}, task, examples
    variants: list[tuple[Learner, dict[str, Any]]] = [
        (Learner.CART, {"ccp_alpha": "cv"}),
        (Learner.GBDT, _FEW | {"subsample": 0.5, "loss": "huber"}),
        (Learner.BOOST, _FEW | {"subsample": 0.5, "colsample_bytree": 0.5}),
        *((Learner.BOOST, _FEW | {"tree_method": method}) for method in ["exact", "approx"]),
        *((Learner.BOOST, _RACE | {"objective": objective}) for objective in _OBJECTIVES),
    ]
    yield (
        Learner.BOOST,
        _FEW,
        Task.REGRESSION,
        large._replace(X=sparse.random(len(large.y), 64, 0.05, "csr", random_state=0)),
    )
    wide = np.random.default_rng(0).random((len(y), 400))
    yield Learner.FOREST, _FEW, Task.CLASSIFICATION, flags._replace(X=wide)
    for learner, settings in variants:
        yield learner, settings, Task.REGRESSION, numbers


def _make_table(n_rows: int) -> tuple[Any, Any]:
    """Every kind of column, and a positive target."""
    random = np.random.default_rng(0)
    first, second, gaps, noise = random.normal(size=(4, n_rows))
    levels = random.integers(40, size=n_rows)
    columns = {
        "number": first,
        "gaps": np.where(gaps > 1, np.nan, second),
        "count": levels % 7,
        "category": levels.astype(str),
        "code": random.integers(n_rows // 200, size=n_rows).astype(str),
        "flag": (levels % 2).astype(str),
        "date": random.integers(20_000, size=n_rows).astype("M8[D]"),
    }
    return pa.table(columns), pa.array(np.exp((first - second + levels % 3 - 1 + noise / 4) / 2))
