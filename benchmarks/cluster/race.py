"""The libraries take turns on one cluster."""

import os
from time import perf_counter
from typing import Any

from sklearn.metrics import log_loss

from benchmarks.boosting.libraries import Settings, make_bosky, make_lightgbm, make_xgboost
from benchmarks.datasets import GeneratedTable
from benchmarks.race import WARM_UP_ROUNDS

N_ROUNDS, HOST = 100, "127.0.0.1"


def train_bosky(client: Any, X: Any, y: Any, settings: Settings) -> Any:
    from bosky.dask import fit

    return fit(make_bosky(settings), X, y, client=client)


def train_xgboost(client: Any, X: Any, y: Any, settings: Settings) -> Any:
    from xgboost import collective, dask

    estimator = make_xgboost(settings)
    tracker = collective.Config(tracker_host_ip=HOST)
    pages = dask.DaskQuantileDMatrix(client, X, y)
    trained = dask.train(
        client, estimator.get_xgb_params(), pages, settings.rounds, coll_cfg=tracker
    )
    estimator.load_model(trained["booster"].save_raw())
    return estimator


def train_lightgbm(client: Any, X: Any, y: Any, settings: Settings) -> Any:
    from lightgbm import DaskLGBMClassifier

    parameters = make_lightgbm(settings, quantised=False).get_params()
    # On a cluster it estimates the counts of rows, and fails if a leaf may have none.
    parameters |= {"n_jobs": None, "min_child_samples": 20}
    return DaskLGBMClassifier(client=client, **parameters).fit(X, y).to_local()


TRAINERS = {"bosky": train_bosky, "xgboost": train_xgboost, "lightgbm": train_lightgbm}


def race(case: GeneratedTable, libraries: list[str], n_workers: int, n_runs: int) -> dict:
    from distributed import Client, LocalCluster

    os.dup2(2, 1)  # The peers' workers print, and the report must stay Markdown.
    data, settings = case.load(), Settings(case.n_classes, 6, None, 1, N_ROUNDS)
    results: dict[str, dict] = {library: {"seconds": []} for library in libraries}
    options = {"threads_per_worker": 1, "host": HOST, "dashboard_address": f"{HOST}:0"}
    with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster) as client:
        X, y = (share_out(client, array) for array in (data.X_train, data.y_train))
        warm = settings._replace(rounds=WARM_UP_ROUNDS)
        short = {library: TRAINERS[library](client, X, y, warm) for library in libraries}
        for library in libraries * n_runs:
            start = perf_counter()
            fitted = TRAINERS[library](client, X, y, settings)
            results[library]["seconds"].append(perf_counter() - start)
            results[library]["loss"] = log_loss(data.y_test, fitted.predict_proba(data.X_test))
            for name in ["bytes_sent", "round_trips"] if library == "bosky" else []:
                more = fitted.cluster_[name] - short[library].cluster_[name]
                results[library][name] = more / (N_ROUNDS - WARM_UP_ROUNDS)
    return {"results": results, "failures": {}}


def share_out(client: Any, array: Any) -> Any:
    """One equal chunk on each worker."""
    import dask.array as da
    import numpy as np

    workers = sorted(client.nthreads())
    return da.concatenate(
        [
            da.from_delayed(client.scatter(chunk, [worker]), chunk.shape, chunk.dtype)
            for chunk, worker in zip(np.array_split(array, len(workers)), workers, strict=True)
        ]
    )
