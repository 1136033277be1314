"""What `train` and `cv` share: the rows, read and checked, and the learner to fit to them."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bosky.cli.console import say
from bosky.cli.describe import rank_columns
from bosky.cli.examples import Examples, drop_unlabelled, read_examples, settle_task
from bosky.cli.flags import Recipe, Task
from bosky.cli.learners import fit, make_estimator, read_settings
from bosky.cli.scores import Scores, predict_for_scoring, score
from bosky.cli.suspects import drop_idle_columns, find_leaks, warn_of_identifiers
from bosky.data.files.opening import Reader, open_for_training, record_reading
from bosky.data.files.options import Batch, Options
from bosky.data.streams.part import Part
from bosky.data.streams.scan import BATCHES_IN_LIMIT, MAX_BATCH_BYTES, read_size, scan
from bosky.data.values import Array
from bosky.model.calibration import Calibration
from bosky.model.intervals import has_intervals
from bosky.model.model import Model
from bosky.runtime.team import count_threads

_SUSPECTS = 10  # The top columns, among which one that leaks is bound to be.


class Job(NamedTuple):
    examples: Examples
    task: Task
    estimator: Any
    record: dict[str, Any]
    n_threads: int
    is_on_disk: bool

    def fit_and_score(self, is_held: Array) -> tuple[Model, Scores]:
        model = fit(self.estimator, self.task, self._without(is_held))
        held = self.examples.take(np.flatnonzero(is_held))
        with warnings.catch_warnings(action="ignore"):  # Rare levels are bound to be unseen.
            predictions = predict_for_scoring(model, held.X, self.n_threads)
        return model, score(model, predictions, held)

    def calibrate(self, model: Model, is_held: Array) -> tuple[Calibration, ...]:
        """For intervals, if the learner brings none. A model of more rows errs a little less."""
        if model.calibrations or self.task is not Task.REGRESSION or not has_intervals(model):
            return ()
        held = self.examples.take(np.flatnonzero(is_held))
        with warnings.catch_warnings(action="ignore"):
            return model.calibrate(held.X, held.y, held.weights, n_jobs=self.n_threads).calibrations

    def warn_of_leaks(self, model: Model) -> list[str]:
        names = model.schema.names
        positions = [names.index(name) for name in list(rank_columns(model))[:_SUSPECTS]]
        leaks = [names[position] for position in find_leaks(self.examples, self.task, positions)]
        for name in leaks:
            say(
                f"Warning: column {name!r} alone gives the target away. If it will not be known "
                f"when you predict, the scores are too good: pass --ignore {name!r}."
            )
        return leaks

    def _without(self, is_held: Array) -> Examples:
        if not self.is_on_disk:
            return self.examples.take(np.flatnonzero(~is_held), self.n_threads)
        # A row of weight zero is as good as absent, and the columns need not be copied.
        weights = self.examples.weights
        return self.examples._replace(weights=~is_held * (1.0 if weights is None else weights))


@contextlib.contextmanager
def prepare(
    paths: list[str], options: Options, recipe: Recipe, threads: int | None
) -> Iterator[Job]:
    """The memory limit holds within the block."""
    settings = read_settings(recipe)
    n_threads = count_threads(settings.get("n_jobs", threads))
    reader = open_for_training(paths, recipe.roles, options, n_threads)
    if reader.roles.target is None:
        raise ValueError("Name the column to predict with --target.")
    with _read(reader, recipe.memory_limit) as batch:
        examples, record = read_examples(batch, reader.roles), record_reading(reader, options)
        if isinstance(examples.X, pa.Table):
            X = drop_idle_columns(examples.X, record["columns"], record["header"])
            examples = examples._replace(X=X)
            warn_of_identifiers(X)
        objective = settings.get("objective")
        task, examples = settle_task(examples, reader.roles.target, recipe.task, objective)
        estimator = make_estimator(recipe.learner, task, settings, recipe.seed, n_threads)
        yield Job(examples, task, estimator, record, n_threads, recipe.memory_limit is not None)


@contextlib.contextmanager
def _read(reader: Reader, memory_limit: str | None) -> Iterator[Batch]:
    if memory_limit is None:
        batch = reader.read()
        pa.default_memory_pool().release_unused()  # The file's text, which training can use.
        yield batch
        return
    n_bytes = min(read_size(memory_limit) // BATCHES_IN_LIMIT, MAX_BATCH_BYTES)
    batches = drop_unlabelled(reader.batches(n_bytes), reader.roles)
    parts = (Part(own.X, own.target, own.weight, qid=own.query) for own in batches)
    rows = scan(parts, memory_limit=memory_limit)
    stored = rows.store()
    with rows.within_limit():
        yield Batch(stored.X, stored.y, stored.sample_weight, stored.qid, {})
