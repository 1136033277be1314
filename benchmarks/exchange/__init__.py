"""Reading and writing the files of other libraries, beside those libraries."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

import bosky
from benchmarks.isolation import run_in_child
from benchmarks.markdown import Target, table, target_table
from benchmarks.options import Options

N_TREES, N_RUNS, GOAL = 1000, 5, 2
SUFFIXES = {"xgboost": [".json", ".ubj"], "lightgbm": [".txt"]}

Jobs = dict[str, dict[str, Callable[[], object]]]


def list_cases(options: Options) -> dict[str, str]:
    return {peer: peer for peer in SUFFIXES if {"bosky", peer} <= set(options.libraries)}


def measure(name: str, peer: str, options: Options) -> Iterator[dict]:
    with TemporaryDirectory() as folder:
        yield from run_in_child(partial(time_jobs, peer, Path(folder), options.repeats or N_RUNS))


def time_jobs(peer: str, folder: Path, n_runs: int) -> list[dict]:
    random = np.random.default_rng(0)
    X = random.normal(size=(5000, 8)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + random.normal(size=len(X))
    booster, load = (train_xgboost if peer == "xgboost" else train_lightgbm)(X, y)
    records = []
    for suffix in SUFFIXES[peer]:
        path, copy = folder / f"model{suffix}", folder / f"copy{suffix}"
        booster.save_model(path)
        model = bosky.load(path)
        jobs: Jobs = {"load": {"bosky": partial(bosky.load, path), peer: partial(load, path)}}
        if peer == "xgboost":
            jobs["write"] = {
                "bosky": partial(model.export, copy),
                peer: partial(booster.save_model, copy),
            }
        for job, calls in jobs.items():
            seconds: dict[str, list[float]] = {library: [] for library in calls}
            for library in list(calls) * n_runs:
                start = perf_counter()
                calls[library]()
                seconds[library].append(perf_counter() - start)
            nodes = len(model.forest.left)
            records.append({"case": f"{job} {suffix}", "nodes": nodes, "seconds": seconds})
    return records


def train_xgboost(X: np.ndarray, y: np.ndarray) -> tuple:
    import xgboost

    xgboost.set_config(nthread=1)
    parameters = {"max_depth": 12, "learning_rate": 0.003, "max_bin": 64}
    booster = xgboost.train(parameters, xgboost.DMatrix(X, y), N_TREES)
    return booster, lambda path: xgboost.Booster(model_file=path)


def train_lightgbm(X: np.ndarray, y: np.ndarray) -> tuple:
    import lightgbm

    parameters = {"num_leaves": 500, "min_data_in_leaf": 2, "learning_rate": 0.003, "max_bin": 63}
    parameters |= {"num_threads": 1, "verbose": -1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(X, y), N_TREES)
    return booster, lambda path: lightgbm.Booster(model_file=path)


def report(records: list[dict]) -> str:
    rows, targets = [], []
    for record in records:
        (_, ours), (peer, theirs) = ((name, median(t)) for name, t in record["seconds"].items())
        rows.append([record["case"], f"{record['nodes']:,}", f"{ours:.3f}", peer, f"{theirs:.3f}"])
        ratio = theirs / ours
        targets.append(Target(record["case"], f">= {GOAL}x {peer}", f"{ratio:.2f}x", ratio >= GOAL))
    times = table(["Job", "Nodes", "Seconds", "Peer", "Peer's seconds"], rows)
    title = f"## Other libraries' files, of {N_TREES:,} deep trees"
    return "\n\n".join([title, times, "### Targets", target_table(targets)])
