"""scikit-learn's `class_weight`, as a factor on the weight of each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import list_some
from bosky.estimators.checks import check_number
from bosky.model.outputs import classes_by_output

_USAGE = "class_weight must be None, 'balanced', a dict, or a list of one dict for each output"


def read_class_weights(
    class_weight: Any, classes: Any, targets: NDArray[Any]
) -> list[NDArray[np.float64]]:
    """For each output, the weight of each of its classes. "balanced" counts rows."""
    by_output = classes_by_output(classes)
    if isinstance(class_weight, str):
        if class_weight != "balanced":
            raise ValueError(f"{_USAGE}, not {class_weight!r}.")
        counts = map(np.bincount, targets.reshape(len(targets), -1).T)
        return [len(targets) / (len(count) * count) for count in counts]
    mappings = class_weight if isinstance(class_weight, list | tuple) else [class_weight]
    if not all(isinstance(mapping, Mapping) for mapping in mappings):
        raise TypeError(f"{_USAGE}, not {class_weight!r:.60}.")
    if len(mappings) != len(by_output):
        raise ValueError(f"{_USAGE}: y has {len(by_output)}, and it has {len(mappings)}.")
    return list(map(_look_up, mappings, by_output))


def apply_class_weights(
    class_weights: list[NDArray[np.float64]],
    targets: NDArray[Any],
    weights: NDArray[np.float64] | None,
) -> NDArray[np.float64]:
    """A row's weight times that of its class in every output."""
    product = np.ones(len(targets)) if weights is None else weights.copy()
    with np.errstate(over="ignore", invalid="ignore"):
        for factors, codes in zip(class_weights, targets.reshape(len(targets), -1).T):
            product *= factors[codes]
    if not np.isfinite(product).all():
        raise ValueError("class_weight times the weight of a row is too large for float64.")
    if not product.any():
        raise ValueError("class_weight leaves every row with a weight of zero.")
    return product


def _look_up(mapping: Mapping[Any, Any], classes: NDArray[Any]) -> NDArray[np.float64]:
    """A class that is not listed weighs 1. A fold may lack a class, so extra keys are allowed."""
    labels = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
    unlisted = [label for label in labels if label not in mapping]
    if unlisted and (unknown := [key for key in mapping if key not in labels]):
        raise ValueError(
            f"class_weight has {list_some(unknown)}, which y does not, "
            f"and lacks {list_some(unlisted)}."
        )
    return np.array([check_number(f"class_weight[{c!r}]", mapping.get(c, 1.0)) for c in labels])
