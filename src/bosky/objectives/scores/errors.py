"""Metrics for any model that predicts the target itself."""

import math

from bosky.objectives.formulas import by_column
from bosky.objectives.metrics import Metric, Scored, Scorer, mean_metric, root_metric
from bosky.objectives.scores.means import after_link, bind_mean, mean_of, row_loss, then
from bosky.objectives.totals import unit_of
from bosky.runtime.precise import log1p
from bosky.runtime.team import Team
from bosky.runtime.vectors import maximum

LOWEST_PREDICTION = -1 + 1e-6  # For the logarithm.


def error_metrics(link: str) -> list[Metric]:
    squared_log_error = after_link(link, _bind_squared_log_error)
    return [
        root_metric("rmse", after_link(link, _bind_rmse)),
        mean_metric("mae", mean_of(_absolute_error, link=link)),
        mean_metric("mape", after_link(link, _bind_relative_error)),
        root_metric("rmsle", then(squared_log_error, math.sqrt)),
    ]


def _bind_rmse(team: Team, scored: Scored) -> Scorer:
    # Squares of very large or very small errors would not fit.
    unit = unit_of(scored.margins - by_column(scored.targets))
    score = bind_mean(_squared_error, 1 / unit, team, scored)
    return lambda: unit * math.sqrt(score())


def _bind_relative_error(team: Team, scored: Scored) -> Scorer:
    if not scored.targets.all():
        raise ValueError("The metric 'mape' divides by y, which holds 0.")
    return bind_mean(_relative_error, 0.0, team, scored)


def _bind_squared_log_error(team: Team, scored: Scored) -> Scorer:
    if (least := scored.targets.min()) <= -1:
        raise ValueError(f"The metric 'rmsle' needs y above -1, but y holds {least}.")
    return bind_mean(_squared_log_error, 0.0, team, scored)


@row_loss
def _squared_error(prediction: float, target: float, scale: float) -> float:
    error = (prediction - target) * scale
    return error * error


@row_loss
def _absolute_error(prediction: float, target: float, _: float) -> float:
    return abs(prediction - target)


@row_loss
def _relative_error(prediction: float, target: float, _: float) -> float:
    return abs((prediction - target) / target)


@row_loss
def _squared_log_error(prediction: float, target: float, _: float) -> float:
    error = log1p(maximum(prediction, LOWEST_PREDICTION)) - log1p(1.0 * target)
    return error * error
