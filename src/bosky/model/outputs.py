"""From margins to what the user asked for: numbers, labels or probabilities.

With several targets, the outputs are each one's classes in turn, or under a binary link one each.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.links import BINARY_LINKS, LINKS, Floats, logistic


def to_numbers(margins: Floats, link: str) -> Floats:
    numbers = LINKS[link](margins)
    return numbers[:, 0] if numbers.shape[1] == 1 else numbers


def to_labels(margins: Floats, link: str, classes: Any) -> NDArray[Any]:
    if not _has_output_per_target(margins, link, classes):
        return choose_labels(margins, classes)
    if not isinstance(classes, list):
        return np.asarray(classes.take(margins[:, 0] > 0))
    return _join_labels([labels.take(own > 0) for labels, own in zip(classes, margins.T)])


def to_probabilities(margins: Floats, link: str, classes: Any) -> Any:
    if link == "identity":  # The leaves hold class shares, whose sums may round past 1.
        return split_shares(margins.clip(0, 1, out=margins), classes)
    if isinstance(classes, list) or not _has_output_per_target(margins, link, classes):
        return LINKS[link](margins)
    if link == "logistic":
        return logistic(margins)
    return np.hstack([margins <= 0, margins > 0]).astype(np.float64)


def _has_output_per_target(margins: Floats, link: str, classes: Any) -> bool:
    return link in BINARY_LINKS and margins.shape[1] == len(classes_by_output(classes))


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
    return _join_labels(list(map(choose_labels, split_shares(shares, classes), classes)))


def _join_labels(columns: list[NDArray[Any]]) -> NDArray[Any]:
    if len({column.dtype.kind for column in columns}) > 1:  # NumPy would turn numbers into text.
        columns = [column.astype(object) for column in columns]
    return np.stack(columns, axis=1)
