"""Rows whose target is known, and the task that they set."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bosky.cli.console import say
from bosky.cli.flags import Task
from bosky.data.files.options import Batch, Roles
from bosky.data.targets import read_queries, read_weights
from bosky.data.values import Array

# Whole numbers are labels if there are at most so many, with so many rows each on average.
_MAX_NUMBERED_CLASSES, _MIN_CLASS_ROWS = 10, 5
_MAX_RARE_CLASSES = 20
_PROBED_ROWS = 2000
_OBJECTIVE_TASKS = {
    "binary": Task.CLASSIFICATION,
    "multi": Task.CLASSIFICATION,
    "rank": Task.RANKING,
}


class Examples(NamedTuple):
    X: Any
    y: Any  # An Arrow array.
    weights: Array | None
    queries: Array | None  # Numbered from 0.

    def take(self, rows: Array, n_threads: int = 1) -> "Examples":
        return Examples(*(_take(part, rows, n_threads) for part in self))


def drop_unlabelled(batches: Iterable[Batch], roles: Roles) -> Iterator[Batch]:
    """The rows that have a target."""
    n_rows = n_kept = 0
    for batch in batches:
        batch = batch._replace(target=_unpack(batch.target), ids={})
        is_absent = batch.target.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
        if is_absent.any():
            rows = np.flatnonzero(~is_absent)
            batch = Batch._make([*(_take(part, rows) for part in batch[:-1]), {}])
        n_rows, n_kept = n_rows + len(is_absent), n_kept + len(batch.target)
        yield batch
    if not n_kept:
        raise ValueError(f"Column {roles.target!r}, the target, has no values.")
    if n_kept < n_rows:
        say(
            f"Left out {n_rows - n_kept:,} of {n_rows:,} rows, in which {roles.target!r} is "
            "empty or has a mark of a missing value, such as NA."
        )


def read_examples(batch: Batch, roles: Roles) -> Examples:
    ((X, y, weight, query, _),) = drop_unlabelled([batch], roles)
    weights = read_weights(weight, f"Column {roles.weight!r}", len(y))
    queries = None if query is None else read_queries(query, f"Column {roles.query!r}", len(y))
    return Examples(X, y, weights, queries)


def settle_task(
    examples: Examples, target: str, given: Task | None, objective: Any
) -> tuple[Task, Examples]:
    """The task, which is stated, and the examples with a target of the type that it takes."""
    y, values = examples.y, _find_values(examples.y)
    is_number = pa.types.is_integer(y.type) or pa.types.is_floating(y.type)
    if pa.types.is_temporal(y.type):
        raise ValueError(
            f"Column {target!r} holds dates or times, which cannot be a target. "
            f"Turn them into numbers, or pass --text {target!r} to take each as a class."
        )
    if len(values) == 1:
        raise ValueError(f"Column {target!r} is always {values[0].as_py()!r}: nothing to learn.")
    is_whole = is_number and _are_whole(values.to_numpy())
    is_few = len(values) <= max(2, min(_MAX_NUMBERED_CLASSES, len(y) // _MIN_CLASS_ROWS))

    if given is not None:
        task, reason = given, "as asked"
    elif isinstance(objective, str):
        task = _OBJECTIVE_TASKS.get(objective.partition(":")[0], Task.REGRESSION)
        reason = f"for the objective {objective}"
    elif examples.queries is not None:
        task, reason = Task.RANKING, "as the rows have queries"
    elif not is_number and len(values) > max(_MAX_RARE_CLASSES, len(y) // 2):
        raise ValueError(
            f"Column {target!r} has {len(values):,} different texts in {len(y):,} rows, such as "
            f"{values[0].as_py()!r:.40}. If each is a class, pass --task classification."
        )
    else:
        task = Task.CLASSIFICATION if not is_number or (is_whole and is_few) else Task.REGRESSION
        amount = "many" if is_number and 2 * len(values) > _PROBED_ROWS else f"{len(values):,}"
        reason = f"as {target!r} has {amount} different {'numbers' if is_number else 'labels'}"

    if task is not Task.CLASSIFICATION and not (is_number or pa.types.is_boolean(y.type)):
        raise ValueError(
            f"For {task}, {target!r} must hold numbers, not {values[0].as_py()!r:.40}."
        )
    if task is Task.RANKING and examples.queries is None:
        raise ValueError("Ranking needs --query, the column that says which rows compete.")
    say(f"The task is {task}, {reason}." + " --task changes that." * (given is None))
    if task is Task.CLASSIFICATION and is_number:
        y = y.cast(pa.int64() if _are_whole(y.unique().to_numpy()) else pa.string())
    return task, examples._replace(y=y)


def _are_whole(numbers: Array) -> bool:
    return bool(((np.abs(numbers) < 2.0**63) & (numbers == np.floor(numbers))).all())


def _find_values(y: Any) -> Any:
    """The distinct values; or those of the first rows, if these are too many to be classes."""
    first = y[:_PROBED_ROWS].unique()
    return first if pa.types.is_primitive(y.type) and 2 * len(first) > _PROBED_ROWS else y.unique()


def _take(part: Any, rows: Array, n_threads: int = 1) -> Any:
    if isinstance(part, pa.Table):
        with ThreadPoolExecutor(n_threads) as pool:  # Arrow lets go of the GIL.
            columns = list(pool.map(lambda column: column.take(rows), part.columns))
        return pa.table(columns, schema=part.schema)
    if isinstance(part, pa.Array | pa.ChunkedArray):
        return part.take(rows)
    return None if part is None else part[rows]


def _unpack(column: Any) -> Any:
    """One array, in which only text has a dictionary."""
    if isinstance(column, np.ndarray):
        return pa.array(column)
    if pa.types.is_dictionary(column.type) and column.type.value_type != pa.string():
        column = column.cast(column.type.value_type)
    if pa.types.is_decimal(column.type):
        column = pc.cast(column, pa.string()).cast(pa.float64())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
