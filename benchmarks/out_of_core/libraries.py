"""Each library's way from Parquet files to a model."""

import ctypes
import gc
import re
import threading
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from benchmarks.boosting.libraries import Settings, make_bosky, make_xgboost

SAMPLING_SECONDS = 0.005

OnTree = Callable[[], None]


def train_scan(files: list[Path], settings: Settings, limit: int, on_tree: OnTree) -> None:
    from bosky import scan

    estimator = make_bosky(settings).set_params(callbacks=[lambda _: on_tree()])
    estimator.fit(scan(files, "y", memory_limit=limit))


def train_in_memory(files: list[Path], settings: Settings, _: int, on_tree: OnTree) -> None:
    from pyarrow.parquet import read_table

    table = read_table(files)
    estimator = make_bosky(settings).set_params(callbacks=[lambda _: on_tree()])
    estimator.fit(table.drop_columns("y"), table["y"])


def train_xgboost(files: list[Path], settings: Settings, _: int, on_tree: OnTree) -> None:
    """A file is a batch, since it is faster with large ones. It has no limit to set."""
    import xgboost
    from pyarrow.parquet import read_table

    class Files(xgboost.DataIter):
        def reset(self) -> None:
            self.rest = iter(files)

        def next(self, give: Callable) -> bool:
            if path := next(self.rest, None):
                table = read_table(path)
                give(data=table.drop_columns("y"), label=table["y"].to_numpy())
            return path is not None

    class Clock(xgboost.callback.TrainingCallback):
        def after_iteration(self, *_: object) -> None:
            on_tree()

    with TemporaryDirectory() as folder:
        batches = Files(cache_prefix=f"{folder}/pages")
        batches.reset()
        pages = xgboost.ExtMemQuantileDMatrix(batches, nthread=settings.threads)
        parameters = make_xgboost(settings).get_xgb_params()
        xgboost.train(parameters, pages, settings.rounds, callbacks=[Clock()])
        del pages  # It removes its own files.


TRAINERS = {"bosky": train_scan, "bosky-in-memory": train_in_memory, "xgboost": train_xgboost}


def measure_run(library: str, _: bool, files: list[Path], settings: Settings, limit: int) -> dict:
    """Its "seconds" are those of the whole fit, and the median for a tree."""
    import pyarrow

    pyarrow.set_cpu_count(settings.threads)
    train, ends = TRAINERS[library], []
    train(files[:1], settings._replace(rounds=2), limit, lambda: None)
    with MemoryWatch() as watch:
        start = perf_counter()
        train(files[1:], settings, limit, lambda: ends.append(perf_counter()))
        seconds = perf_counter() - start
    return {"seconds": [seconds, float(np.median(np.diff(ends)))], "bytes": watch.most}


class MemoryWatch(threading.Thread):
    """The most anonymous memory beyond that at the start. Linux keeps no such mark itself."""

    def __enter__(self) -> "MemoryWatch":
        from pyarrow import default_memory_pool

        gc.collect()
        default_memory_pool().release_unused()
        ctypes.CDLL(None).malloc_trim(0)
        self._first, self.most, self._has_ended = _own_memory(), 0, threading.Event()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended.set()
        self.join()

    def run(self) -> None:
        while not self._has_ended.wait(SAMPLING_SECONDS):
            self.most = max(self.most, _own_memory() - self._first)


def _own_memory() -> int:
    (kibibytes,) = re.findall(r"RssAnon:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)
