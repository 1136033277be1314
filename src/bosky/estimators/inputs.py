"""From the arguments of `fit` to samples. A row of weight zero is dropped before all else."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from bosky.data.table import learn_table, read_table
from bosky.data.targets import (
    encode_labels,
    learn_labels,
    read_margins,
    read_numbers,
    read_weights,
    split_outputs,
)
from bosky.ensembles.sample import Sample
from bosky.estimators.booster.continuation import read_with_new_levels
from bosky.estimators.class_weights import apply_class_weights, read_class_weights
from bosky.model.model import Model
from bosky.model.outputs import classes_by_output

MAX_TARGET = 1e290

# From y, its name and the number of rows, to numeric targets.
TargetReader = Callable[[Any, str, int], NDArray[np.float64]]


class Training(NamedTuple):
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
            _check_summable(read, "base_margin")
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
    earlier: Model | None = None,
    read_targets: TargetReader | None = None,
    **table_options: Any,
) -> Training:
    """A class that `class_weight` weighs 0 loses its rows, but stays among the classes.

    The columns and classes of an `earlier` model are kept.
    """
    learn: Any = learn_table if earlier is None else partial(read_with_new_levels, earlier=earlier)
    table = learn(X, **table_options)
    n_rows = table.n_rows
    weights = read_weights(sample_weight, "sample_weight", n_rows)
    rows = _find_weighted_rows(weights)
    if weights is not None and rows is not None:
        weights = weights[rows]

    outputs = split_outputs(y, "y", n_rows) if several_outputs else [y]
    classes: Any = None
    if read_targets:
        targets = read_targets(y, "y", n_rows)
        targets = targets if rows is None else targets[rows]
    elif earlier is not None and earlier.classes is not None:
        classes = earlier.classes
        if len(outputs) != len(by_output := classes_by_output(classes)):
            raise ValueError(f"y must have {len(by_output)} column(s), as it had for init_model.")
        targets = _join(
            [encode_labels(*pair, "y", n_rows, rows) for pair in zip(outputs, by_output)]
        )
        targets = targets if rows is None else targets[rows]
    elif has_classes:
        labels, codes = zip(*(learn_labels(output, n_rows, rows) for output in outputs))
        classes, targets = labels[0] if len(labels) == 1 else list(labels), _join(codes)
    else:
        targets = _join([read_numbers(output, "y", n_rows) for output in outputs])
        targets = targets if rows is None else targets[rows]
        _check_summable(targets, "y")
    if len(getattr(y, "shape", ())) == 2 and targets.ndim == 1 and not several_outputs:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected.",
            DataConversionWarning,
            stacklevel=3,
        )

    by_class = None
    if class_weight is not None:
        by_class = read_class_weights(class_weight, classes, targets)
        weights = apply_class_weights(by_class, targets, weights)
        if (kept := _find_weighted_rows(weights)) is not None:
            rows = kept if rows is None else rows[kept]
            targets, weights = targets[kept], weights[kept]
    if rows is not None:
        table = learn(X, rows=rows, **table_options)
    return Training(Sample(table, targets, weights), classes, n_rows, rows, by_class)


def share_labels(given: Training) -> Training:
    """In a table of indicators, give a column that has only one of the two labels the other too."""
    if not isinstance(given.classes, list) or set(given.n_classes or ()) <= {2}:
        return given
    both = max(given.classes, key=len)
    both = np.array([0, 1], both.dtype) if len(both) == 1 and both[0] in (0, 1) else both
    classes, targets = list(given.classes), given.sample.targets.copy()
    for column, own in enumerate(classes):
        if len(own) == 1 and len(both) == 2 and own[0] in both.tolist():
            classes[column], targets[:, column] = both, both.tolist().index(own[0])
    return given._replace(classes=classes, sample=given.sample._replace(targets=targets))


def read_categorical(categorical_features: Any) -> Any:
    """Also take scikit-learn's ways to write it: None, "from_dtype" and a mask of the columns."""
    if isinstance(categorical_features, str | None):
        return "auto" if categorical_features in (None, "from_dtype") else categorical_features
    is_mask = np.asarray(categorical_features).dtype == np.bool_ and np.ndim(categorical_features)
    return np.flatnonzero(categorical_features) if is_mask else categorical_features


def read_validation(
    eval_set: Any,
    weight_sets: Any,
    margin_sets: Any,
    training: Sample,
    classes: Any,
    n_outputs: int,
    read_targets: TargetReader | None = None,
) -> list[Sample]:
    pairs = read_pairs(eval_set)
    weight_sets = one_each(weight_sets, "sample_weight_eval_set", len(pairs))
    margin_sets = one_each(margin_sets, "base_margin_eval_set", len(pairs))
    samples = []
    for i, ((X, y), weights, margins) in enumerate(zip(pairs, weight_sets, margin_sets)):
        if training.margins is not None and margins is None:
            raise ValueError(f"Training has a base_margin, so base_margin_eval_set[{i}] must too.")
        try:
            table = read_table(X, training.table.schema)
        except (TypeError, ValueError) as error:
            raise type(error)(f"In eval_set[{i}]: {error}") from None
        n_rows, name = table.n_rows, f"y of eval_set[{i}]"
        if not n_rows:
            raise ValueError(f"eval_set[{i}] has no rows.")
        weights = read_weights(weights, f"sample_weight_eval_set[{i}]", n_rows)
        rows = _find_weighted_rows(weights)
        if read_targets:
            targets = read_targets(y, name, n_rows)
        else:
            targets = _read_columns_like(training.targets, y, name, n_rows, classes, rows)
        margins = read_margins(margins, f"base_margin_eval_set[{i}]", n_rows, n_outputs)
        sample = Sample(table, targets, weights, margins)
        samples.append(sample if rows is None else sample.take(rows))
    return samples


def _read_columns_like(
    known: NDArray[Any], y: Any, name: str, n_rows: int, classes: Any, rows: Any
) -> NDArray[Any]:
    outputs = split_outputs(y, name, n_rows) if known.ndim == 2 else [y]
    if len(outputs) != known[0].size:
        raise ValueError(f"{name} must have {known[0].size} columns, as y has.")
    if classes is None:
        return _join([read_numbers(output, name, n_rows) for output in outputs])
    labelled = zip(outputs, classes_by_output(classes))
    return _join([encode_labels(*pair, name, n_rows, rows) for pair in labelled])


def _join(columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return columns[0] if len(columns) == 1 else np.stack(columns, axis=1)


def _check_summable(numbers: NDArray[np.float64], name: str) -> None:
    if max(numbers.max(), -numbers.min()) > MAX_TARGET:
        raise ValueError(f"{name} must lie within ±{MAX_TARGET:g}, or sums of it would overflow.")


def _find_weighted_rows(weights: NDArray[np.float64] | None) -> NDArray[np.int64] | None:
    return None if weights is None or weights.all() else np.flatnonzero(weights)


def read_pairs(eval_set: Any) -> list[Any]:
    def is_pair(item: Any) -> bool:
        return isinstance(item, list | tuple) and len(item) == 2

    if eval_set is None:
        return []
    if isinstance(eval_set, list | tuple) and all(map(is_pair, eval_set)):
        return list(eval_set)
    if is_pair(eval_set):
        return [eval_set]
    raise TypeError("eval_set must be a pair (X, y), or a list of such pairs.")


def one_each(values: Any, name: str, n_sets: int) -> list[Any]:
    if values is None:
        return [None] * n_sets
    if not isinstance(values, list | tuple) or len(values) != n_sets:
        raise ValueError(f"{name} must be a list of {n_sets}: one entry for each pair in eval_set.")
    return list(values)
