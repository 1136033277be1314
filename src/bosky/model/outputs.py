"""From margins to what the user asked for: numbers, labels or probabilities.

With several targets, the outputs are each one's classes in turn, or under a binary link one each.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.links import BINARY_LINKS, LINKS, Floats, Link, clip_shares, logistic, two_steps


def to_numbers(margins: Floats, link: str) -> Floats:
    return drop_lone_axis(LINKS[link](margins))


def drop_lone_axis(numbers: Floats) -> Floats:
    return numbers[:, 0] if numbers.shape[1] == 1 else numbers


def to_labels(margins: Floats, link: str, classes: Any) -> NDArray[Any]:
    if not _has_output_per_target(margins.shape[1], link, classes):
        return choose_labels(margins, classes)
    if not isinstance(classes, list):
        return np.asarray(classes.take(margins[:, 0] > 0))
    return _join_labels([labels.take(own > 0) for labels, own in zip(classes, margins.T)])


def to_probabilities(margins: Floats, link: str, classes: Any) -> Any:
    shares = link_to_shares(margins.shape[1], link, classes)(margins)
    return split_shares(shares, classes) if link == "identity" else shares


def link_to_shares(n_outputs: int, link: str, classes: Any) -> Link:
    """What turns a classifier's margins into probabilities."""
    if link == "identity":
        return clip_shares
    if isinstance(classes, list) or not _has_output_per_target(n_outputs, link, classes):
        return LINKS[link]
    return logistic if link == "logistic" else two_steps


def _has_output_per_target(n_outputs: int, link: str, classes: Any) -> bool:
    return link in BINARY_LINKS and n_outputs == len(classes_by_output(classes))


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
