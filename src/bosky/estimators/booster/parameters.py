"""From a booster's parameters, as the user gave them, to checked settings."""

import math
import warnings
from time import monotonic
from typing import Any

from bosky.data.schema import Schema
from bosky.ensembles.boosting.callbacks import print_every
from bosky.ensembles.boosting.schedule import Schedule
from bosky.ensembles.boosting.settings import Dropout, Settings
from bosky.estimators.booster.constraints import read_interactions, read_monotone
from bosky.estimators.checks import check_choice, check_number, check_seed
from bosky.estimators.inputs import MAX_TARGET
from bosky.objectives.metric_names import find_metric
from bosky.objectives.metrics import Metric
from bosky.objectives.objective import Objective
from bosky.runtime.arguments import check_integer

MAX_BIN, DEFAULT_MAX_BIN = 2**14, 256
DEFAULT_RATE = 0.1
_NO_DROPOUT = Dropout(
    rate_drop=0.0, skip_drop=0.0, one_drop=False, sample_type="uniform", normalize_type="tree"
)


def read_settings(given: Any, schema: Schema, objective: Objective) -> Settings:
    def number(name: str, *limits: float, above: bool = False) -> float:
        return check_number(name, getattr(given, name), *limits, above=above)

    def optional_number(name: str, *limits: float) -> float | None:
        return None if getattr(given, name) is None else number(name, *limits)

    def share(name: str) -> float:
        return 1.0 if getattr(given, name) is None else number(name, 0, 1, above=True)

    method: Any = check_choice(
        "tree_method", given.tree_method, ["auto", "hist", "approx", "exact"]
    )
    if method != "approx" and given.proposal == "local":
        raise ValueError(f"proposal='local' is for tree_method='approx', not {method!r}.")
    if method == "exact" and given.max_bin != DEFAULT_MAX_BIN:
        raise ValueError("max_bin has no effect with tree_method='exact', which tries every cut.")
    max_step = optional_number("max_delta_step")
    return Settings(
        learning_rate=DEFAULT_RATE
        if given.learning_rate is None
        else number("learning_rate", above=True),
        max_depth=None if given.max_depth is None else check_integer("max_depth", given.max_depth),
        max_leaves=check_integer("max_leaves", 0 if given.max_leaves is None else given.max_leaves),
        grow_policy=check_choice("grow_policy", given.grow_policy, ["depthwise", "lossguide"]),
        min_child_weight=optional_number("min_child_weight"),
        gamma=number("gamma"),
        reg_lambda=optional_number("reg_lambda"),
        reg_alpha=number("reg_alpha"),
        max_delta_step=objective.max_delta_step if max_step is None else max_step,
        subsample=share("subsample"),
        colsample_bytree=share("colsample_bytree"),
        colsample_bylevel=share("colsample_bylevel"),
        colsample_bynode=share("colsample_bynode"),
        tree_method="hist" if method == "auto" else method,
        proposal=check_choice("proposal", given.proposal, ["global", "local"]),
        max_bin=check_integer("max_bin", given.max_bin, 2, MAX_BIN),
        pruning=check_choice("pruning", given.pruning, ["post", "pre"]),
        unseen_missing=check_choice("unseen_missing", given.unseen_missing, ["heavier", "right"]),
        monotone_constraints=read_monotone(given.monotone_constraints, schema),
        interaction_constraints=read_interactions(given.interaction_constraints, schema),
        num_parallel_tree=check_integer("num_parallel_tree", given.num_parallel_tree, 1),
        dropout=_read_dropout(given),
        base_score=optional_number("base_score", -MAX_TARGET, MAX_TARGET),
        scale_pos_weight=number("scale_pos_weight", above=True),
        seed=check_seed(given.random_state),
    )


def _read_dropout(given: Any) -> Dropout | None:
    if given.one_drop not in (False, True):
        raise TypeError(f"one_drop must be True or False, not {given.one_drop!r}.")
    dropout = Dropout(
        rate_drop=check_number("rate_drop", given.rate_drop, 0, 1),
        skip_drop=check_number("skip_drop", given.skip_drop, 0, 1),
        one_drop=bool(given.one_drop),
        sample_type=check_choice("sample_type", given.sample_type, ["uniform", "weighted"]),
        normalize_type=check_choice("normalize_type", given.normalize_type, ["tree", "forest"]),
    )
    if check_choice("booster", given.booster, ["gbtree", "dart"]) == "dart":
        return dropout
    for name, value in vars(dropout).items():
        if value != getattr(_NO_DROPOUT, name):
            raise ValueError(f"{name} has no effect unless booster='dart'.")
    return None


def read_metrics(given: Any, objective: Objective) -> list[Metric]:
    wanted = _as_list(given.eval_metric) or [objective.metric]
    metrics = [find_metric(metric, objective) for metric in wanted]
    if len({metric.name for metric in metrics}) < len(metrics):
        raise ValueError("eval_metric has two metrics of the same name.")
    return metrics


def read_schedule(given: Any, objective: Objective) -> Schedule:
    if isinstance(given.n_estimators, str):
        check_choice("n_estimators, if not an integer,", given.n_estimators, ["auto"])
        n_rounds = None
    else:
        n_rounds = check_integer("n_estimators", given.n_estimators)
    patience = given.early_stopping_rounds
    if patience is not None:
        patience = check_integer("early_stopping_rounds", patience, 1)
    if callable(given.objective) and given.eval_metric is None and (patience or n_rounds is None):
        warnings.warn(
            f"The rounds will be chosen by {objective.metric!r}, which may not suit your "
            "objective. Set eval_metric.",
            stacklevel=4,
        )

    callbacks = _as_list(given.callbacks)
    if not all(map(callable, callbacks)):
        raise TypeError(f"callbacks must be functions of a bosky.Round, not {given.callbacks!r}.")
    verbose, limit = given.verbose, given.time_limit
    if verbose not in (None, False):
        callbacks.insert(
            0, print_every(1 if verbose is True else check_integer("verbose", verbose))
        )
    return Schedule(
        n_rounds=n_rounds,
        patience=patience,
        metrics=read_metrics(given, objective),
        scores_training=given.eval_metric is not None,
        callbacks=callbacks,
        shows_progress=verbose is None,
        deadline=math.inf
        if limit is None
        else monotonic() + check_number("time_limit", limit, above=True),
    )


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
