"""Writes models for ONNX Runtime."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import LEAF, Forest
from bosky.model.formats.nodes import Floats, Indices, Nodes, assemble, require
from bosky.model.formats.onnx_columns import add_features
from bosky.model.formats.onnx_graph import Graph, Tensor
from bosky.model.formats.onnx_trees import add_trees
from bosky.model.links import BINARY_LINKS
from bosky.model.outputs import classes_by_output
from bosky.model.parts import Parts


def _sigmoid(margins: Tensor) -> Tensor:
    # The operator of this name is approximate in the tails.
    return (margins.apply("Neg").apply("Exp") + 1.0).apply("Reciprocal")


def _softplus(margins: Tensor) -> Tensor:
    rest = (margins.apply("Abs").apply("Neg").apply("Exp") + 1.0).apply("Log")
    return margins.apply("Max", 0.0) + rest


def _sort(numbers: Tensor, width: int) -> list[Tensor]:
    """Each row in rising order, and where its numbers came from."""
    return numbers.graph.apply("TopK", numbers, np.array([width], np.int64), largest=0, n_results=2)


_LINKS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": lambda margins: margins,
    "median": lambda margins: margins,
    "logistic": _sigmoid,
    "softmax": lambda margins: margins.apply("Softmax", axis=1),
    "step": lambda margins: margins.apply("Greater", 0.0).cast(np.float64),
    "exp": lambda margins: margins.apply("Exp"),
    "softplus": _softplus,
    "signed_square": lambda margins: margins * margins.apply("Abs"),
}


def write_onnx(model: Parts) -> bytes:
    link, n_outputs = model.link, model.n_outputs
    require(link in (*_LINKS, "sorted"), f"the {link} link cannot be written as ONNX")
    graph = Graph()
    features, places = add_features(graph, model)
    margins = (_take_median if link == "median" else _take_sum)(features, places, model)
    if model.classes is not None:
        _add_classes(graph, margins, model)
    else:
        numbers = _sort(margins, n_outputs)[0] if link == "sorted" else _LINKS[link](margins)
        if n_outputs == 1:
            graph.add_output("prediction", numbers.columns(0), np.float64, [])
        else:
            graph.add_output("prediction", numbers, np.float64, [n_outputs])
    return graph.serialize()


def _take_sum(features: Tensor, places: Indices, model: Parts) -> Tensor:
    """The trees' sum leaves them as float32, so it is kept near zero, and of a size that fits."""
    forest = model.forest if model.n_trees else _make_leaf()
    roots, sizes = forest.first_node[:-1], np.diff(forest.first_node)
    values = forest.value * forest.weight.repeat(sizes)[:, None]
    of_leaves = np.where((forest.feature == LEAF)[:, None], values, np.nan)
    shifts = np.clip(0, np.fmin.reduceat(of_leaves, roots), np.fmax.reduceat(of_leaves, roots))
    values = np.nan_to_num(of_leaves - shifts.repeat(sizes, axis=0), copy=False)
    base_margin: Floats = model.base_margin.copy()
    np.add.at(base_margin, forest.output[:, None] + np.arange(forest.width), shifts)
    scale: float = np.ldexp(0.5, np.frexp(max(np.abs(values).max(), *np.abs(base_margin)))[1])
    forest = forest._replace(value=values / scale)
    sums = add_trees(features, places, forest, model.extended_schema, model.n_outputs)
    # In this order, since ONNX Runtime skips adding a constant that is zero as a float32.
    return (sums.cast(np.float64) + base_margin / scale) * scale


def _make_leaf() -> Forest:
    """A tree that adds nothing, since the operator needs one."""
    zero, none = np.zeros(1), np.full(1, LEAF)
    return assemble(Nodes(-none, none, none, none, zero, zero, zero[:, None], zero, zero), 0)[0]


def _take_median(features: Tensor, places: Indices, model: Parts) -> Tensor:
    """Each tree gives the rank of its value among all leaves', which float32 holds exactly."""
    forest, n_trees = model.forest, model.n_trees
    values, ranks = np.unique(forest.value[:, 0] * (forest.feature == LEAF), return_inverse=True)
    require(len(values) <= 2**24, "it has too many leaves for a median in ONNX")
    forest = forest._replace(
        value=ranks[:, None].astype(np.float64), output=np.arange(n_trees, dtype=np.int32)
    )
    found, trees = _sort(
        add_trees(features, places, forest, model.extended_schema, n_trees), n_trees
    )
    reached = trees.pick(forest.weight).apply("CumSum", np.int64(1))
    is_past = reached.apply("GreaterOrEqual", reached.columns([n_trees - 1]) * 0.5)
    position = is_past.cast(np.float32).apply("ArgMax", axis=1)
    rank = found.apply("GatherElements", position, axis=1)
    return rank.cast(np.int64).pick(values) + model.base_margin


def _add_classes(graph: Graph, margins: Tensor, model: Parts) -> None:
    targets, start = classes_by_output(model.classes), 0
    is_binary = model.link in BINARY_LINKS and model.n_outputs == len(targets)
    for target, classes in enumerate(targets):
        width = 1 if is_binary else len(classes)
        own = margins.columns(range(start, start + width)) if len(targets) > 1 else margins
        start += width
        if is_binary:
            own = own * np.array([-1.0, 1.0])
        choice = own.apply("ArgMax", axis=1, keepdims=0)
        if model.link == "step":
            shares = choice.pick(np.eye(2))
        elif model.link == "identity":
            shares = own.apply("Clip", 0.0, 1.0)
        else:
            shares = _LINKS[model.link](own)
        labels, suffix = _to_labels(classes), f"_{target}" if len(targets) > 1 else ""
        graph.add_output(f"label{suffix}", choice.pick(labels), labels.dtype, [])
        graph.add_output(f"probabilities{suffix}", shares, np.float64, [len(classes)])


def _to_labels(classes: NDArray[Any]) -> NDArray[Any]:
    """ONNX has numbers, booleans and text."""
    if classes.dtype.kind == "O":
        classes = np.array(classes.tolist())
    return classes if classes.dtype.kind in "biuf" else classes.astype(str).astype(object)
