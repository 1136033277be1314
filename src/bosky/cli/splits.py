"""Which rows to hold out. Classes keep their shares, and a query's rows stay together."""

import numpy as np

from bosky.cli.examples import Examples
from bosky.cli.flags import Task
from bosky.data.values import Array


def deal_folds(examples: Examples, task: Task, n_folds: int, seed: int) -> Array:
    """The fold of each row."""
    places, n_units = _shuffle(examples, task, seed)
    if n_folds > n_units:
        units = "rows" if examples.queries is None else "queries"
        raise ValueError(f"--folds is {n_folds}, but there are only {n_units} {units}.")
    return places % n_folds


def hold_out(examples: Examples, task: Task, share: float, seed: int) -> Array:
    """A mask of about this share of the rows. A class's only row is never among them."""
    places, _ = _shuffle(examples, task, seed)
    is_held = np.floor((places + 1) * share + 1e-9) > np.floor(places * share + 1e-9)
    if task is Task.CLASSIFICATION and examples.queries is None:
        labels = _number_labels(examples)
        is_held &= np.bincount(labels, ~is_held)[labels] > 0
    return np.asarray(is_held)


def _shuffle(examples: Examples, task: Task, seed: int) -> tuple[Array, int]:
    """The place of each row, or of its query, in a random order that keeps each class together."""
    random = np.random.default_rng(seed)
    if examples.queries is not None:
        n_queries = int(examples.queries.max()) + 1
        return random.permutation(n_queries)[examples.queries], n_queries
    order = random.permutation(len(examples.y))
    if task is Task.CLASSIFICATION:
        order = order[np.argsort(_number_labels(examples)[order], kind="stable")]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places, len(order)


def _number_labels(examples: Examples) -> Array:
    encoded = examples.y.dictionary_encode()
    # NumPy sorts short integers in linear time.
    return np.asarray(encoded.indices.to_numpy(), np.min_scalar_type(len(encoded.dictionary)))
