"""From `objective` and its own parameters, as the user gave them, to a checked objective."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bosky.ensembles.sample import Sample
from bosky.estimators.checks import check_choice, check_flag, check_number
from bosky.objectives.aft import AcceleratedFailure
from bosky.objectives.cox import Cox
from bosky.objectives.custom import Custom
from bosky.objectives.hinge import Hinge
from bosky.objectives.lambdarank import NAMES as RANKING
from bosky.objectives.lambdarank import LambdaRank
from bosky.objectives.lifetimes import DISTRIBUTIONS
from bosky.objectives.logistic import Logistic, RawLogistic, Shares
from bosky.objectives.objective import Objective
from bosky.objectives.pinball import Medians, Quantiles
from bosky.objectives.pseudo_huber import PseudoHuber
from bosky.objectives.softmax import Softmax
from bosky.objectives.squared_error import SquaredError
from bosky.objectives.squared_log import SquaredLogError
from bosky.objectives.tweedie import Gamma, Poisson, Tweedie
from bosky.runtime.arguments import check_integer

Parameters = Mapping[str, Any]  # By XGBoost's names. One that is absent counts as None.

SYNONYMS = {"reg:linear": SquaredError.name, "multi:softmax": Softmax.name}
BINARY = {kind.name: kind for kind in (Logistic, RawLogistic, Hinge)}
RANKING_FLAGS = "lambdarank_normalization", "lambdarank_score_normalization", "ndcg_exp_gain"
# The objectives that each of these parameters is for. Under any other, it must be None.
OBJECTIVES_OF: dict[str, tuple[str, ...]] = {
    "quantile_alpha": (Quantiles.name,),
    "huber_slope": (PseudoHuber.name,),
    "tweedie_variance_power": (Tweedie.name,),
    "aft_loss_distribution": (AcceleratedFailure.name,),
    "aft_loss_distribution_scale": (AcceleratedFailure.name,),
} | dict.fromkeys(["lambdarank_num_pair_per_sample", *RANKING_FLAGS], RANKING)


def choose_for_regressor(parameters: Parameters, training: Sample) -> Objective:
    targets, n_columns = training.targets, training.targets[0].size
    max_step = _optional(parameters, "max_delta_step", above=False)
    makers: dict[str, Callable[[], Objective]] = {
        SquaredError.name: lambda: SquaredError(n_columns),
        SquaredLogError.name: lambda: SquaredLogError(targets),
        PseudoHuber.name: lambda: PseudoHuber(
            targets, training.relative_weights, _optional(parameters, "huber_slope")
        ),
        Medians.name: lambda: Medians(n_columns),
        Quantiles.name: lambda: Quantiles(
            n_columns, _read_alphas(parameters.get("quantile_alpha"))
        ),
        Shares.name: lambda: Shares(n_columns),
        Poisson.name: lambda: Poisson(n_columns, max_step),
        Gamma.name: lambda: Gamma(n_columns, max_step),
        Tweedie.name: lambda: Tweedie(
            n_columns, _read_power(parameters.get("tweedie_variance_power"))
        ),
        Cox.name: Cox,
        AcceleratedFailure.name: lambda: _read_accelerated_failure(parameters),
    }
    name = _read_name(parameters, [*makers, "reg:linear"])
    if name == Cox.name and n_columns > 1:
        raise ValueError(f"For objective {name!r}, y must be one column, negative if censored.")
    _refuse_scale_pos_weight(parameters)
    return _or_custom(parameters, makers[name or SquaredError.name]())


def choose_for_classifier(parameters: Parameters, n_classes: list[int]) -> Objective:
    """`n_classes` has an entry for each column of y."""
    name, most = _read_name(parameters, [*BINARY, Softmax.name, "multi:softmax"]), max(n_classes)
    if most > 2 or len(n_classes) > 1:
        _refuse_scale_pos_weight(parameters)
    if len(n_classes) > 1 and (name == Softmax.name or set(n_classes) != {2}):
        raise ValueError(
            "With several columns of y, each must have two classes, under a binary objective."
        )
    if name in BINARY and most > 2:
        raise ValueError(f"objective {name!r} is for two classes, but y has {most}.")
    if most != 2 or name == Softmax.name:
        return _or_custom(parameters, Softmax(most))
    return _or_custom(parameters, BINARY[name or Logistic.name](len(n_classes)))


def choose_for_ranker(parameters: Parameters) -> Objective:
    name = _read_name(parameters, list(RANKING), "rank:ndcg")
    _refuse_scale_pos_weight(parameters)
    top = parameters.get("lambdarank_num_pair_per_sample")
    top = 32 if top is None else check_integer("lambdarank_num_pair_per_sample", top, 1)
    flags = (_read_flag(parameters, flag) for flag in RANKING_FLAGS)
    return _or_custom(parameters, LambdaRank(name or "rank:ndcg", top, *flags))


def _read_name(parameters: Parameters, names: list[str], default: str | None = None) -> str | None:
    """None for a function. Parameters that the objective would ignore are refused."""
    objective = parameters.get("objective")
    name = default if objective is None else None
    if objective is not None and not callable(objective):
        name = check_choice("objective, if not a function,", objective, names)
    for parameter, objectives in OBJECTIVES_OF.items():
        if parameters.get(parameter) is not None and name not in objectives:
            raise ValueError(
                f"{parameter} is only for objective {' or '.join(map(repr, objectives))}."
            )
    return name and SYNONYMS.get(name, name)


def _read_flag(parameters: Parameters, name: str) -> bool:
    value = parameters.get(name)
    return value is None or check_flag(name, value)


def _or_custom(parameters: Parameters, objective: Objective) -> Objective:
    function = parameters.get("objective")
    return Custom(function, objective) if callable(function) else objective


def _refuse_scale_pos_weight(parameters: Parameters) -> None:
    if parameters.get("scale_pos_weight") not in (None, 1):
        raise ValueError("scale_pos_weight is for two classes. Pass sample_weight to fit instead.")


def _optional(parameters: Parameters, name: str, above: bool = True) -> float | None:
    value = parameters.get(name)
    return None if value is None else check_number(name, value, above=above)


def _read_alphas(quantile_alpha: Any) -> list[float]:
    if quantile_alpha is None:
        raise ValueError(f"objective {Quantiles.name!r} needs quantile_alpha, such as [0.1, 0.9].")
    listed = quantile_alpha if np.ndim(quantile_alpha) else [quantile_alpha]
    alphas = [check_number("quantile_alpha", alpha, 0, 1, above=True) for alpha in listed]
    if not alphas or alphas[-1] == 1 or (np.diff(alphas) <= 0).any():
        raise ValueError(f"quantile_alpha must rise, between 0 and 1, not {quantile_alpha!r}.")
    return alphas


def _read_power(given: Any) -> float:
    power = 1.5 if given is None else check_number("tweedie_variance_power", given, 1, 2)
    if power == 2:
        raise ValueError(f"tweedie_variance_power must be below 2. For 2, use {Gamma.name!r}.")
    return power


def _read_accelerated_failure(parameters: Parameters) -> Objective:
    name = parameters.get("aft_loss_distribution")
    name = "normal" if name is None else name
    scale = _optional(parameters, "aft_loss_distribution_scale") or 1.0
    return AcceleratedFailure(check_choice("aft_loss_distribution", name, DISTRIBUTIONS), scale)
