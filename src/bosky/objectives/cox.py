"""Cox's partial likelihood, with Breslow's rule for ties. A negative time is censored.

The margin is the log of a hazard ratio. A row is at risk at each time of an event up to its own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.gradients import Gradients, bind_rows, rows_of_task, weigh_and_total
from bosky.objectives.line_search import Floats
from bosky.objectives.metrics import Metric, Scored, Scorer
from bosky.objectives.objective import Objective
from bosky.runtime.compiler import kernel, task
from bosky.runtime.precise import exp, log
from bosky.runtime.team import Call, Team
from bosky.runtime.vectors import maximum

LOWEST_POWER = -300.0  # Below the largest margin, so that the square of a hazard fits.


class Risks(NamedTuple):
    # Per row.
    times: Floats
    margins: Floats
    weights: Floats  # Their mean is 1.
    last_event: NDArray[np.int32]  # The last time of an event at which it is at risk, from 1.
    hazards: Floats  # e ** (margin - the largest margin).
    # Per time of an event, after one entry for the rows that are never at risk.
    events: Floats  # Their weight.
    at_risk: Floats  # D: the weighted hazard of the rows at risk.
    sums: Floats  # (times, 2): the sums of events / D and of events / D², up to each time.
    loss: Floats  # One number.


class Cox(Objective):
    name, link, metric = "survival:cox", "exp", "cox-nloglik"
    max_delta_step = 1.0  # An early event has almost no hessian, so Newton's step is far too long.

    def best_constant(self, targets: Floats, weights: Floats | None) -> Floats:
        """Any is as good as another."""
        return np.zeros(1)

    def check_targets(self, targets: Floats, name: str) -> None:
        if not (targets > 0).any():
            raise ValueError(
                f"For objective {self.name!r}, {name} needs an event: a time above 0. "
                "Negative times are censored."
            )

    def strata(self, targets: Floats) -> NDArray[Any]:
        return (targets > 0).astype(np.int32)

    def bind(self, team: Team, gradients: Gradients, targets: Floats) -> Callable[[], None]:
        risks = _new_risks(targets, gradients.margins[0][: len(targets)], gradients.weights)
        accumulate = Call(_accumulate, risks, is_long=True)
        finish = bind_rows(team, _differentiate, gradients, risks)

        def differentiate() -> None:
            accumulate()
            finish()

        return differentiate

    def metrics(self) -> list[Metric]:
        return [Metric(self.metric, _bind_loss, has_arbitrary_zero=True)]


def _new_risks(times: Floats, margins: Floats, shares: NDArray[Any]) -> Risks:
    weights = shares / shares.mean(dtype=np.float64) if len(shares) else np.ones(len(times))
    distinct, positions = np.unique(np.abs(times), return_inverse=True)
    has_event = np.bincount(positions[times > 0], minlength=len(distinct)) > 0
    last_event = np.cumsum(has_event, dtype=np.int32)[positions]
    events = np.asarray(np.bincount(last_event, weights * (times > 0)), np.float64)
    return Risks(
        times=np.ascontiguousarray(times),
        margins=margins,
        weights=weights.astype(np.float64, copy=False),
        last_event=last_event,
        hazards=np.empty(len(times)),
        events=events,
        at_risk=np.empty(len(events)),
        sums=np.zeros((len(events), 2)),
        loss=np.empty(1),
    )


def _bind_loss(_: Team, scored: Scored) -> Scorer:
    risks = _new_risks(scored.targets, scored.margins[0], scored.shares)
    find_loss = Call(_find_loss, risks, is_long=True)

    def score() -> float:
        find_loss()
        return float(risks.loss[0])

    return score


@kernel
def _sum_risks(risks: Risks) -> float:
    """Fill in the hazards and D, and return the largest margin."""
    margins, hazards, at_risk, largest = risks.margins, risks.hazards, risks.at_risk, -np.inf
    for row in range(len(margins)):
        largest = maximum(largest, margins[row])
    for row in range(len(margins)):
        hazards[row] = exp(maximum(margins[row] - largest, LOWEST_POWER))
    for time in range(len(at_risk)):
        at_risk[time] = 0.0
    for row in range(len(margins)):
        at_risk[risks.last_event[row]] += risks.weights[row] * hazards[row]
    later = 0.0
    for time in range(len(at_risk) - 1, -1, -1):
        later += at_risk[time]
        at_risk[time] = later
    return largest


@task
def _accumulate(_: int, __: int, risks: Risks) -> None:
    _sum_risks(risks)
    first = second = 0.0
    for time in range(1, len(risks.events)):
        inverse = 1 / risks.at_risk[time]
        first += risks.events[time] * inverse
        second += risks.events[time] * inverse * inverse
        risks.sums[time, 0], risks.sums[time, 1] = first, second


@task
def _differentiate(index: int, _: int, gradients: Gradients, risks: Risks) -> None:
    start, stop = rows_of_task(gradients, index)
    for row in range(start, stop):
        hazard, time = risks.hazards[row], risks.last_event[row]
        expected = hazard * risks.sums[time, 0]
        own_share = risks.weights[row] * hazard * hazard * risks.sums[time, 1]
        gradients.gradient[row] = expected - (risks.times[row] > 0)
        gradients.hessian[row] = maximum(expected - own_share, 0.0)
    weigh_and_total(gradients, start, stop)


@task
def _find_loss(_: int, __: int, risks: Risks) -> None:
    """The mean over events of ln D - margin."""
    largest, total, weight = _sum_risks(risks), 0.0, 0.0
    for time in range(1, len(risks.events)):
        total += risks.events[time] * log(risks.at_risk[time])
        weight += risks.events[time]
    for row in range(len(risks.times)):
        total += (risks.times[row] > 0) * risks.weights[row] * (largest - risks.margins[row])
    risks.loss[0] = total / weight
