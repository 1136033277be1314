"""What must hold of a model's arrays before a kernel, which checks no bounds, may read them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bosky.data.schema import Schema
from bosky.model.children import check_children
from bosky.model.forest import DTYPES, LEAF, Forest
from bosky.model.links import BINARY_LINKS, LINKS


class HandedOver(Forest):
    """A forest whose maker keeps no hold on its arrays, so that a model need not copy them.

    Flags could not show that: whoever owns a read-only array can make it writeable again.
    """


class Grown(HandedOver):
    """Trees that bosky has just grown, whose nodes are sound as they are."""


def freeze(
    values: object, name: str, dtype: DTypeLike, ndim: int = 1, *, is_shared: bool = True
) -> NDArray[Any]:
    """Read-only, and a copy if it is shared: what has been checked must not change afterwards."""
    array = np.asarray(values)
    if not np.can_cast(array.dtype, dtype):
        raise TypeError(f"{name} must hold {np.dtype(dtype)}, not {array.dtype}")
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s), not shape {array.shape}")
    array = (np.array if is_shared else np.asarray)(array, dtype, order="C")
    array.flags.writeable = False
    return array


def freeze_forest(forest: Forest) -> Forest:
    is_shared = not isinstance(forest, HandedOver)
    return Forest._make(
        freeze(array, name, DTYPES[name], 2 if name == "value" else 1, is_shared=is_shared)
        for name, array in forest._asdict().items()
    )


def freeze_classes(classes: Any) -> Any:
    """One array of labels, or a list of arrays for two or more targets."""
    if not (isinstance(classes, list) and classes and isinstance(classes[0], np.ndarray)):
        return freeze(classes, "classes", np.asarray(classes).dtype)
    _require(len(classes) > 1, "a list of classes must be for two or more targets")
    return [freeze(labels, "classes", np.asarray(labels).dtype) for labels in classes]


def check_outputs(base_margin: NDArray[np.float64], link: str, n_classes: list[int] | None) -> None:
    """`n_classes` has an entry for each target."""
    n_outputs = len(base_margin)
    _require(n_outputs > 0, "base_margin must have at least one output")
    _require(np.isfinite(base_margin).all(), "base_margin must be finite")
    is_known = isinstance(link, str) and link in LINKS
    _require(is_known, f"link must be one of {tuple(LINKS)}, got {link!r}")
    if n_classes is None:
        _require(link != "softmax", "the softmax link needs classes")
        return
    _require(link in ("identity", "softmax", *BINARY_LINKS), f"the {link} link cannot have classes")
    _require(min(n_classes) > 0, "each target must have a class")
    total = sum(n_classes)
    if link in BINARY_LINKS and n_classes == [2] * n_outputs:
        return
    _require(link == "identity" or len(n_classes) == 1, f"the {link} link takes one target")
    # The logistic link can also set each class against the rest.
    fits = total == n_outputs and link != "step" and (link != "logistic" or total > 1)
    _require(fits, f"the {link} link cannot give {total} classes from {n_outputs} outputs")


def check_median(forest: Forest, n_outputs: int) -> None:
    _require(n_outputs == 1, "the median link takes one output")
    _require(forest.n_trees > 0, "the median link needs a tree")
    _require((forest.weight >= 0).all(), "the median link takes no negative weight")


def check_forest(forest: Forest, schema: Schema, n_outputs: int, is_grown: bool) -> None:
    """Each check relies on those before it."""
    _check_sizes(forest)
    _require(1 <= forest.width <= n_outputs, f"leaves must hold from 1 to {n_outputs} values")
    _require(_within(forest.output, 0, n_outputs - forest.width), "a tree's output is out of range")
    if is_grown:
        return
    _require(_within(forest.feature, LEAF, len(schema) - 1), "a node's feature is out of range")
    check_children(forest)
    _check_category_sets(forest, schema)
    _check_numbers(forest)


def _check_sizes(forest: Forest) -> None:
    n_trees, n_nodes = forest.n_trees, len(forest.feature)
    lengths = {"first_node": n_trees + 1, "weight": n_trees, "first_word": n_nodes + 1}
    lengths |= dict.fromkeys(
        ("left", "threshold", "missing_left", "value", "cover", "gain"), n_nodes
    )
    for name, length in lengths.items():
        found = len(getattr(forest, name))
        _require(found == length, f"{name} must have {length} entries, not {found}")
    _require(
        n_nodes < 2**32 and len(forest.words) < 2**31, "the forest is too large to predict with"
    )
    nodes = forest.first_node
    _require(
        nodes[0] == 0 and nodes[-1] == n_nodes and (nodes[1:] > nodes[:-1]).all(),
        "first_node must rise from 0 to the number of nodes",
    )


def _check_category_sets(forest: Forest, schema: Schema) -> None:
    words = forest.first_word
    is_rising = (words[1:] >= words[:-1]).all() if len(forest.words) else not words.any()
    _require(
        words[0] == 0 and words[-1] == len(forest.words) and is_rising,
        "first_word must run from 0 to the number of words without falling",
    )
    if not len(forest.words):
        return
    features = forest.feature[words[1:] > words[:-1]]
    _require((features != LEAF).all(), "a leaf has a category set")
    for feature in np.flatnonzero(np.bincount(features)):
        column = schema.columns[feature]
        _require(column.is_category, f"column {column.name!r} has a category set but no levels")


def _check_numbers(forest: Forest) -> None:
    _require(not np.isnan(forest.threshold).any(), "a threshold is NaN")
    for name in ("weight", "value", "cover", "gain"):
        _require(np.isfinite(getattr(forest, name)).all(), f"{name} must be finite")


def _within(values: NDArray[np.int32], low: int, high: int) -> bool:
    return len(values) == 0 or low <= int(values.min()) <= int(values.max()) <= high


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
