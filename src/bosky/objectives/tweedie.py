"""Poisson, Tweedie and gamma: the margin is the log of a mean μ, and the variance a power of μ."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.formulas import by_column
from bosky.objectives.line_search import Floats, quantile_of
from bosky.objectives.metrics import Binder, Metric, Scored, Scorer, mean_metric
from bosky.objectives.pointwise import Pointwise, column_means, derivatives
from bosky.objectives.scores.means import bind_mean, mean_of, row_loss, then
from bosky.objectives.totals import mean_of_all
from bosky.runtime.collective import combine
from bosky.runtime.precise import exp, log
from bosky.runtime.team import Team
from bosky.runtime.vectors import maximum


@derivatives
def _differentiate_poisson(margin: float, count: float, inflation: float) -> tuple[float, float]:
    """As in XGBoost, h is the most that the second derivative reaches within a step."""
    expected = exp(margin)
    return expected - count, expected * inflation


@derivatives
def _differentiate_tweedie(margin: float, target: float, power: float) -> tuple[float, float]:
    seen, expected = target * exp((1 - power) * margin), exp((2 - power) * margin)
    return expected - seen, (power - 1) * seen + (2 - power) * expected


@derivatives
def _differentiate_gamma(margin: float, target: float, least: float) -> tuple[float, float]:
    """Without a `least` hessian, rows far below μ would weigh too little to be split off."""
    ratio = target * exp(-margin)
    return 1 - ratio, maximum(ratio, least)


@row_loss
def _poisson_loss(margin: float, count: float, _: float) -> float:
    return exp(margin) - count * margin


@row_loss
def _tweedie_loss(margin: float, target: float, power: float) -> float:
    seen, expected = target * exp((1 - power) * margin), exp((2 - power) * margin)
    return expected * (1 / (2 - power)) + seen * (1 / (power - 1))


@row_loss
def _gamma_loss(margin: float, target: float, _: float) -> float:
    return target * exp(-margin) + margin


@row_loss
def _gamma_deviance(margin: float, target: float, _: float) -> float:
    ratio = target * exp(-margin)
    return 2 * (ratio - 1 - log(ratio))


def _bind_poisson_loss(team: Team, scored: Scored) -> Scorer:
    """With the term ln y!, which no round changes."""
    counts, positions = np.unique(scored.targets, return_inverse=True)
    log_factorials = np.array([math.lgamma(count + 1) for count in counts.tolist()])
    constant = float(column_means(log_factorials[positions], scored.weights).mean())
    return then(mean_of(_poisson_loss), lambda score: score + constant)(team, scored)


def _bind_gamma_deviance(team: Team, scored: Scored) -> Scorer:
    if not scored.targets.all():
        raise ValueError("The metric 'gamma-deviance' needs y above 0, but y holds 0.")
    return bind_mean(_gamma_deviance, 0.0, team, scored)


def _tweedie_loss_at(power: float) -> Binder:
    if not 1 <= power < 2:
        raise ValueError(f"'tweedie-nloglik' takes a power from 1 to below 2, not {power}.")
    return mean_of(_poisson_loss) if power == 1 else mean_of(_tweedie_loss, power)


class LogMean(Pointwise):
    link = "exp"
    power = 1.5  # Of the variance.

    def check_targets(self, targets: Floats, name: str) -> None:
        self.require(targets >= 0, targets, name, "not be negative")

    def best_constant(self, targets: Floats, weights: Floats | None) -> Floats:
        means = column_means(targets, weights)
        # Rows that are all zero have no log mean, but any start well below one event serves.
        return np.asarray(np.log(np.where(means > 0, means, 1e-3 / combine(len(targets)))))

    def hessian_unit(self, targets: Floats, weights: Floats | None) -> float:
        """That of one smallish row above zero, together with its share of the zeros."""
        units = []
        for column in by_column(targets):
            is_positive = column > 0
            if combine(is_positive.any(), max):
                own = None if weights is None else weights[is_positive]
                size, share = (
                    quantile_of(column[is_positive], own, 0.25),
                    mean_of_all(is_positive, weights),
                )
                units.append((size * share) ** (2 - self.power) / share)
        return min(units, default=1.0)

    def strata(self, targets: Floats) -> NDArray[Any] | None:
        return (targets > 0).astype(np.int32) if targets.ndim == 1 else None

    def metrics(self) -> list[Metric]:
        likelihood = partial(mean_metric, has_arbitrary_zero=True)
        power = self.power if self.power < 2 else LogMean.power
        return [
            likelihood("poisson-nloglik", _bind_poisson_loss),
            likelihood("tweedie-nloglik", _tweedie_loss_at(power), at=_tweedie_loss_at),
            likelihood("gamma-nloglik", mean_of(_gamma_loss)),
            mean_metric("gamma-deviance", _bind_gamma_deviance),
            *super().metrics(),
        ]


class Poisson(LogMean):
    name, metric, power = "count:poisson", "poisson-nloglik", 1.0
    differentiate, max_delta_step = _differentiate_poisson, 0.7

    def __init__(self, n_columns: int, max_delta_step: float | None) -> None:
        step = self.max_delta_step if max_delta_step is None else max_delta_step
        if step > 20:
            raise ValueError(f"For {self.name!r}, max_delta_step must be at most 20, not {step}.")
        super().__init__(n_columns, math.exp(step))


class Tweedie(LogMean):
    name, differentiate = "reg:tweedie", _differentiate_tweedie
    max_delta_step = 3.0  # Near either end of the powers, Newton's step has almost no bound.

    def __init__(self, n_columns: int, tweedie_variance_power: float) -> None:
        super().__init__(n_columns, tweedie_variance_power)
        self.power = tweedie_variance_power
        self.metric = f"tweedie-nloglik@{tweedie_variance_power:.15g}"

    def describe(self) -> dict[str, Any]:
        return {"tweedie_variance_power": self.power}


class Gamma(LogMean):
    name, metric, power = "reg:gamma", "gamma-deviance", 2.0
    differentiate = _differentiate_gamma
    max_delta_step = 3.0  # Newton's step is 1 - μ / y, where the right one is only ln(y / μ).

    def __init__(self, n_columns: int, max_delta_step: float | None) -> None:
        step = self.max_delta_step if max_delta_step is None else max_delta_step
        super().__init__(n_columns, 1 / (1 + step) if step else 0.0)

    def check_targets(self, targets: Floats, name: str) -> None:
        self.require(targets > 0, targets, name, "be above 0")
