"""Columns and rows that would make the scores look better, or worse, than they are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bosky.cli.console import say
from bosky.cli.examples import Examples
from bosky.cli.flags import Task
from bosky.data.files.names import numbered_name
from bosky.data.schema import Kind, list_some
from bosky.data.source import read_source
from bosky.data.values import Array, Values

_MIN_ROWS, _MAX_ROWS = 20, 20_000
_LEAK = 0.02  # The share of the target's variation that a leaking column leaves unexplained.


def drop_idle_columns(X: Any, names: Sequence[str], has_header: bool) -> Any:
    """Without the columns that are empty, or that a program added to number the rows."""
    unnamed = set(map(numbered_name, range(len(names)))) if has_header else set()
    empty = [name for name in X.column_names if X[name].null_count == len(X)]
    if named := [name for name in empty if name not in unnamed]:
        say(f"Left out the empty columns {list_some(named)}.")
    X = X.drop_columns(empty)
    if numbered_name(0) in unnamed.intersection(X.column_names) and _is_identifier(X[0], 0):
        say("Left out the first column, which has no name and differs in every row.")
        X = X.remove_column(0)
    if not X.num_columns:
        raise ValueError("Every column but the target is empty.")
    return X


def warn_of_identifiers(X: Any) -> None:
    if found := [name for name in X.column_names if _is_identifier(X[name], _MIN_ROWS)]:
        say(f"These columns look like identifiers: {list_some(found)}. See --id and --ignore.")


def find_leaks(examples: Examples, task: Task, positions: Sequence[int]) -> list[int]:
    """Which of these columns predict the target almost perfectly, each on its own."""
    n_rows = len(examples.y)
    if n_rows < _MIN_ROWS:
        return []
    rows = np.random.default_rng(0).choice(n_rows, min(n_rows, _MAX_ROWS), replace=False)
    sample, has_classes = examples.take(rows), task is Task.CLASSIFICATION
    y = sample.y.dictionary_encode().indices if has_classes else sample.y.cast(pa.float64(), False)
    source = read_source(sample.X)
    return [i for i in positions if _gives_away(source.column(i), y.to_numpy(), has_classes)]


def _gives_away(values: Values, y: Array, has_classes: bool) -> bool:
    """Sort the rows by the column: do neighbours then have the same target, as at random not?"""
    is_text = values.kind is Kind.CATEGORY
    cells = values.spread(
        1.0 * np.arange(len(values.array)) if is_text else values.array.astype(float)
    )
    order = np.argsort(cells, kind="stable")
    cells, y = np.nan_to_num(cells[order], nan=np.inf), y[order]
    is_pair = cells[1:] == cells[:-1] if is_text else np.ones(len(y) - 1, bool)
    if 2 * is_pair.sum() < len(y):
        return False
    if not has_classes:
        y = y / (np.abs(y).max() or 1)
        return bool(np.mean(np.diff(y)[is_pair] ** 2) < _LEAK * 2 * y.var())
    counts = np.bincount(y)
    by_chance = is_pair.sum() * (1 - np.square(counts / len(y)).sum())
    # Even in a perfect order, each class must give way to the next.
    changes = np.count_nonzero(np.diff(y)[is_pair]) - (0 if is_text else len(counts) - 1)
    return bool(changes < _LEAK * by_chance and by_chance > 2 * len(counts))


def _is_identifier(column: Any, min_rows: int) -> bool:
    """Text that hardly ever repeats, or whole numbers that count the rows."""
    head = column[:_MAX_ROWS]
    if len(head) < min_rows or head.null_count:
        return False
    if pa.types.is_integer(head.type):
        numbers = head.to_numpy()
        is_distinct = len(np.unique(numbers)) == len(numbers)
        return is_distinct and (not min_rows or int(np.ptp(numbers)) == len(numbers) - 1)
    is_text = pa.types.is_dictionary(head.type) or head.type in (pa.string(), pa.large_string())
    return is_text and len(pc.unique(head)) > 0.95 * len(head)
