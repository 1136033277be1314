"""How much each of the user's columns matters in some rows, as an array in the schema's order."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.explain.cells import read_cells, replace_cells
from bosky.model.explain.inspection import Inspection
from bosky.model.explain.outputs import is_scored_by_error, name_objective, read_truth
from bosky.model.links import LINKS, Floats
from bosky.model.outputs import to_numbers, to_probabilities

Loss = Callable[[Floats], float]  # Of margins.

_CHUNK_VALUES = 2**22  # SHAP values that are held at once.


def average_shap_sizes(rows: Inspection) -> Floats:
    """The mean over rows and outputs of each column's absolute SHAP value."""
    n_rows, n_columns = rows.table.n_rows, rows.table.n_columns
    weights = np.ones(n_rows) if rows.weights is None else rows.weights
    sums, step = np.zeros(n_columns), max(1, _CHUNK_VALUES // (n_columns * rows.model.n_outputs))
    for chunk in np.split(np.arange(n_rows), range(step, n_rows, step)):
        sums += weights[chunk] @ np.abs(rows.take(chunk).find_shap()[..., :-1]).mean(axis=1)
    return np.asarray(sums / weights.sum())


def shuffle_columns(
    rows: Inspection, columns: NDArray[np.int64], loss: Loss, n_repeats: int, seed: int
) -> Floats:
    """How much the loss rises, on average, when the cells of one of `columns` change places."""
    table, random = rows.table, np.random.default_rng(seed)
    rises, unshuffled = np.zeros(table.n_columns), loss(rows.find_margins())
    # A row of weight 0 is as good as absent, so it lends its cells to no other.
    movable = np.arange(table.n_rows) if rows.weights is None else np.flatnonzero(rows.weights)
    order = np.arange(table.n_rows)
    for _ in range(n_repeats):
        order[movable] = random.permutation(movable)
        for column in columns.tolist():
            shuffled = replace_cells(table, column, read_cells(table, column)[order])
            rises[column] += (loss(rows.find_margins(shuffled)) - unshuffled) / n_repeats
    return rises


def read_loss(rows: Inspection, y: Any, loss: Any, sample_weight: Any) -> Loss:
    """The user's function of y and the predictions, or else the squared error."""
    model = rows.model
    if y is None:
        raise ValueError("y is needed: the true target of each row of X.")
    if loss is None:
        if not is_scored_by_error(model):
            raise ValueError(
                f"Squared error says nothing about a {name_objective(model)!r} model: "
                "give a function as loss."
            )
        return squared_error(rows, read_truth(model, y, rows.table.n_rows))
    if not callable(loss):
        raise TypeError(f"loss must be a function of y and the predictions, not {loss!r:.60}.")
    options = {} if sample_weight is None else {"sample_weight": sample_weight}

    def call(margins: Floats) -> float:
        if model.classes is None:
            return float(loss(y, to_numbers(margins, model.link), **options))
        return float(loss(y, to_probabilities(margins, model.link, model.classes), **options))

    return call


def squared_error(rows: Inspection, truth: Floats) -> Loss:
    """The mean over rows and outputs. For probabilities, this is the Brier score."""
    link = LINKS[rows.model.link]
    return lambda margins: float(rows.average(np.square(link(margins) - truth)).mean())
