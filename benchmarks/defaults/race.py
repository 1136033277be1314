"""One fit of each library, told only the threads and which columns are categories."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import Any

from benchmarks.datasets import Dataset, RealTable, list_real_tables
from benchmarks.isolation import measure_call
from benchmarks.options import Options
from benchmarks.race import race

# By library: its module, the start of its estimators' names, and their parameter for threads.
LIBRARIES = {
    "bosky": ("bosky", "Bosky", "n_jobs", {}),
    "bosky-effort-0": ("bosky", "Bosky", "n_jobs", {"effort": 0}),
    "bosky-effort-1": ("bosky", "Bosky", "n_jobs", {"effort": 1}),
    "xgboost": ("xgboost", "XGB", "n_jobs", {"enable_categorical": True}),
    "lightgbm": ("lightgbm", "LGBM", "n_jobs", {"verbose": -1}),
    "catboost": (
        "catboost",
        "CatBoost",
        "thread_count",
        {"silent": True, "allow_writing_files": False},
    ),
    "chimeraboost": ("chimeraboost", "ChimeraBoost", "thread_count", {}),
}
WARM_UP_ROWS = 3000
SEPARABLE = {"agaricus"}  # Every library separates it, so ratios of losses mean nothing.


def list_cases(options: Options) -> dict[str, RealTable]:
    tables = list_real_tables(options.data) if options.data else {}
    return {
        name: table
        for name, table in tables.items()
        if table.task != "count" and name not in SEPARABLE
    }


def fit_once(library: str, table: RealTable, data: Dataset, threads: int) -> dict:
    module, prefix, threads_name, parameters = LIBRARIES[library]
    kind = getattr(
        import_module(module), prefix + ("Classifier" if data.n_classes else "Regressor")
    )
    arguments: dict[str, Any] = {}
    if module in ("catboost", "chimeraboost") and table.categorical_columns:
        names = list(table.categorical_columns)
        arguments["cat_features"] = [data.X_train.columns.get_loc(name) for name in names]
        if module == "catboost":  # It takes no missing level.
            as_text = [
                X.assign(
                    **{name: X[name].astype(object).map(str).astype("category") for name in names}
                )
                for X in (data.X_train, data.X_test)
            ]
            data = replace(data, X_train=as_text[0], X_test=as_text[1])
    if module in ("bosky", "chimeraboost"):  # Loads their kernels.
        few = data.X_train[:WARM_UP_ROWS], data.y_train[:WARM_UP_ROWS]
        limit = {"time_limit": 0.2} if module == "bosky" else {"n_estimators": 20}
        kind(**{threads_name: threads}, **parameters, **limit).fit(*few, **arguments)
    estimator = kind(**{threads_name: threads}, **parameters)
    seconds, _ = measure_call(lambda: estimator.fit(data.X_train, data.y_train, **arguments))
    return {"seconds": seconds, "loss": data.loss(estimator)}


def measure(name: str, table: RealTable, options: Options) -> Iterator[dict]:
    data, threads = table.load(), max(options.threads)
    results = race(
        [one for one, (module, *_) in LIBRARIES.items() if module in options.libraries],
        lambda library: import_module(LIBRARIES[library][0]),
        lambda library, _: fit_once(library, table, data, threads),
        lambda seconds: (list(seconds), 1),
        options.repeats,
    )
    n_rows, n_columns = data.X_train.shape
    yield {"case": name, "rows": n_rows, "columns": n_columns, "threads": threads, **results}
