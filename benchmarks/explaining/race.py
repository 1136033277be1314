"""Times each library on one saved XGBoost model. Reading the rows is on the clock."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.inspection import partial_dependence, permutation_importance

import bosky
from benchmarks.datasets import Dataset
from benchmarks.explaining.cases import Case
from benchmarks.isolation import run_in_child
from benchmarks.options import Options
from benchmarks.race import race

RUNS = 3
LEAST_SECONDS = 0.05  # A run repeats a quick call for this long, and takes the median.
SHUFFLES = 3
GRID = np.linspace(-2, 2, 50)

Ask = Callable[[Any, np.ndarray], np.ndarray]  # Of X and y.


def measure(name: str, case: Case, options: Options) -> Iterator[dict]:
    if "xgboost" not in options.libraries:
        return
    data = case.table.load()
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        path.write_bytes(grow(case.table, case.depth, case.rounds))
        for threads in options.threads:
            figures = race_on(path, case, data, threads, options)
            shape = {"rows": min(case.n_rows, len(data.y_test)), "columns": data.X_test.shape[1]}
            yield {"case": name, "job": case.job, "threads": threads, **shape, **figures}


@functools.cache
def grow(table: Any, depth: int, rounds: int) -> bytes:
    def fit() -> bytes:
        import xgboost

        data = table.load()
        kind = xgboost.XGBClassifier if data.n_classes else xgboost.XGBRegressor
        peer = kind(n_estimators=rounds, max_depth=depth, learning_rate=0.1, max_bin=64)
        peer.set_params(enable_categorical=True).fit(data.X_train, data.y_train)
        return bytes(peer.get_booster().save_raw("json"))

    return run_in_child(fit)


def race_on(path: Path, case: Case, data: Dataset, threads: int, options: Options) -> dict:
    X, y = data.X_test[: case.n_rows], data.y_test[: case.n_rows]
    loaders = {"bosky": ask_bosky, "xgboost": ask_xgboost}

    def prepare(library: str) -> None:
        __import__(library)
        if library == "bosky":  # Loads the kernels.
            ask_bosky(path, case.job, 1)(X[:8], y[:8])

    def run(library: str, is_first: bool) -> dict:
        ask, times = loaders[library](path, case.job, threads), []
        ask(X[:8], y[:8])
        while sum(times) < LEAST_SECONDS:
            start = perf_counter()
            answer = ask(X, y)
            times.append(perf_counter() - start)
        return {"seconds": median(times), "answer": answer[:100] if is_first else None}

    libraries = [library for library in loaders if library in options.libraries]
    figures = race(libraries, prepare, run, lambda times: (list(times), RUNS), options.repeats)
    answers = [result.pop("answer") for result in figures["results"].values()]
    if len(answers) == 2 and case.job != "permutation":  # Their shuffles differ.
        figures["difference"] = float(np.abs(answers[0] - answers[1]).max() / np.abs(answers).max())
    return figures


def ask_bosky(path: Path, job: str, threads: int) -> Ask:
    model = bosky.load(path)

    def shuffle(X: Any, y: np.ndarray) -> np.ndarray:
        rises = model.importance("permutation", X, y, n_repeats=SHUFFLES, n_jobs=threads)
        return np.array(list(rises.values()))

    return {
        "values": lambda X, _: model.shap_values(X, n_jobs=threads),
        "interactions": lambda X, _: model.shap_interaction_values(X, n_jobs=threads),
        "permutation": shuffle,
        "dependence": lambda X, _: model.partial_dependence(X, 0, grid=GRID, n_jobs=threads).mean,
    }[job]


def ask_xgboost(path: Path, job: str, threads: int) -> Ask:
    """scikit-learn does for it what it cannot do itself."""
    import xgboost

    if job in ("values", "interactions"):
        booster = xgboost.Booster({"nthread": threads}, model_file=path)
        wanted = {"pred_contribs" if job == "values" else "pred_interactions": True}
        return lambda X, _: booster.predict(
            xgboost.DMatrix(X, nthread=threads, enable_categorical=True), **wanted
        )

    peer = xgboost.XGBRegressor(n_jobs=threads)
    peer.load_model(path)
    if job == "dependence":
        return lambda X, _: partial_dependence(peer, X, [0], custom_values={0: GRID}).average[0]
    options = {"scoring": "neg_mean_squared_error", "n_repeats": SHUFFLES, "random_state": 0}
    return lambda X, y: permutation_importance(peer, X, y, **options).importances_mean
