"""Training rows for an estimator that adds to its earlier model."""

from typing import Any

from bosky.data.table import read_table
from bosky.data.targets import encode_labels
from bosky.estimators.inputs import Training
from bosky.model.model import Model


def read_again(given: Training, X: Any, y: Any, earlier: Model) -> Training:
    """The same rows by the earlier model's columns, levels and classes, for a single output."""
    table, targets, rows = read_table(X, earlier.schema), given.sample.targets, given.kept_rows
    if earlier.classes is not None:
        targets = encode_labels(y, earlier.classes, "y", table.n_rows, rows)
        targets = targets if rows is None else targets[rows]
    sample = given.sample._replace(
        table=table if rows is None else table.take(rows), targets=targets
    )
    return given._replace(sample=sample, classes=earlier.classes)
