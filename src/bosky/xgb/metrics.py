"""XGBoost's metrics. Any of them may score any objective, since they take its predictions."""

from typing import Any

import numpy as np

from bosky.model.links import LINKS, Floats
from bosky.objectives.metric_names import find_metric
from bosky.objectives.metrics import Scored, Scorer
from bosky.objectives.scores.errors import error_metrics
from bosky.runtime.team import Team
from bosky.xgb.conventions import XGBoostError
from bosky.xgb.matrix import DMatrix
from bosky.xgb.parameters import Parameters
from bosky.xgb.translation import AFT, make_objective, read_targets

_ERRORS = ("rmse", "mae", "mape", "rmsle")
_CURVES = ("auc", "aucpr")
_ORDERS = ("ndcg", "map", "pre")
# The engine keeps each metric with an objective, whose margins it takes.
_HOMES = {
    **dict.fromkeys(_ERRORS, "reg:squarederror"),
    **dict.fromkeys(("logloss", "error", *_CURVES), "binary:logistic"),
    **dict.fromkeys(("mlogloss", "merror"), "multi:softprob"),
    **dict.fromkeys(_ORDERS, "rank:ndcg"),
    **dict.fromkeys(("poisson-nloglik", "gamma-nloglik", "gamma-deviance"), "reg:tweedie"),
    **dict.fromkeys(("aft-nloglik", "interval-regression-accuracy"), AFT),
    "tweedie-nloglik": "reg:tweedie",
    "cox-nloglik": "survival:cox",
    "mphe": "reg:pseudohubererror",
    "quantile": "reg:quantileerror",
}
_LEAST = 1e-16  # Of a prediction whose logarithm is taken.


def check_metric(name: Any) -> str:
    """The name without its "@" and its trailing "-"."""
    stem = name.partition("@")[0].removesuffix("-") if isinstance(name, str) else None
    if stem not in _HOMES:
        raise XGBoostError(f"eval_metric must be among {', '.join(_HOMES)}, not {name!r:.60}.")
    return str(stem)


def list_metrics(parameters: Parameters, matrix: DMatrix) -> tuple[str, ...]:
    names, own = parameters.get("eval_metric", ()), parameters.objective
    if names or parameters["disable_default_eval_metric"]:
        return tuple(names)
    return (make_objective(own, parameters, read_targets(own, parameters, matrix)).metric,)


def bind_metrics(
    parameters: Parameters, link: str, matrix: DMatrix, margins: Floats, team: Team
) -> list[tuple[str, Scorer]]:
    """Each metric's name, and a function that scores `margins`, (outputs, rows), as they stand."""
    names = list_metrics(parameters, matrix)
    return [(name, _bind(name, parameters, link, matrix, margins, team)) for name in names]


def _bind(
    name: str, parameters: Parameters, link: str, matrix: DMatrix, margins: Floats, team: Team
) -> Scorer:
    stem, own = check_metric(name), parameters.objective
    home, has_classes = _HOMES[stem], own.startswith("multi:")
    if stem in _CURVES:
        home = own if has_classes else "rank:ndcg" if len(matrix.get_group()) else home
    targets = read_targets(home, parameters, matrix) if has_classes == ("multi" in home) else None
    objective = None if targets is None else make_objective(home, parameters, targets)
    if targets is None or objective is None or objective.n_outputs != len(margins):
        raise XGBoostError(f"The metric {name!r} does not fit the predictions of {own!r}.")
    if home == AFT or stem == "ndcg":
        objective.check_targets(targets, "label")
    scored = Scored(targets, margins, matrix.row_weights())
    if stem in _ERRORS:
        return next(one for one in error_metrics(link) if one.name == stem).bind(team, scored)

    bind = find_metric(name, objective).bind
    if stem in _CURVES + _ORDERS or link == objective.link or own == "binary:logitraw":
        return bind(team, scored)
    converted = _convert(margins, link, objective.link)
    score_converted = bind(team, scored._replace(margins=converted))

    def score() -> float:
        converted[:] = _convert(margins, link, objective.link)
        return score_converted()

    return score


def _convert(margins: Floats, link: str, other: str) -> Floats:
    """The margins that give the same predictions under the other link."""
    predictions = np.array(LINKS[link](margins.T).T, order="C")
    if other not in ("logistic", "exp"):
        return predictions
    logs: Floats = np.log(np.maximum(predictions, _LEAST))
    return logs if other == "exp" else logs - np.log(np.maximum(1 - predictions, _LEAST))
