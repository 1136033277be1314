"""`bosky predict`: a batch at a time, so that the size of the table does not matter."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from bosky.cli.applying import open_table
from bosky.cli.console import progress, say
from bosky.cli.writers import choose_writer
from bosky.data.files.options import Batch, Options, Roles
from bosky.data.levels import as_levels
from bosky.data.values import Array
from bosky.model.atomic import write_atomically
from bosky.model.explain.outputs import name_outputs
from bosky.model.explain.summary import count
from bosky.model.file import load
from bosky.model.model import Model
from bosky.runtime.team import count_threads

_BATCH_BYTES = 2**23
_MAX_RESULT_CELLS = 2**21

Columns = list[tuple[str, Any]]


class Extras(NamedTuple):
    ids: tuple[str, ...]
    coverage: float | None
    has_shap: bool


def run_predict(
    path: str,
    paths: list[str],
    options: Options,
    extras: Extras,
    out: Path | None,
    threads: int | None,
    as_json: bool,
) -> None:
    write = choose_writer(out, as_json)
    model, n_threads = load(path), count_threads(threads)
    if extras.coverage is not None and not (model.calibrations and model.n_outputs == 1):
        raise ValueError("--interval needs a regressor of one target, trained with held-out rows.")
    reader = open_table(model, paths, options, Roles(ids=extras.ids), n_threads)
    n_bytes = _BATCH_BYTES * min(1 + len(model.schema) // 200, 8)  # Each column has its overhead.
    n_rows = 0

    def predict_batches() -> Iterator[Any]:
        nonlocal n_rows
        with progress("Predicting", "rows") as advance:
            for batch in reader.batches(n_bytes):
                for part in _divide(batch, model, extras):
                    table = _predict(model, part, extras, n_threads)
                    n_rows += len(table)
                    advance(len(table))
                    yield table

    if out is None:
        sys.stdout.buffer.writelines(write(predict_batches()))
    else:
        write_atomically(out, write(predict_batches()))
        say(f"Wrote {count(n_rows, 'prediction')} to {out}.")


def _divide(batch: Batch, model: Model, extras: Extras) -> Iterator[Batch]:
    """With many classes, or SHAP values of sparse rows, results far outgrow their input."""
    width = model.n_outputs * (len(model.schema) + 1 if extras.has_shap else 1)
    step = max(1, _MAX_RESULT_CELLS // width)
    for start in range(0, batch.X.shape[0], step):
        rows = slice(start, start + step)
        yield batch._replace(
            X=batch.X[rows], ids={name: own[rows] for name, own in batch.ids.items()}
        )


def _predict(model: Model, batch: Batch, extras: Extras, n_threads: int) -> Any:
    X = batch.X
    if model.classes is None or isinstance(model.classes, list):
        columns = _name_predictions(model.predict(X, n_jobs=n_threads))
    else:
        shares = model.predict_proba(X, n_jobs=n_threads)
        columns = [("prediction", pa.array(model.classes).take(shares.argmax(axis=1)))]
        columns += zip((f"probability_{label}" for label in as_levels(model.classes)), shares.T)
    if extras.coverage is not None:
        bounds = model.predict_interval(X, coverage=extras.coverage, n_jobs=n_threads)
        columns += zip(["lower", "upper"], bounds.T)
    if extras.has_shap:
        columns += _name_shap_values(model, model.shap_values(X, n_jobs=n_threads))
    taken = {name for name, _ in columns}
    columns += [("input_" * (name in taken) + name, ids) for name, ids in batch.ids.items()]
    return pa.table([values for _, values in columns], [name for name, _ in columns])


def _name_predictions(predictions: Array) -> Columns:
    if predictions.ndim == 1:
        return [("prediction", predictions)]
    return [(f"prediction_{number}", own) for number, own in enumerate(predictions.T, 1)]


def _name_shap_values(model: Model, values: Array) -> Columns:
    names = [*model.schema.names, "(bias)" if "bias" in model.schema.names else "bias"]
    prefixes = ["shap"] if values.ndim == 2 else [f"shap_{own}" for own in name_outputs(model)]
    titles = [f"{prefix}_{name}" for prefix in prefixes for name in names]
    return list(zip(titles, values.reshape(len(values), -1).T))
