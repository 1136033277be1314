"""Saving and loading: our own file and other libraries', beside those libraries, on one thread."""

import pickle
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

import bosky
from benchmarks.isolation import run_in_child
from benchmarks.markdown import Target, table, target_table
from benchmarks.options import Options

GOAL = 2
RUNS = {"small": 31, "large": 7}

Call = Callable[[Path], object]
Jobs = Iterator[tuple[str, Path, Call, Call]]  # A title, a file, our call and the peer's.


def list_cases(options: Options) -> dict[str, tuple[str, str]]:
    peers = [peer for peer in PEERS if {"bosky", peer} <= set(options.libraries)]
    return {f"{peer}-{size}": (peer, size) for peer in peers for size in RUNS}


def measure(name: str, case: tuple[str, str], options: Options) -> Iterator[dict]:
    peer, size = case
    with TemporaryDirectory() as folder:
        n_runs = options.repeats or RUNS[size]
        yield from run_in_child(partial(time_jobs, peer, size, Path(folder), n_runs))


def time_jobs(peer: str, size: str, folder: Path, n_runs: int) -> list[dict]:
    model, jobs = PEERS[peer](size == "large", folder)
    records = []
    for title, path, *calls in jobs:
        seconds: list[list[float]] = [[], []]
        for _ in range(1 + n_runs):
            for call, times in zip(calls, seconds):
                if title.startswith("save") and "over" not in title:
                    path.unlink(missing_ok=True)
                start = perf_counter()
                call(path)
                times.append(perf_counter() - start)
        ours, theirs = (median(times[1:]) for times in seconds)
        facts = {"case": title, "peer": peer, "nodes": len(model.forest.left)}
        records.append(facts | {"seconds": ours, "peer_seconds": theirs})
    return records


def draw_table(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 8)).astype(np.float32)
    return X, X[:, 0] * X[:, 1] + random.normal(size=n_rows)


def list_own_jobs(model: bosky.Model, theirs: Path, save: Call, load: Call) -> Jobs:
    """Against the peer's fastest format."""
    ours = theirs.with_suffix(".bosky")
    model.save(ours)
    yield "load our own", ours, bosky.load, lambda _: load(theirs)
    yield "save our own", theirs.with_stem("copy"), model.save, save
    yield "save our own over a file", ours, model.save, lambda _: save(theirs)


def prepare_xgboost(is_large: bool, folder: Path) -> tuple[bosky.Model, Jobs]:
    import xgboost

    xgboost.set_config(nthread=1)
    depth, rate, n_trees = (12, 0.003, 500) if is_large else (6, 0.1, 100)
    parameters = {"max_depth": depth, "learning_rate": rate, "max_bin": 64}
    booster = xgboost.train(parameters, xgboost.DMatrix(*draw_table(5000)), n_trees)
    paths = [folder / "model.json", folder / "model.ubj"]
    for path in paths:
        booster.save_model(path)
    model = bosky.load(paths[-1])

    def load(path: Path) -> Any:
        return xgboost.Booster(model_file=path)

    def list_jobs() -> Jobs:
        for path in paths:
            yield f"load {path.suffix}", path, bosky.load, load
            yield f"save {path.suffix}", path.with_stem("copy"), model.export, booster.save_model
        yield from list_own_jobs(model, paths[-1], booster.save_model, load)

    return model, list_jobs()


def prepare_lightgbm(is_large: bool, folder: Path) -> tuple[bosky.Model, Jobs]:
    import lightgbm

    n_leaves, rate, n_trees = (500, 0.003, 500) if is_large else (31, 0.1, 100)
    parameters = {"num_leaves": n_leaves, "learning_rate": rate, "min_data_in_leaf": 2}
    parameters |= {"max_bin": 63, "num_threads": 1, "verbose": -1}
    path = folder / "model.txt"
    lightgbm.train(parameters, lightgbm.Dataset(*draw_table(5000)), n_trees).save_model(path)
    job = "load .txt", path, bosky.load, lambda path: lightgbm.Booster(model_file=path)
    return bosky.load(path), iter([job])


def prepare_forest(is_large: bool, folder: Path) -> tuple[bosky.Model, Jobs]:
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(40 if is_large else 100, max_features=2, random_state=0)
    model = bosky.Model.from_sklearn(forest.fit(*draw_table(30_000 if is_large else 500)))

    def save(path: Path) -> None:
        with path.open("wb") as stream:
            pickle.dump(forest, stream, pickle.HIGHEST_PROTOCOL)

    def load(path: Path) -> Any:
        with path.open("rb") as stream:
            return pickle.load(stream)

    save(path := folder / "model.pickle")
    return model, list_own_jobs(model, path, save, load)


PEERS = {"xgboost": prepare_xgboost, "lightgbm": prepare_lightgbm, "scikit-learn": prepare_forest}


def report(records: list[dict]) -> str:
    rows, targets = [], []
    for record in records:
        job, peer, nodes = record["case"], record["peer"], f"{record['nodes']:,}"
        ours, theirs = record["seconds"], record["peer_seconds"]
        rows.append([job, nodes, f"{1e3 * ours:.2f}", peer, f"{1e3 * theirs:.2f}"])
        ratio = theirs / ours
        goal = f">= {GOAL}x {peer}"
        targets.append(Target(f"{job}, {nodes} nodes", goal, f"{ratio:.2f}x", ratio >= GOAL))
    return "\n\n".join(
        [
            "## Model files",
            "Our own file is set beside XGBoost's UBJSON and a pickle of scikit-learn's forest. "
            "Over an earlier file, bosky waits for the disk to have the new one, as no peer does.",
            table(["Job", "Nodes", "Milliseconds", "Peer", "Peer's milliseconds"], rows),
            "### Targets",
            target_table(targets),
        ]
    )
