"""From `y` to what the engine learns: numbers, or each label's position among the classes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.targets import encode_labels, learn_labels, read_numbers
from bosky.estimators.checks import MAX_TARGET
from bosky.model.outputs import classes_by_output

# For a y that is more than columns of numbers or labels. It takes y, its name and the row count.
TargetReader = Callable[[Any, str, int], NDArray[np.float64]]
Rows = NDArray[np.int64] | None  # None stands for all.


def learn_classes(outputs: Sequence[Any], n_rows: int, rows: Rows) -> tuple[Any, NDArray[Any]]:
    """The classes that occur in `rows` (a list of them for several outputs), and their codes."""
    labels, codes = zip(*(learn_labels(output, n_rows, rows) for output in outputs))
    return labels[0] if len(labels) == 1 else list(labels), _join(codes)


def read_outputs(
    outputs: Sequence[Any], name: str, n_rows: int, classes: Any, rows: Rows
) -> NDArray[Any]:
    """Numbers, or codes among known `classes`, for all the rows. Only labels in `rows` count."""
    if classes is None:
        return _join([read_numbers(output, name, n_rows) for output in outputs])
    labelled = zip(outputs, classes_by_output(classes))
    return _join([encode_labels(*pair, name, n_rows, rows) for pair in labelled])


def find_weighted_rows(weights: NDArray[np.float64] | None) -> Rows:
    return None if weights is None or weights.all() else np.flatnonzero(weights)


def check_summable(numbers: NDArray[np.float64], name: str) -> None:
    if max(numbers.max(), -numbers.min()) > MAX_TARGET:
        raise ValueError(f"{name} must lie within ±{MAX_TARGET:g}, or sums of it would overflow.")


def _join(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return columns[0] if len(columns) == 1 else np.stack(columns, axis=1)
