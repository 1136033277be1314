"""Training rows for an estimator that adds to its earlier model."""

import warnings
from typing import Any

from bosky.data.table import read_table
from bosky.data.targets import encode_labels
from bosky.estimators.classical.members import Members
from bosky.estimators.inputs import Training
from bosky.model.model import Model
from bosky.model.outputs import classes_by_output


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


def check_continuation(earlier: Members, kind: Any, n_members: int, votes_hard: bool) -> None:
    n_earlier = len(earlier.origins)
    if n_members < n_earlier:
        raise ValueError(
            f"n_estimators={n_members} is below the {n_earlier} that warm_start keeps."
        )
    if votes_hard != earlier.votes_hard:
        raise ValueError("warm_start cannot change voting.")
    if kind is not type(earlier):
        raise ValueError("warm_start cannot mix bosky's decision trees with another estimator.")
    if n_members == n_earlier:
        warnings.warn("warm_start adds nothing unless n_estimators has risen.", stacklevel=3)


def read_as_before(earlier: Members, X: Any, training: Training, wants_score: bool) -> Training:
    """New members must number the columns, levels and classes as the earlier ones do."""
    if training.classes is None:
        if (n_outputs := training.target_columns.shape[1]) != earlier.width:
            raise ValueError(f"warm_start needs {earlier.width} outputs, but y has {n_outputs}.")
    else:
        old, new = (
            [c.tolist() for c in classes_by_output(it.classes)] for it in (earlier, training)
        )
        if old != new:
            raise ValueError(f"warm_start needs the classes {old!s:.100}, but y has {new!s:.100}.")
    if wants_score and any(it.n_given_rows != training.n_given_rows for it in earlier.origins):
        raise ValueError("oob_score needs the same rows in every fit that warm_start keeps.")
    if training.sample.table.schema == earlier.schema:
        return training
    table = read_table(X, earlier.schema)
    table = table if training.kept_rows is None else table.take(training.kept_rows)
    return training._replace(sample=training.sample._replace(table=table))
