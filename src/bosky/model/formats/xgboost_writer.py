"""Writes models that XGBoost loads, as JSON or UBJSON."""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import list_some
from bosky.model.forest import LEAF, Forest
from bosky.model.formats.documents import Document
from bosky.model.formats.json_text import encode_json
from bosky.model.formats.nodes import Floats, require
from bosky.model.formats.ubjson import encode_ubjson
from bosky.model.formats.xgboost_columns import choose_types, is_garbled_by_pandas, write_recoder
from bosky.model.formats.xgboost_objectives import (
    SORTS_QUANTILES,
    to_base_margin,
    to_base_scores,
    write_floats,
    write_objective,
)
from bosky.model.formats.xgboost_tree_writer import LARGEST, write_trees
from bosky.model.parts import Parts

_WHOLE_FLOAT32 = 2**24  # Beyond this, float32 skips whole numbers.


def write_xgboost(model: Parts, *, binary: bool) -> Iterator[bytes]:
    """The bytes, in pieces, of UBJSON or else JSON.

    `details["xgboost"]` is what the reader kept of a file. Any of its entries may be left out.
    A model without it is written in the plainest way, which every release reads.
    """
    kept = model.details.get("xgboost", {})
    version = kept.get("version", [*SORTS_QUANTILES, 0])
    objective = write_objective(model, kept.get("objective"), version)
    _check_columns(model)
    if "xgboost" not in model.details:
        _warn_of_differences(model)
    level_types = kept["level_types"] if "level_types" in kept else choose_types(model.schema)
    recoder, codes = write_recoder(model.schema, level_types)
    forest, base_margin, per_round = _arrange_trees(model, kept)
    forest, scores = _place_base_margin(forest, base_margin, model.link, bool(kept))
    n_outputs = len(base_margin)
    has_classes = model.link == "softmax" or (model.link == "identity" and _has_one_target(model))
    n_classes = kept.get("num_class", n_outputs if has_classes and n_outputs > 1 else 0)
    trees = {
        "cats": recoder,
        "gbtree_model_param": {
            "num_parallel_tree": str(max(per_round * forest.width // n_outputs, 1)),
            "num_trees": str(forest.n_trees),
        },
        "iteration_indptr": list(range(0, forest.n_trees + 1, per_round)),
        "tree_info": forest.output.tolist(),
        "trees": write_trees(forest, model.schema, codes),
    }
    booster: Document = {"model": trees, "name": "gbtree"}
    if kept.get("booster") == "dart":
        booster = {"gbtree": booster, "name": "dart", "weight_drop": forest.weight.tolist()}
    types = ["c" if column.is_category else "float" for column in model.schema.columns]
    learner = {
        "attributes": kept.get("attributes", {}),
        "feature_names": list(model.schema.names) if model.schema.named else [],
        "feature_types": kept.get("feature_types", types if model.schema.named or codes else []),
        "gradient_booster": booster,
        "learner_model_param": {
            "base_score": write_floats(scores),
            "boost_from_average": "0",
            "num_class": str(n_classes),
            "num_feature": str(len(model.schema)),
            "num_target": str(1 if n_classes > 1 else n_outputs),
        },
        "objective": objective,
    }
    document = {"learner": learner, "version": version}
    return encode_ubjson(document) if binary else encode_json(document)


def _has_one_target(model: Parts) -> bool:
    return isinstance(model.classes, np.ndarray)


def _check_columns(model: Parts) -> None:
    forest, schema = model.forest, model.schema
    require(
        forest.feature.max(initial=0) < len(schema),
        "XGBoost cannot work out derived columns; fit with derived_columns=False, or export to "
        ".onnx",
    )
    shifted = [i for i in schema.converted if schema.columns[i].origin and i in forest.feature]
    require(
        not shifted,
        f"the values of {list_some([schema.names[i] for i in shifted])} are too large for "
        "XGBoost's float32 to tell apart; subtract a typical value before fitting",
    )


def _warn_of_differences(model: Parts) -> None:
    """The release that will serve the file is not known, so the faults of earlier ones count."""
    forest, schema = model.forest, model.schema
    sizes = np.abs(forest.threshold)
    is_coarse = (sizes > _WHOLE_FLOAT32) & (sizes < np.inf) & (forest.feature != LEAF)
    if coarse := [schema.names[i] for i in np.unique(forest.feature[is_coarse])]:
        warnings.warn(
            f"XGBoost rounds to float32, which skips whole numbers as large as those of "
            f"{list_some(coarse)}. Rows close to a threshold may take the other branch.",
            stacklevel=4,
        )
    if schema.missing == schema.missing:
        warnings.warn(
            f"XGBoost's files hold no marker of missing values: give it missing={schema.missing}.",
            stacklevel=4,
        )
    if garbled := [column.name for column in schema.columns if is_garbled_by_pandas(column)]:
        warnings.warn(
            f"XGBoost 3.1 to 3.3 misread a pandas column that has non-ASCII levels, as "
            f"{list_some(garbled)} will, and then predict wrongly. Serve with 3.4 or later, or "
            "from a Polars frame.",
            stacklevel=4,
        )
    if model.link == "sorted":
        warnings.warn(
            "XGBoost before 3.4 does not sort a row's quantiles, so there they may cross: sort "
            "its predictions along their last axis.",
            stacklevel=4,
        )


def _arrange_trees(model: Parts, kept: Document) -> tuple[Forest, Floats, int]:
    """The trees and base margins of the outputs that XGBoost will have, and a round's trees."""
    forest, base_margin, per_round = model.forest, model.base_margin, model.trees_per_round
    if kept.get("booster") != "dart" and (forest.weight != 1).any():
        weights = np.repeat(forest.weight, np.diff(forest.first_node))
        with np.errstate(over="ignore"):
            values = forest.value * weights[:, None]
        forest = forest._replace(value=values, weight=np.ones(forest.n_trees))
    if model.link == "identity" and _has_one_target(model) and forest.width == model.n_outputs == 2:
        # XGBoost's binary classifiers give the probability of the second class alone.
        return forest._replace(value=forest.value[:, 1:]), base_margin[1:], per_round
    if forest.width == 1 or (kept and forest.width == model.n_outputs):
        return forest, base_margin, per_round
    # Vector leaves are recent, and their layout has changed, so each output gets its own tree.
    trees, parts = np.divmod(np.arange(forest.n_trees * forest.width), forest.width)
    copies = forest._replace(value=forest.value[:, :0]).take(trees)
    columns = [own.T.reshape(-1, 1) for own in np.split(forest.value, forest.first_node[1:-1])]
    output = copies.output + parts.astype(np.int32)
    copies = copies._replace(value=np.concatenate(columns), output=output)
    return copies, base_margin, per_round * forest.width


def _place_base_margin(
    forest: Forest, margins: Floats, link: str, may_differ: bool
) -> tuple[Forest, NDArray[np.float32]]:
    """The base scores, and the forest with what they cannot hold added to its first trees.

    They are float32, and before 3.1 all outputs share one.
    """
    fault = "its values are too large for XGBoost's float32; export to .onnx instead"
    extremes = [forest.value.min(initial=0), forest.value.max(initial=0), *margins]
    require(np.abs(extremes).max() <= LARGEST, fault)
    outputs, trees = np.unique(forest.output, return_index=True)
    scores = to_base_scores(margins, link)
    if (scores == scores[0]).all() or not (may_differ or len(outputs) < len(margins)):
        scores = scores[:1]
    rests = margins - to_base_margin(scores, link)
    rests[np.abs(rests) <= 1e-6 * (np.abs(margins) + (link in ("logistic", "exp")))] = 0
    if not rests.any():
        return forest, scores
    values = forest.value.copy()
    for output, tree in zip(outputs, trees):
        rest = rests[output : output + forest.width] / (forest.weight[tree] or np.inf)
        values[forest.first_node[tree] : forest.first_node[tree + 1]] += rest
    return forest._replace(value=values), scores
