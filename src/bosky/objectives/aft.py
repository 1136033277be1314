"""Accelerated failure time: ln(time) = margin + scale · u. Targets are (rows, 2) bounds."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.formulas import by_column
from bosky.objectives.gradients import (
    CHUNK_ROWS,
    Gradients,
    bind_rows,
    new_gradients,
    rows_of_task,
    weigh_and_total,
)
from bosky.objectives.lifetimes import (
    DISTRIBUTIONS,
    HIGHEST,
    LOWEST,
    Noise,
    slopes_of_surprise,
    surprise,
    tail,
)
from bosky.objectives.line_search import Floats
from bosky.objectives.metrics import Metric, Scored, Scorer, mean, mean_metric
from bosky.objectives.objective import Objective
from bosky.runtime.collective import combine, find_own, join_rows, joining
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team
from bosky.runtime.vectors import maximum, minimum

LIMIT = 15.0  # On both derivatives with respect to u, and on their ratio.
NARROW = 1e-6  # An interval of u below this is a point, since its probability would cancel.
START_STEPS, START_ROWS = 12, 20_000


class Bounds(NamedTuple):
    noise: Noise
    logs: Floats  # (2, rows)


class Losses(NamedTuple):
    margins: Floats
    values: Floats


class AcceleratedFailure(Objective):
    name, link, metric = "survival:aft", "exp", "aft-nloglik"

    def __init__(self, aft_loss_distribution: str, aft_loss_distribution_scale: float) -> None:
        self._noise = Noise(DISTRIBUTIONS.index(aft_loss_distribution), aft_loss_distribution_scale)
        self.max_delta_step = max(1.0, aft_loss_distribution_scale)  # Tails have little curvature.

    def describe(self) -> dict[str, Any]:
        kind, scale = self._noise
        return {"aft_loss_distribution": DISTRIBUTIONS[kind], "aft_loss_distribution_scale": scale}

    def check_targets(self, targets: Floats, name: str) -> None:
        lower, upper = targets.T
        holds = (lower >= 0) & (lower < np.inf)
        self.require(holds, lower, name, "have finite lower bounds of 0 or more")
        self.require(upper > 0, upper, name, "have times and upper bounds above 0")
        self.require(lower <= upper, targets, name, "have no lower bound above the upper one")

    def best_constant(self, targets: Floats, weights: Floats | None) -> Floats:
        """Newton's method with short steps, on evenly spaced rows, from their mean log bound."""
        n_rows = combine(len(targets))
        rows = find_own(np.arange(0, n_rows, -(-n_rows // START_ROWS)))
        targets = join_rows(rows, targets[rows])
        weights = None if weights is None else join_rows(rows, weights[rows])
        logs = self._bounds(targets).logs
        finite = logs[np.isfinite(logs)]
        margins = np.full((1, len(targets)), finite.mean() if len(finite) else 0.0)
        with joining(None), Team(1) as team:
            gradients = new_gradients(team, len(targets), margins, weights, 1.0)
            differentiate, scale = self.bind(team, gradients, targets), self._noise.scale
            for _ in range(START_STEPS):
                differentiate()
                step = gradients.gradient.sum(dtype=float) / (gradients.totals[:, 1].sum() or 1.0)
                margins -= np.clip(step, -scale, scale)
                if abs(step) < 1e-3 * scale:
                    break
        return margins[:, 0].copy()

    def strata(self, targets: Floats) -> NDArray[Any]:
        return np.isfinite(targets[:, 1]).astype(np.int32)

    def bind(self, team: Team, gradients: Gradients, targets: Floats) -> Callable[[], None]:
        return bind_rows(team, _differentiate, gradients, self._bounds(targets))

    def metrics(self) -> list[Metric]:
        return [
            mean_metric(self.metric, self._bind_loss, has_arbitrary_zero=True),
            mean_metric("interval-regression-accuracy", self._bind_accuracy, higher_is_better=True),
        ]

    def _bounds(self, targets: Floats) -> Bounds:
        with np.errstate(divide="ignore"):
            return Bounds(self._noise, np.log(by_column(targets)))

    def _bind_loss(self, team: Team, scored: Scored) -> Scorer:
        losses = Losses(scored.margins[0], np.empty(len(scored.targets)))
        job = team.bind(_find_losses, self._bounds(scored.targets), losses)

        def score() -> float:
            job.run(-(-len(losses.values) // CHUNK_ROWS))
            return mean(losses.values, scored.weights)

        return score

    def _bind_accuracy(self, _: Team, scored: Scored) -> Scorer:
        (lower, upper), margins = self._bounds(scored.targets).logs, scored.margins[0]
        return lambda: mean((lower <= margins) & (margins <= upper), scored.weights)


@kernel
def _standardise(bounds: Bounds, row: int, margin: float) -> tuple[float, float, float]:
    """The row's interval of u, shifted to where the density does not underflow; and the shift."""
    kind, scale = bounds.noise.kind, bounds.noise.scale
    lower, upper = (bounds.logs[0, row] - margin) / scale, (bounds.logs[1, row] - margin) / scale
    shift = maximum(lower - HIGHEST[kind], 0.0) + minimum(upper - LOWEST[kind], 0.0)
    return lower - shift, upper - shift, shift


@kernel
def _interval(kind: int, lower: float, upper: float) -> tuple[float, float, float]:
    """Its probability, from the smaller tails; and the changes of f and f' across it."""
    is_upper = lower + upper > 0
    tail_1, density_1, slope_1 = tail(kind, lower, is_upper)
    tail_2, density_2, slope_2 = tail(kind, upper, is_upper)
    return abs(tail_2 - tail_1), density_2 - density_1, slope_2 - slope_1


@task
def _differentiate(index: int, _: int, gradients: Gradients, bounds: Bounds) -> None:
    start, stop = rows_of_task(gradients, index)
    kind, scale = bounds.noise.kind, bounds.noise.scale
    for row in range(start, stop):
        lower, upper, _shift = _standardise(bounds, row, gradients.margins[0, row])
        if upper - lower < NARROW:
            first, second = slopes_of_surprise(kind, lower)
        else:
            probability, density, slope = _interval(kind, lower, upper)
            first = -density / probability
            second = first * first - slope / probability
        first = minimum(maximum(first, -LIMIT), LIMIT)
        gradients.gradient[row] = -first / scale
        gradients.hessian[row] = minimum(maximum(second, abs(first) / LIMIT), LIMIT) / scale**2
    weigh_and_total(gradients, start, stop)


@task
def _find_losses(index: int, _: int, bounds: Bounds, losses: Losses) -> None:
    """The negative log of the density of a time, or of the probability of an interval."""
    kind, scale = bounds.noise.kind, bounds.noise.scale
    for row in range(index * CHUNK_ROWS, min((index + 1) * CHUNK_ROWS, len(losses.values))):
        lower, upper, shift = _standardise(bounds, row, losses.margins[row])
        width = (bounds.logs[1, row] - bounds.logs[0, row]) / scale
        if width == 0:
            loss = surprise(kind, lower) + math.log(scale) + bounds.logs[0, row]
        elif width < NARROW:
            loss = surprise(kind, lower) - math.log(width)
        else:
            loss = -math.log(_interval(kind, lower, upper)[0])
        losses.values[row] = loss + abs(shift)  # Far out, a worse margin still scores worse.
