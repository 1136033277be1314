"""Reads LightGBM's text models."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from bosky.data.schema import Schema, list_some
from bosky.model.forest import Forest
from bosky.model.formats.documents import get_count
from bosky.model.formats.lightgbm_columns import read_columns
from bosky.model.formats.lightgbm_spans import locate_trees
from bosky.model.formats.lightgbm_trees import Trees, read_trees
from bosky.model.formats.nodes import MAX_COLUMNS, MAX_OUTPUTS, group_by, require
from bosky.model.formats.sets import add_sets
from bosky.model.validation import HandedOver

_LINKS = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile"), "identity"),
    **dict.fromkeys(("mape", "lambdarank", "rank_xendcg", "custom"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
    **dict.fromkeys(("binary", "multiclassova", "cross_entropy"), "logistic"),
    "multiclass": "softmax",
    "cross_entropy_lambda": "softplus",
}


def is_lightgbm(head: bytes) -> bool:
    return head.startswith((b"tree\n", b"tree\r\n"))


def read_lightgbm(data: bytes) -> dict[str, Any]:
    """The arguments of `Model`, from what `save_model` or `model_to_string` gave."""
    trees, start, end = locate_trees(data)
    head, tail = (text.decode().replace("\r\n", "\n") for text in (data[:start], data[end:]))
    # Levels come after the parameters, so a file that stops early would lose them unnoticed.
    needs_tail = "\nparameters:" in tail or trees.has("cat_threshold").any()
    require(not needs_tail or "\nend of parameters" in tail, "it is cut short")
    header = {key: value for key, _, value in (line.partition("=") for line in head.split("\n"))}
    require(header.get("version") in ("v2", "v3", "v4"), "its version of the format is not known")
    if "tree_sizes" in header:
        require(len(header["tree_sizes"].split()) == trees.n_trees, "it has lost or gained a tree")
    n_columns = get_count(header, "max_feature_idx", MAX_COLUMNS - 1) + 1
    n_outputs = get_count(header, "num_tree_per_iteration", MAX_OUTPUTS)
    require(n_outputs > 0 and trees.n_trees % n_outputs == 0, "its last round is not whole")
    objective, link, scale = _read_objective(header.get("objective", "custom"))
    if "average_output" in header:
        scale /= max(trees.n_trees // n_outputs, 1)
    forest, schema = _add_categories(read_trees(trees, n_columns), header, tail, n_columns)
    n_classes = {"binary": 2, "multiclass": n_outputs, "multiclassova": n_outputs}.get(objective)
    return {
        "forest": HandedOver._make(forest)._replace(
            output=np.arange(trees.n_trees, dtype=np.int32) % n_outputs,
            weight=np.full(trees.n_trees, scale),
        ),
        "schema": schema,
        "base_margin": np.zeros(n_outputs),  # The first trees include it.
        "link": link,
        "classes": None if n_classes is None else np.arange(n_classes),
        "complete_columns": np.zeros(n_columns, np.bool_),
        "trees_per_round": n_outputs,
        "details": {"lightgbm": {"objective": header.get("objective", "custom")}},
    }


def _read_objective(line: str) -> tuple[str, str, float]:
    """The name, the link, and the factor that margins take before it."""
    name, *words = line.split(" ")
    require(name in _LINKS, f"the objective {name!r:.60} is not supported")
    options = {key: value for key, _, value in (word.partition(":") for word in words)}
    link = "signed_square" if "sqrt" in options and _LINKS[name] == "identity" else _LINKS[name]
    return name, link, float(options.get("sigmoid", 1))


def _add_categories(
    trees: Trees, header: dict[str, str], tail: str, n_columns: int
) -> tuple[Forest, Schema]:
    forest, positions = trees.forest, trees.codes.copy()
    groups = group_by(forest.feature[trees.owners])
    listed: dict[int, list[int]] = {int(i): [] for i in np.unique(forest.feature[trees.set_nodes])}
    listed |= {column: np.unique(trees.codes[own]).tolist() for column, own in groups.items()}
    schema, numbered = read_columns(header, tail, n_columns, listed)
    is_plain = forest.feature >= 0
    is_plain[trees.set_nodes] = False
    is_clash = numbered and np.isin(forest.feature[is_plain], list(numbered)).any()
    require(not is_clash, "a column is split both as a number and as a category")
    for column in numbered & groups.keys():
        own = groups[column]
        positions[own] = np.searchsorted(schema.columns[column].levels, trees.codes[own])
    forest = add_sets(forest, schema, trees.set_nodes, trees.owners, positions, left=True)
    if not trees.zero_is_missing:
        return forest, schema

    # A model's marker holds for every column of numbers, so it would also hide a level of 0.
    missing_left, hidden = forest.missing_left.copy(), []
    for column, own in group_by(forest.feature[trees.owners]).items():
        if 0 in (levels := schema.columns[column].levels):
            nodes = trees.owners[own][positions[own] == levels.index(0)]
            missing_left[nodes] = True
            hidden += [schema.names[column]] * bool(len(nodes))
    if hidden:
        warnings.warn(
            f"With zero_as_missing, missing values and unseen levels of {list_some(hidden)} will "
            "follow the level 0, though LightGBM sends them right.",
            stacklevel=5,
        )
    return forest._replace(missing_left=missing_left), replace(schema, missing=0.0)
