"""The booster from the command line, out of core and on a cluster, by those suites' own means."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.metrics import log_loss

from benchmarks import command_line
from benchmarks.boosting.libraries import Settings
from benchmarks.cluster.race import HOST, TRAINERS, share_out
from benchmarks.matrix.cases import Case
from benchmarks.matrix.learners import DEPTH
from benchmarks.matrix.turns import take_turns
from benchmarks.objectives.cases import Rows
from benchmarks.options import Options
from benchmarks.out_of_core import libraries as out_of_core
from benchmarks.race import WARM_UP_ROUNDS

N_FILES, LEAST_LIMIT, TIMES_THE_LIMIT = 4, 4_000_000, 4


def race_commands(
    case: Case, training: Rows, test: Rows, threads: int, options: Options, folder: Path
) -> dict[str, dict]:
    """Whole processes, on a CSV file. They grow as many trees as in their own suite."""
    libraries = [one for one in ("bosky", "xgboost") if one in options.libraries]
    for column, levels in training.X.select_dtypes("str").items():  # XGBoost refuses new ones.
        test = test.take(np.flatnonzero(test.X[column].isin(levels.dropna().unique())))
    for name, rows in {"training.csv": training, "test.csv": test}.items():
        flags = dict.fromkeys(rows.X.select_dtypes(bool), int)  # Text, to the peer's script.
        frame = rows.X.astype(flags).assign(target=rows.y)
        csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), folder / name)

    def run(library: str, command: str, name: str) -> None:
        command_line.run(library, command, folder / name, threads)

    def race(command: str) -> dict[str, dict]:
        calls = {one: partial(run, one, command, "training.csv") for one in libraries}
        return take_turns(calls, options.repeats)

    run("bosky", "train", "test.csv")  # Fills the caches.
    fits = race("train")
    for library in libraries:
        run(library, "predict", "test.csv")
        shares = pd.read_csv(folder / f"{library}.csv")["probability_1"]
        fits[library]["loss"] = log_loss(test.y, shares)
    return {"fit": fits, "predict": race("predict")}


def race_out_of_core(
    case: Case, training: Rows, test: Rows, threads: int, options: Options, folder: Path
) -> dict[str, dict]:
    """From Parquet files."""
    frame = pd.DataFrame(training.X).add_prefix("x").assign(y=training.y)
    files = [folder / f"{part}.parquet" for part in range(N_FILES)]
    for path, rows in zip(files, np.array_split(frame.index, N_FILES), strict=True):
        frame.iloc[rows].to_parquet(path, index=False, use_dictionary=False)
    pa.set_cpu_count(threads)
    limit = max(LEAST_LIMIT, training.X.nbytes // TIMES_THE_LIMIT)

    def train(library: str, settings: Settings) -> Any:
        return out_of_core.TRAINERS[library](files, settings, limit, lambda: None)

    trainers = {library: partial(train, library) for library in ("bosky", "xgboost")}
    test = test._replace(X=pd.DataFrame(test.X).add_prefix("x"))
    return race_trainers(trainers, Settings(2, DEPTH, None, threads, case.trees), test, options)


def race_on_cluster(
    case: Case, training: Rows, test: Rows, threads: int, options: Options, folder: Path
) -> dict[str, dict]:
    """Each thread is a worker process, which already holds its rows."""
    from distributed import Client, LocalCluster

    local = {"host": HOST, "dashboard_address": f"{HOST}:0"}
    with (
        LocalCluster(n_workers=max(2, threads), threads_per_worker=1, **local) as workers,
        Client(workers) as client,
    ):
        X, y = (share_out(client, array) for array in training[:2])
        trainers = {name: partial(train, client, X, y) for name, train in TRAINERS.items()}
        return race_trainers(trainers, Settings(2, DEPTH, None, 1, case.trees), test, options)


def race_trainers(
    trainers: dict[str, Any], settings: Settings, test: Rows, options: Options
) -> dict[str, dict]:
    libraries, fitted = [one for one in trainers if one in options.libraries], {}

    def fit(library: str, rounds: int) -> None:
        fitted[library] = trainers[library](settings._replace(rounds=rounds))

    for library in libraries:
        fit(library, WARM_UP_ROUNDS)
    fits = take_turns(
        {one: partial(fit, one, settings.rounds) for one in libraries}, options.repeats
    )
    for library, model in fitted.items():
        fits[library]["loss"] = model and log_loss(test.y, model.predict_proba(test.X))
    return {"fit": fits}


RACES = {"command-line": race_commands, "out-of-core": race_out_of_core, "dask": race_on_cluster}
