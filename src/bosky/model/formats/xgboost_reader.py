"""Reads XGBoost's JSON and UBJSON models."""

import re
import warnings
from typing import Any

import numpy as np

from bosky.data.schema import Schema, list_some
from bosky.model.forest import Forest
from bosky.model.formats.documents import (
    Document,
    get,
    get_count,
    get_floats,
    get_integers,
    get_texts,
)
from bosky.model.formats.json_text import decode_json
from bosky.model.formats.lists import Lists
from bosky.model.formats.nodes import MAX_COLUMNS, MAX_OUTPUTS, Indices, require
from bosky.model.formats.sets import add_sets
from bosky.model.formats.ubjson import decode_ubjson
from bosky.model.formats.xgboost_columns import (
    DENSE_CODES,
    make_schema,
    number_levels,
    read_recoder,
)
from bosky.model.formats.xgboost_objectives import (
    read_classes,
    read_floats,
    read_link,
    to_base_margin,
)
from bosky.model.formats.xgboost_tree_reader import RightSets, read_trees
from bosky.model.validation import HandedOver

_UBJSON = re.compile(rb"\{[iUIlL]")
_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*\{")


def is_xgboost(head: bytes) -> bool:
    return bool(_JSON.match(head))


def read_xgboost(data: bytes, *, all_rounds: bool = False) -> dict[str, Any]:
    """The arguments of `Model`, from either encoding.

    The model predicts as the object that saved it: a `Booster` from all its rounds, and a
    scikit-learn wrapper up to its `best_iteration`, unless `all_rounds` are asked for.
    """
    document = decode_ubjson(data) if _UBJSON.match(data) else decode_json(data)
    require(
        isinstance(document, dict) and "learner" in document,
        "it is JSON, but not from XGBoost's save_model; dumps cannot be read",
    )
    learner = get(document, "learner", dict)
    version = get_integers({"version": [1, 7, 0]} | document, "version")[:3].tolist()
    shape = get(learner, "learner_model_param", dict)
    n_columns = get_count(shape, "num_feature", MAX_COLUMNS)
    require(n_columns > 0, "it has no features")
    n_classes = get_count(shape, "num_class", MAX_OUTPUTS)
    n_outputs = max(n_classes, get_count(shape, "num_target", MAX_OUTPUTS, "1"), 1)
    objective = _read_objective(learner)
    link = read_link(objective["name"], n_outputs, version)
    scores = read_floats(get(shape, "base_score", str), "base_score")
    require(len(scores) in (1, n_outputs), "base_score must have a number for each output")
    attributes = _check_texts(get(learner, "attributes", dict, {}), "attributes")

    booster = _read_booster(get(learner, "gradient_booster", dict))
    forest, sets = read_trees(get(booster, "trees", Lists), n_columns, n_outputs)
    forest = _weigh_trees(forest, booster, n_outputs)
    n_parallel = get_count(
        get(booster, "gbtree_model_param", dict), "num_parallel_tree", 2**31, "1"
    )
    rounds = _read_rounds(booster, forest, max(n_parallel, 1) * n_outputs // forest.width)
    forest, schema, kept = _read_columns(learner, booster, forest, sets, n_columns, version)
    if not all_rounds and {"scikit_learn", "best_iteration"} <= attributes.keys():
        rounds = rounds[: get_count(attributes, "best_iteration", 2**31) + 2]
        forest = forest.head(rounds[-1])
    round_sizes = set(np.diff(rounds).tolist())
    kept |= {
        "version": version,
        "objective": objective,
        "attributes": attributes,
        "booster": "dart" if "weight_drop" in booster else "gbtree",
        "num_class": n_classes,
    }
    return {
        "forest": HandedOver._make(forest),
        "schema": schema,
        "base_margin": np.resize(to_base_margin(scores, link), n_outputs),
        "link": link,
        "classes": read_classes(objective["name"], n_outputs),
        "complete_columns": np.zeros(n_columns, np.bool_),
        "trees_per_round": max(round_sizes.pop(), 1) if len(round_sizes) == 1 else 1,
        "details": {"objective": objective["name"], "xgboost": kept},
    }


def _read_objective(learner: Document) -> Document:
    objective = get(learner, "objective", dict)
    get(objective, "name", str)
    for key, parameters in objective.items():
        _check_texts(parameters if isinstance(parameters, dict) else {key: parameters}, key)
    return objective


def _check_texts(members: Document, name: str) -> Document:
    require(all(isinstance(text, str) for text in members.values()), f"{name!r:.60} must hold text")
    return members


def _read_booster(booster: Document) -> Document:
    """The object that holds the trees, with DART's weights, which have had three places."""
    name = get(booster, "name", str)
    require(
        name in ("gbtree", "dart"), f"the booster {name!r:.60} is not supported: only trees are"
    )
    model = get(get(booster, "gbtree", dict) if name == "dart" else booster, "model", dict)
    return model | {key: booster[key] for key in booster.keys() & {"weight_drop"}}


def _weigh_trees(forest: Forest, booster: Document, n_outputs: int) -> Forest:
    output = get_integers(booster, "tree_info").astype(np.int64)
    require(len(output) == forest.n_trees, "'tree_info' must have an entry for each tree")
    require(((output >= 0) & (output < n_outputs)).all(), "a tree's output is out of range")
    forest = forest._replace(output=output.astype(np.int32))
    if "weight_drop" not in booster:
        return forest
    with np.errstate(all="ignore"):
        weight = get_floats(booster, "weight_drop").astype(np.float32).astype(np.float64)
    require(len(weight) == forest.n_trees, "'weight_drop' must have an entry for each tree")
    return forest._replace(weight=weight)


def _read_rounds(booster: Document, forest: Forest, usual_size: int) -> Indices:
    """The first tree of each round, and then the number of trees."""
    if "iteration_indptr" not in booster:  # Before 2.0.
        return np.append(np.arange(0, forest.n_trees, usual_size), forest.n_trees)
    rounds = get_integers(booster, "iteration_indptr").astype(np.int64)
    is_rising = len(rounds) > 0 and (rounds[1:] >= rounds[:-1]).all()
    require(
        is_rising and rounds[0] == 0 and rounds[-1] == forest.n_trees,
        "'iteration_indptr' must rise from 0 to the number of trees",
    )
    return rounds


def _read_columns(
    learner: Document,
    booster: Document,
    forest: Forest,
    sets: RightSets,
    n_columns: int,
    version: list[int],
) -> tuple[Forest, Schema, Document]:
    """The forest with its category sets, the schema, and what else the writer will need."""
    given, feature_types = get_texts(learner, "feature_names"), get_texts(learner, "feature_types")
    for texts, key in (given, "feature_names"), (feature_types, "feature_types"):
        require(len(texts) in (0, n_columns), f"{key!r} must have an entry for each feature")
    names = given or [f"x{i}" for i in range(n_columns)]
    known, level_types = read_recoder(get(booster, "cats", dict, {}), names, version)
    numbered, positions = number_levels(forest.feature[sets.owners], sets.codes, known)
    if numbered and given and "cats" not in booster:
        warnings.warn(
            f"XGBoost before 3.1 saves no levels, so {list_some([names[i] for i in numbered])} "
            "must hold category codes, such as pandas' .cat.codes, and not values.",
            stacklevel=5,
        )
    if sparse := [names[i] for i, levels in numbered.items() if len(levels) > DENSE_CODES]:
        warnings.warn(
            f"In {list_some(sparse)}, a code from {DENSE_CODES} on that no split lists will count "
            "as missing, though XGBoost sends it left.",
            stacklevel=5,
        )
    schema = make_schema(names, bool(given), known, numbered)
    # The sets are inverted, not the children swapped, so that leaves keep their numbers.
    forest = add_sets(forest, schema, sets.nodes, sets.owners, positions, left=False)
    return forest, schema, {"feature_types": feature_types, "level_types": level_types}
