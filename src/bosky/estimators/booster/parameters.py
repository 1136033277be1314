"""From a booster's parameters, as the user gave them, to checked settings."""

import math
import warnings
from collections.abc import Callable
from time import monotonic
from typing import Any

from bosky.data.schema import Schema
from bosky.ensembles.boosting.callbacks import Callback, print_every
from bosky.ensembles.boosting.schedule import Schedule
from bosky.ensembles.boosting.settings import Dropout, Settings
from bosky.estimators.booster.constraints import read_interactions, read_monotone
from bosky.estimators.checks import MAX_TARGET, check_choice, check_number, check_seed
from bosky.objectives.metric_names import find_metric
from bosky.objectives.metrics import Metric
from bosky.objectives.objective import Objective
from bosky.runtime.arguments import check_integer

MAX_BIN, DEFAULT_MAX_BIN = 2**14, 256
DEFAULT_RATE = 0.1
_NO_DROPOUT = Dropout(
    rate_drop=0.0, skip_drop=0.0, one_drop=False, sample_type="uniform", normalize_type="tree"
)


def read_settings(estimator: Any, schema: Schema, objective: Objective) -> Settings:
    def number(name: str, *limits: float, above: bool = False) -> float:
        return check_number(name, getattr(estimator, name), *limits, above=above)

    def integer(name: str, *limits: int) -> int:
        return check_integer(name, getattr(estimator, name), *limits)

    def choice(name: str, *choices: str) -> Any:
        return check_choice(name, getattr(estimator, name), choices)

    def optional(read: Callable[..., Any], name: str, *limits: float, **options: bool) -> Any:
        return None if getattr(estimator, name) is None else read(name, *limits, **options)

    def share(name: str) -> float:
        return optional(number, name, 0, 1, above=True) or 1.0

    method = choice("tree_method", "auto", "hist", "approx", "exact")
    if method != "approx" and estimator.proposal == "local":
        raise ValueError(f"proposal='local' is for tree_method='approx', not {method!r}.")
    if method == "exact" and estimator.max_bin != DEFAULT_MAX_BIN:
        raise ValueError("max_bin has no effect with tree_method='exact', which tries every cut.")
    max_step = optional(number, "max_delta_step")
    return Settings(
        learning_rate=optional(number, "learning_rate", above=True) or DEFAULT_RATE,
        max_depth=optional(integer, "max_depth"),
        max_leaves=optional(integer, "max_leaves") or 0,
        grow_policy=choice("grow_policy", "depthwise", "lossguide"),
        min_child_weight=optional(number, "min_child_weight"),
        gamma=number("gamma"),
        reg_lambda=optional(number, "reg_lambda"),
        reg_alpha=number("reg_alpha"),
        max_delta_step=objective.max_delta_step if max_step is None else max_step,
        subsample=share("subsample"),
        colsample_bytree=share("colsample_bytree"),
        colsample_bylevel=share("colsample_bylevel"),
        colsample_bynode=share("colsample_bynode"),
        tree_method="hist" if method == "auto" else method,
        proposal=choice("proposal", "global", "local"),
        max_bin=integer("max_bin", 2, MAX_BIN),
        pruning=choice("pruning", "post", "pre"),
        unseen_missing=choice("unseen_missing", "heavier", "right"),
        monotone_constraints=read_monotone(estimator.monotone_constraints, schema),
        interaction_constraints=read_interactions(estimator.interaction_constraints, schema),
        num_parallel_tree=integer("num_parallel_tree", 1),
        dropout=_read_dropout(estimator),
        base_score=optional(number, "base_score", -MAX_TARGET, MAX_TARGET),
        scale_pos_weight=number("scale_pos_weight", above=True),
        seed=check_seed(estimator.random_state),
    )


def _read_dropout(estimator: Any) -> Dropout | None:
    if estimator.one_drop not in (False, True):
        raise TypeError(f"one_drop must be True or False, not {estimator.one_drop!r}.")
    dropout = Dropout(
        rate_drop=check_number("rate_drop", estimator.rate_drop, 0, 1),
        skip_drop=check_number("skip_drop", estimator.skip_drop, 0, 1),
        one_drop=bool(estimator.one_drop),
        sample_type=check_choice("sample_type", estimator.sample_type, ["uniform", "weighted"]),
        normalize_type=check_choice("normalize_type", estimator.normalize_type, ["tree", "forest"]),
    )
    if check_choice("booster", estimator.booster, ["gbtree", "dart"]) == "dart":
        return dropout
    for name, value in vars(dropout).items():
        if value != getattr(_NO_DROPOUT, name):
            raise ValueError(f"{name} has no effect unless booster='dart'.")
    return None


def read_metrics(estimator: Any, objective: Objective) -> list[Metric]:
    wanted = _as_list(estimator.eval_metric) or [objective.metric]
    metrics = [find_metric(metric, objective) for metric in wanted]
    if len({metric.name for metric in metrics}) < len(metrics):
        raise ValueError("eval_metric has two metrics of the same name.")
    return metrics


def read_schedule(estimator: Any, objective: Objective) -> Schedule:
    if isinstance(estimator.n_estimators, str):
        check_choice("n_estimators, if not an integer,", estimator.n_estimators, ["auto"])
        n_rounds = None
    else:
        n_rounds = check_integer("n_estimators", estimator.n_estimators)
    patience = estimator.early_stopping_rounds
    if patience is not None:
        patience = check_integer("early_stopping_rounds", patience, 1)
    chooses_rounds = patience or n_rounds is None
    if chooses_rounds and callable(estimator.objective) and estimator.eval_metric is None:
        warnings.warn(
            f"The rounds will be chosen by {objective.metric!r}, which may not suit your "
            "objective. Set eval_metric.",
            stacklevel=6,
        )
    deadline = math.inf
    if estimator.time_limit is not None:
        deadline = monotonic() + check_number("time_limit", estimator.time_limit, above=True)
    return Schedule(
        n_rounds=n_rounds,
        patience=patience,
        metrics=read_metrics(estimator, objective),
        scores_training=estimator.eval_metric is not None,
        callbacks=_read_callbacks(estimator.callbacks, estimator.verbose),
        shows_progress=estimator.verbose is None,
        deadline=deadline,
    )


def _read_callbacks(callbacks: Any, verbose: Any) -> list[Callback]:
    listed = _as_list(callbacks)
    if not all(map(callable, listed)):
        raise TypeError(f"callbacks must be functions of a bosky.Round, not {callbacks!r}.")
    if verbose in (None, False):
        return listed
    return [print_every(1 if verbose is True else check_integer("verbose", verbose)), *listed]


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]
