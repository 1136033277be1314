"""From the arguments of `fit` to a sample. A row of weight zero is dropped before all else."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from bosky.data.table import Table, learn_table
from bosky.data.targets import read_margins, read_weights, split_outputs
from bosky.ensembles.sample import Sample
from bosky.estimators.class_weights import apply_class_weights, read_class_weights
from bosky.estimators.targets import (
    TargetReader,
    check_summable,
    find_weighted_rows,
    learn_classes,
    read_outputs,
)
from bosky.model.outputs import classes_by_output


class Training(NamedTuple):
    """The rows that have weight, and how they relate to those that were given."""

    sample: Sample
    classes: Any  # None, an array, or with several outputs a list of arrays.
    n_given_rows: int
    kept_rows: NDArray[np.int64] | None  # None for all.
    class_weights: list[NDArray[np.float64]] | None = None  # Per output; already in the sample's.

    @property
    def rows(self) -> NDArray[np.int64]:
        """Where the sample's rows are in X."""
        return np.arange(self.n_given_rows) if self.kept_rows is None else self.kept_rows

    @property
    def target_columns(self) -> NDArray[Any]:
        """The targets as (rows, outputs), even if there is one output."""
        return self.sample.targets.reshape(self.sample.table.n_rows, -1)

    @property
    def n_classes(self) -> list[int] | None:
        """For each output."""
        return None if self.classes is None else list(map(len, classes_by_output(self.classes)))

    def with_margins(self, margins: Any, n_outputs: int) -> Sample:
        read = read_margins(margins, "base_margin", self.n_given_rows, n_outputs)
        if read is not None:
            check_summable(read, "base_margin")
            read = read if self.kept_rows is None else read[self.kept_rows]
        return self.sample._replace(margins=read)


def read_training(
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    has_classes: bool,
    several_outputs: bool = False,
    class_weight: Any = None,
    known_classes: Any = None,
    read_targets: TargetReader | None = None,
    learn: Callable[..., Table] = learn_table,
    **table_options: Any,
) -> Training:
    """A class that `class_weight` weighs 0 loses its rows, but stays among the classes.

    To go on from an earlier model, give its classes, and a `learn` that keeps its columns.
    """
    table = learn(X, **table_options)
    n_rows = table.n_rows
    weights = read_weights(sample_weight, "sample_weight", n_rows)
    rows = find_weighted_rows(weights)
    if weights is not None and rows is not None:
        weights = weights[rows]

    outputs, classes = split_outputs(y, "y", n_rows) if several_outputs else [y], known_classes
    if classes is not None and len(outputs) != (n_known := len(classes_by_output(classes))):
        raise ValueError(f"y must have {n_known} column(s), as it had for init_model.")
    if has_classes and classes is None:
        classes, targets = learn_classes(outputs, n_rows, rows)
    else:
        if read_targets:
            targets = read_targets(y, "y", n_rows)
        else:
            targets = read_outputs(outputs, "y", n_rows, classes, rows)
        targets = targets if rows is None else targets[rows]
    if not (has_classes or read_targets):
        check_summable(targets, "y")
    if len(getattr(y, "shape", ())) == 2 and targets.ndim == 1 and not several_outputs:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected.",
            DataConversionWarning,
            stacklevel=2,
        )

    by_class = None
    if class_weight is not None:
        by_class = read_class_weights(class_weight, classes, targets)
        weights = apply_class_weights(by_class, targets, weights)
        if (kept := find_weighted_rows(weights)) is not None:
            rows = kept if rows is None else rows[kept]
            targets, weights = targets[kept], weights[kept]
    if rows is not None:
        table = learn(X, rows=rows, **table_options)
    return Training(Sample(table, targets, weights), classes, n_rows, rows, by_class)


def share_labels(training: Training) -> Training:
    """In a table of indicators, give a column that has only one of the two labels the other too."""
    if not isinstance(training.classes, list) or set(training.n_classes or ()) <= {2}:
        return training
    both = max(training.classes, key=len)
    both = np.array([0, 1], both.dtype) if len(both) == 1 and both[0] in (0, 1) else both
    classes, targets = list(training.classes), training.sample.targets.copy()
    for column, own in enumerate(classes):
        if len(own) == 1 and len(both) == 2 and own[0] in both.tolist():
            classes[column], targets[:, column] = both, both.tolist().index(own[0])
    return training._replace(classes=classes, sample=training.sample._replace(targets=targets))


def read_categorical(categorical_features: Any) -> Any:
    """Also take scikit-learn's ways to write it: None, "from_dtype" and a mask of the columns."""
    if isinstance(categorical_features, str | None):
        return "auto" if categorical_features in (None, "from_dtype") else categorical_features
    is_mask = np.asarray(categorical_features).dtype == np.bool_ and np.ndim(categorical_features)
    return np.flatnonzero(categorical_features) if is_mask else categorical_features
