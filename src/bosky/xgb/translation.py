"""From XGBoost's parameters and labels to the engine's objective, targets and settings."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from bosky.data.schema import Schema
from bosky.data.values import Array
from bosky.ensembles.boosting.settings import Settings
from bosky.ensembles.sample import Sample
from bosky.estimators.booster.objective_parameters import (
    BINARY,
    choose_for_ranker,
    choose_for_regressor,
)
from bosky.estimators.booster.parameters import read_settings
from bosky.estimators.checks import check_number
from bosky.objectives.objective import Objective
from bosky.objectives.softmax import Softmax
from bosky.xgb.conventions import XGBoostError
from bosky.xgb.matrix import DMatrix
from bosky.xgb.parameters import DEFAULTS, SECTIONS, Parameters

AFT = "survival:aft"
_LEAST_GAIN = 1e-6


def count_outputs(parameters: Parameters, matrix: DMatrix) -> int:
    name, labels = parameters.objective, matrix.get_label()
    if name.startswith("multi:"):
        if parameters["num_class"] < 1:
            raise XGBoostError(f"The objective {name!r} needs num_class.")
        return int(parameters["num_class"])
    if parameters["num_class"] > 1:
        raise XGBoostError(f"num_class is for multi:softprob and multi:softmax, not {name!r}.")
    n_quantiles = len(parameters["quantile_alpha"]) if name == "reg:quantileerror" else 1
    return max(n_quantiles, 1) * (labels.shape[1] if labels.ndim == 2 else 1)


def read_targets(name: str, parameters: Parameters, matrix: DMatrix) -> Array:
    """In the form that the objective of this name takes."""
    fields = ["label_lower_bound", "label_upper_bound"] if name == AFT else ["label"]
    labels, *upper = (matrix.get_float_info(field).astype(np.float64) for field in fields)
    if not all(map(len, [labels, *upper])):
        raise XGBoostError(f"The DMatrix has no labels: {name!r} needs {' and '.join(fields)}.")
    if labels.ndim == 2 and name.startswith(("multi:", "rank:", "survival:")):
        raise XGBoostError(f"For {name!r}, the labels must be one column.")
    if name.startswith("multi:"):
        if labels.min() < 0 or labels.max() >= parameters["num_class"]:
            raise XGBoostError(f"The label must be in [0, num_class) for {name!r}.")
        return labels.astype(np.int32)
    if name.startswith("rank:"):
        sizes = matrix.get_group()
        queries = np.repeat(np.arange(len(sizes)), sizes) if len(sizes) else np.zeros(len(labels))
        return np.column_stack([labels, queries])
    return np.column_stack([labels, *upper]) if upper else labels


def make_objective(name: str, parameters: Parameters, targets: Array) -> Objective:
    if name.startswith("multi:"):
        return Softmax(parameters["num_class"])
    if name in BINARY:
        return BINARY[name](targets[0].size)
    given = parameters.of_objective(name) | {"objective": name, "scale_pos_weight": None}
    if name == "rank:pairwise":  # It has no gains, and so no limit on the labels.
        given["ndcg_exp_gain"] = False
    if name.startswith("rank:"):
        return choose_for_ranker(given)
    given["max_delta_step"] = parameters.max_delta_step
    no_table: Any = None  # Objectives look only at the targets.
    return choose_for_regressor(given, Sample(no_table, targets))


def check_targets(objective: Objective, targets: Array) -> None:
    if objective.name in BINARY:
        objective.require((targets >= 0) & (targets <= 1), targets, "label", "be in [0, 1]")
    elif not isinstance(objective, Softmax):
        objective.check_targets(targets, "label")


def read_rate(parameters: Parameters) -> float:
    """Unlike the estimators, XGBoost takes a learning rate of 0."""
    return check_number("learning_rate", parameters["learning_rate"])


def make_settings(
    parameters: Parameters, schema: Schema, objective: Objective, targets: Array
) -> Settings:
    """Unless trees are dropped, the learning rate is 1: the session applies it, round by round."""
    method, directions = parameters.tree_method, parameters["monotone_constraints"]
    if isinstance(directions, tuple):
        directions += (0,) * (len(schema) - len(directions))
    own = parameters.of_objective(parameters.objective)
    given = DEFAULTS | parameters
    if not parameters.drops_trees:
        given |= SECTIONS["dart_train_param"]
    given |= {
        "booster": "dart" if parameters.drops_trees else "gbtree",
        "learning_rate": 1.0,
        "tree_method": method,
        "proposal": "global",
        "max_bin": DEFAULTS["max_bin"] if method == "exact" else parameters["max_bin"],
        "pruning": "post" if method == "exact" else "pre",
        "unseen_missing": "right",
        "max_delta_step": parameters.max_delta_step,
        "monotone_constraints": directions,
        "base_score": 0.5,  # Spares an estimate. The model that training goes on from has its own.
        "scale_pos_weight": own.get("scale_pos_weight", 1),
        "random_state": parameters["seed"] % 2**63,
    }
    settings = read_settings(SimpleNamespace(**given), schema, objective)
    if settings.scale_pos_weight != 1 and objective.n_outputs > 1:
        raise XGBoostError("bosky.xgb does not support scale_pos_weight with several labels.")
    return replace(
        settings,
        learning_rate=read_rate(parameters) if settings.dropout else 1.0,
        # XGBoost's floor, but lower for labels so small that it would forbid every split.
        gamma=max(settings.gamma, _LEAST_GAIN * min(1.0, float(np.ptp(targets))) ** 2),
    )
