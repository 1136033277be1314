"""XGBoost's parameters: their names, aliases and defaults, and what bosky does not support."""

import ast
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bosky.estimators.booster.objective_parameters import OBJECTIVES_OF
from bosky.xgb.config import get_config
from bosky.xgb.conventions import XGBoostError

# By the part of `save_config` that has them. A default's type is the type of its parameter.
SECTIONS: dict[str, dict[str, Any]] = {
    "generic_param": {
        "device": "cpu",
        "nthread": 0,
        "seed": 0,
        "seed_per_iteration": False,
        "validate_parameters": True,
    },
    "learner_train_param": {
        "booster": "gbtree",
        "objective": "reg:squarederror",
        "disable_default_eval_metric": False,
        "multi_strategy": "one_output_per_tree",
    },
    "learner_model_param": {"base_score": (0.5,), "boost_from_average": True, "num_class": 0},
    "gbtree_model_param": {"num_parallel_tree": 1},
    "gbtree_train_param": {"process_type": "default", "tree_method": "auto", "updater": ""},
    "dart_train_param": {
        "rate_drop": 0.0,
        "skip_drop": 0.0,
        "one_drop": False,
        "normalize_type": "tree",
        "sample_type": "uniform",
    },
    "tree_train_param": {
        "learning_rate": 0.3,
        "gamma": 0.0,
        "reg_lambda": 1.0,
        "reg_alpha": 0.0,
        "max_depth": 6,
        "max_leaves": 0,
        "max_bin": 256,
        "grow_policy": "depthwise",
        "min_child_weight": 1.0,
        "max_delta_step": 0.0,
        "subsample": 1.0,
        "sampling_method": "uniform",
        "colsample_bytree": 1.0,
        "colsample_bylevel": 1.0,
        "colsample_bynode": 1.0,
        "monotone_constraints": (),
        "interaction_constraints": (),
    },
}
DEFAULTS: dict[str, Any] = {
    **{name: value for section in SECTIONS.values() for name, value in section.items()},
    "scale_pos_weight": 1.0,
    "huber_slope": 1.0,
    "tweedie_variance_power": 1.5,
    "quantile_alpha": (),
    "aft_loss_distribution": "normal",
    "aft_loss_distribution_scale": 1.0,
    "lambdarank_num_pair_per_sample": 32,
    "lambdarank_pair_method": "topk",
    "lambdarank_normalization": True,
    "lambdarank_score_normalization": True,
    "lambdarank_unbiased": False,
    "ndcg_exp_gain": True,
    "verbosity": 1,
}
ALIASES = {
    "eta": "learning_rate",
    "min_split_loss": "gamma",
    "lambda": "reg_lambda",
    "alpha": "reg_alpha",
    "n_jobs": "nthread",
    "random_state": "seed",
}
# XGBoost has more values for these.
_SUPPORTED = {
    "booster": ("gbtree", "dart"),
    "device": ("cpu",),
    "tree_method": ("auto", "hist", "approx", "exact"),
    "process_type": ("default",),
    "sampling_method": ("uniform",),
    "multi_strategy": ("one_output_per_tree",),
    "lambdarank_pair_method": ("topk",),
    "lambdarank_unbiased": (False,),
}
_UPDATERS = {
    "grow_quantile_histmaker": "hist",
    "grow_histmaker": "approx",
    "grow_colmaker": "exact",
}
_FLAGS = {"0": False, "1": True, "false": False, "true": True}
_WEIGHTED = ("reg:squarederror", "reg:logistic", "reg:gamma", "binary:logistic", "binary:logitraw")


class Parameters(dict[str, Any]):
    """Those that were given, by their main names. Looking up any other finds its default."""

    def __missing__(self, name: str) -> Any:
        return DEFAULTS[name]

    @property
    def objective(self) -> str:
        if "objective" not in self and self["num_class"] > 1:
            return "multi:softmax"
        return str(self["objective"]).replace("reg:linear", "reg:squarederror")

    @property
    def gives_labels(self) -> bool:
        return self.objective == "multi:softmax"

    @property
    def tree_method(self) -> str:
        first = self["updater"].partition(",")[0]
        return str(_UPDATERS.get(first, self["tree_method"]).replace("auto", "hist"))

    @property
    def drops_trees(self) -> bool:
        return bool(self["booster"] == "dart" or self["rate_drop"] or self["one_drop"])

    @property
    def max_delta_step(self) -> float:
        return float(self.get("max_delta_step", 0.7 if self.objective == "count:poisson" else 0))

    @property
    def n_jobs(self) -> int | None:
        n_threads: int = self["nthread"] if self["nthread"] > 0 else get_config()["nthread"]
        return n_threads or None

    @property
    def may_warn(self) -> bool:
        return bool(self.get("verbosity", get_config()["verbosity"]))

    def of_objective(self, objective: str) -> dict[str, Any]:
        """The parameters that belong to this objective alone."""
        names = [name for name, owners in OBJECTIVES_OF.items() if objective in owners]
        return {
            name: self[name] for name in names + ["scale_pos_weight"] * (objective in _WEIGHTED)
        }

    def find_unused(self) -> set[str]:
        others = {*OBJECTIVES_OF, "scale_pos_weight"} - self.of_objective(self.objective).keys()
        changed = {name for name in others & self.keys() if self[name] != DEFAULTS[name]}
        return changed | (self.keys() - DEFAULTS.keys() - {"eval_metric"})

    def refuse_unsupported(self) -> None:
        for name, values in _SUPPORTED.items():
            if self[name] not in values:
                raise XGBoostError(
                    f"bosky.xgb does not support {name}={self[name]!r}. "
                    f"Use {' or '.join(map(repr, values))}."
                )
        first, *rest = self["updater"].split(",")
        if first not in ("", *_UPDATERS) or not {*rest} <= {"prune", "refresh", "sync"}:
            raise XGBoostError(f"bosky.xgb does not support updater={self['updater']!r}.")


def read_parameters(given: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> Parameters:
    """Values may be text, as in XGBoost's files. None counts as absent, and metrics add up."""
    read = Parameters()
    for key, value in given.items() if isinstance(given, Mapping) else given:
        name = ALIASES.get(key, key)
        if value is None:
            continue
        if name == "eval_metric":
            names = list(value) if isinstance(value, list | tuple | set) else [value]
            read[name] = (*read.get(name, ()), *names)
            continue
        try:
            read[name] = _convert(value, DEFAULTS[name]) if name in DEFAULTS else str(value)
        except (ArithmeticError, KeyError, RecursionError, SyntaxError, TypeError, ValueError):
            raise XGBoostError(
                f"{key} takes a value such as {DEFAULTS[name]!r}, not {value!r:.60}."
            ) from None
    return read


def _convert(value: Any, default: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(default, str):
        return "" + value
    if isinstance(default, bool):
        return _FLAGS[str(value).lower()]
    if isinstance(default, float):
        return float(value)
    if isinstance(default, int):
        if int(value) != float(value) and not isinstance(value, int):
            raise ValueError
        return int(value)
    if isinstance(value, str):
        value = ast.literal_eval(value.strip() or "()")
    if isinstance(value, Mapping):
        return dict(value)
    return (value,) if isinstance(value, numbers.Real) else tuple(value)
