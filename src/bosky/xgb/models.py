"""Makes and changes the models that boosters hold. They hold nothing that a file would round."""

from dataclasses import replace
from typing import Any

import numpy as np

from bosky.model.forest import LEAF, Forest
from bosky.model.formats.float32 import to_conditions, to_thresholds
from bosky.model.formats.sets import tabulate_splits
from bosky.model.formats.xgboost_objectives import (
    read_classes,
    read_link,
    to_base_margin,
    to_base_scores,
)
from bosky.model.formats.xgboost_reader import read_xgboost
from bosky.model.formats.xgboost_writer import write_xgboost
from bosky.model.links import Floats
from bosky.model.model import Model
from bosky.xgb.conventions import XGBoostError
from bosky.xgb.matrix import DMatrix
from bosky.xgb.parameters import Parameters
from bosky.xgb.saved_parameters import VERSION, write_objective
from bosky.xgb.tables import choose_level_types, find_named_levels, learn_schema
from bosky.xgb.translation import count_outputs

_LARGEST = np.finfo(np.float32).max


def start_model(parameters: Parameters, matrix: DMatrix) -> Model:
    """No trees yet, and the `base_score` that was given, or else 0.5."""
    if not matrix.num_col():
        raise XGBoostError("The data has 0 features, but needs at least 1.")
    schema = learn_schema(matrix.features, matrix.feature_types, None)
    n_outputs = count_outputs(parameters, matrix)
    link = read_link(parameters.objective, n_outputs, VERSION)
    kept = {"version": VERSION, "level_types": choose_level_types(schema, matrix.features)}
    model = Model(
        forest=Forest.empty(),
        schema=schema,
        base_margin=_read_base_score(parameters, link, n_outputs),
        link=link,
        classes=read_classes(parameters.objective, n_outputs),
        complete_columns=np.zeros(len(schema), np.bool_),
        trees_per_round=n_outputs * max(parameters["num_parallel_tree"], 1),
        details={"xgboost": kept},
    )
    return follow_parameters(model, parameters)


def follow_parameters(model: Model, parameters: Parameters) -> Model:
    """The same trees under the parameters' objective, and their base score if they have one."""
    name, n_outputs, kept = parameters.objective, model.n_outputs, model.details["xgboost"]
    link, start = read_link(name, n_outputs, kept["version"]), model.base_margin
    if "softmax" in (link, model.link) and (link, n_outputs) != (
        model.link,
        parameters["num_class"],
    ):
        raise XGBoostError(
            f"The model has {n_outputs} output(s) and the {model.link} link, which does not fit "
            f"the objective {name!r} with num_class={parameters['num_class']}."
        )
    if "base_score" in parameters:
        start = _read_base_score(parameters, link, n_outputs)
    # A file's objective may have parameters that only XGBoost knows.
    earlier = kept["objective"] if model.details.get("objective") == name else {}
    objective = earlier | write_objective(parameters)
    kept = kept | {"objective": objective, "num_class": parameters["num_class"]}
    if parameters.drops_trees:
        kept["booster"] = "dart"
    return replace(
        model,
        link=link,
        classes=read_classes(name, n_outputs),
        base_margin=start,
        details={"objective": name, "xgboost": kept},
    )


def _read_base_score(parameters: Parameters, link: str, n_outputs: int) -> Floats:
    scores = np.array(parameters["base_score"], np.float32)
    if scores.shape not in ((1,), (n_outputs,)):
        raise XGBoostError(f"base_score must be one number, or {n_outputs}: one for each output.")
    margins = to_base_margin(np.resize(scores, n_outputs), link)
    if not np.isfinite(margins).all():
        raise XGBoostError(f"base_score cannot be {scores.tolist()} for {parameters.objective!r}.")
    return round_base_margin(margins, link)


def round_base_margin(margins: Floats, link: str) -> Floats:
    """Margins that come back from a file as they went in. One rounding may lead to another."""
    for _ in range(8):
        earlier, margins = margins, to_base_margin(to_base_scores(margins, link), link)
        if np.array_equal(margins, earlier):
            break
    return margins


def with_forest(model: Model, forest: Forest) -> Model:
    """The model with the engine's trees, rounded as XGBoost's files round them."""

    def rounded(numbers: Floats) -> Floats:
        return numbers.clip(-_LARGEST, _LARGEST).astype(np.float32).astype(np.float64)

    if np.abs(forest.value).max(initial=0) > _LARGEST:
        raise XGBoostError("Training diverged: lower learning_rate, or raise reg_lambda.")
    # A float64 row now goes the way of its nearest float32, so predictions need no copy.
    threshold = to_thresholds(np.minimum(to_conditions(forest.threshold), _LARGEST))
    has_none = (forest.feature == LEAF) | (np.diff(forest.first_word) > 0)
    changes: dict[str, Any] = {
        name: rounded(getattr(forest, name)) for name in ("weight", "value", "cover", "gain")
    }
    forest = forest._replace(threshold=np.where(has_none, 0.0, threshold), **changes)
    model = replace(model, forest=forest)
    if set(model.schema.converted) <= find_named_levels(model):
        return model
    # The reader knows where XGBoost sends the category codes that training never saw.
    parts = read_xgboost(b"".join(write_xgboost(model, binary=True)), all_rounds=True)
    return replace(model, forest=parts["forest"], schema=parts["schema"])


def take_rounds(model: Model, rounds: range) -> Model:
    forest, size = model.forest, model.trees_per_round
    if rounds == range(len(rounds)):
        return replace(model, forest=forest.head(size * len(rounds)))
    trees = (forest.tree(size * number + i) for number in rounds for i in range(size))
    return replace(model, forest=Forest.concatenate(trees))


def fit_codes(model: Model, counts: dict[int, int]) -> Model:
    """Give these columns so many plain codes, or all that are listed. An unlisted one goes left."""
    forest, columns = model.forest, list(model.schema.columns)
    sets = np.split(forest.words, forest.first_word[1:-1])[: len(forest.feature)]
    blocks = [block for block in tabulate_splits(forest, model.schema) if block[0] in counts]
    for i, _, goes_left in blocks:
        listed = np.array(columns[i].levels)[~goes_left.all(axis=0)]
        counts = counts | {i: max(counts[i], int(listed.max(initial=-1)) + 1)}
    for i, nodes, goes_left in blocks:
        bits = np.tile(np.arange(-(-counts[i] // 64) * 64) < counts[i], (len(nodes), 1))
        codes = np.array(columns[i].levels)
        bits[:, codes[codes < counts[i]]] = goes_left[:, codes < counts[i]]
        for node, words in zip(nodes, np.packbits(bits, 1, bitorder="little").view("<u8")):
            sets[node] = words
    for i, count in counts.items():
        columns[i] = columns[i]._replace(levels=tuple(range(count)))
    first_word, words = np.cumsum([0, *map(len, sets)]), np.concatenate([forest.words[:0], *sets])
    forest = forest._replace(first_word=first_word, words=words)
    return replace(model, forest=forest, schema=replace(model.schema, columns=tuple(columns)))
