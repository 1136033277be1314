"""Parameters as XGBoost writes them: in a model file's objective, and in `save_config`."""

import json
from typing import Any

from bosky.model.formats.documents import Document
from bosky.model.formats.xgboost_objectives import to_base_scores, write_floats
from bosky.model.model import Model
from bosky.xgb.conventions import reporting
from bosky.xgb.parameters import ALIASES, DEFAULTS, SECTIONS, Parameters, read_parameters

VERSION = [3, 4, 0]  # The release of XGBoost whose interface and files these are.

# The part of the objective that holds its parameters, by how its name starts.
_BLOCKS = {
    "multi:": "softmax_multiclass_param",
    "rank:": "lambdarank_param",
    "count:poisson": "poisson_regression_param",
    "reg:tweedie": "tweedie_regression_param",
    "reg:pseudohubererror": "pseudo_huber_param",
    "reg:quantileerror": "quantile_loss_param",
    "survival:aft": "aft_loss_param",
}
_UNSET = str(2**32 - 1)


def write_objective(parameters: Parameters) -> Document:
    name = parameters.objective
    own = parameters.of_objective(name)
    if name.startswith("multi:"):
        own["num_class"] = parameters["num_class"]
    elif name == "count:poisson":
        own["max_delta_step"] = parameters.max_delta_step
    block = next((_BLOCKS[start] for start in _BLOCKS if name.startswith(start)), "reg_loss_param")
    return {"name": name} | ({block: {k: _to_text(v) for k, v in own.items()}} if own else {})


def read_objective(objective: Document) -> Parameters:
    blocks = [block for block in objective.values() if isinstance(block, dict)]
    return _read_known(*blocks, {"objective": objective["name"]})


def write_config(parameters: Parameters, model: Model | None) -> str:
    values: dict[str, Any] = DEFAULTS | parameters | {"objective": parameters.objective}
    parts: dict[str, Any] = {
        title: {name: _to_text(values[name]) for name in section}
        | {alias: _to_text(values[name]) for alias, name in ALIASES.items() if name in section}
        for title, section in SECTIONS.items()
    }
    shape = parts["learner_model_param"]
    shape |= {"num_feature": str(len(model.schema) if model else 0), "num_target": "1"}
    if model:
        scores = write_floats(to_base_scores(model.base_margin, model.link))
        shape["base_score"] = f"[{scores.strip('[]')}]"
        shape["num_target"] = str(1 if values["num_class"] > 1 else model.n_outputs)
    parts["gbtree_model_param"]["num_trees"] = str(model.n_trees if model else 0)
    parts["tree_train_param"]["max_delta_step"] = _to_text(parameters.max_delta_step)
    booster = {title: parts.pop(title) for title in SECTIONS if "tree" in title or "dart" in title}
    learner = parts | {
        "gradient_booster": booster | {"name": values["booster"]},
        "metrics": [{"name": name} for name in parameters.get("eval_metric", ())],
        "objective": write_objective(parameters),
    }
    return json.dumps({"learner": learner, "version": VERSION}, sort_keys=True)


def read_config(config: str) -> Parameters:
    """As in XGBoost, the base score is a part of the model, and so is left out."""
    with reporting(AttributeError, KeyError, TypeError, json.JSONDecodeError):
        learner = json.loads(config)["learner"]
        booster = learner["gradient_booster"]
        parts = booster.get("gbtree", {}) | booster | learner
        read = _read_known(*(parts.get(title, {}) for title in SECTIONS))
        read.pop("base_score", None)
        if not booster.get("specified_updater"):
            read.pop("updater", None)
        if metrics := [metric["name"] for metric in learner["metrics"]]:
            read["eval_metric"] = tuple(metrics)
        return Parameters(read | read_objective(learner["objective"]))


def _read_known(*blocks: Document) -> Parameters:
    pairs = (pair for block in blocks for pair in block.items())
    return read_parameters((k, text) for k, text in pairs if k in DEFAULTS and text != _UNSET)


def _to_text(value: Any) -> str:
    if isinstance(value, tuple | dict):
        return json.dumps(value, default=int)
    return str(int(value) if isinstance(value, bool) else value).removesuffix(".0")
