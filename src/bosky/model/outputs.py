"""Classifiers of one target or several. Their outputs are each target's classes in turn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def classes_by_output(classes: Any) -> list[NDArray[Any]]:
    """The labels of each target, whether `classes` is one array or a list of them."""
    return classes if isinstance(classes, list) else [classes]


def split_shares(shares: NDArray[np.float64], classes: Any) -> Any:
    """(rows, outputs) as it is for one target, and as a list of (rows, classes) for several."""
    if not isinstance(classes, list):
        return shares
    ends = np.cumsum([len(labels) for labels in classes[:-1]])
    return [part.copy() for part in np.split(shares, ends, axis=1)]


def choose_labels(shares: NDArray[np.float64], classes: Any) -> NDArray[Any]:
    """The likeliest label (the first, in a tie): (rows,), or (rows, targets) for several."""
    if not isinstance(classes, list):
        return np.asarray(classes.take(shares.argmax(axis=1)))
    columns = list(map(choose_labels, split_shares(shares, classes), classes))
    if len({column.dtype.kind for column in columns}) > 1:  # NumPy would turn numbers into text.
        columns = [column.astype(object) for column in columns]
    return np.stack(columns, axis=1)
