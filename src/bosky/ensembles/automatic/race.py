"""Tries each style on held-out rows, and finds the mix of them that does best there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

import numpy as np

from bosky.ensembles.automatic.choices import Choices
from bosky.ensembles.automatic.derivations import Derivations
from bosky.ensembles.automatic.designs import build_design
from bosky.ensembles.automatic.linear import allows_linear_start
from bosky.ensembles.automatic.rows import Split
from bosky.ensembles.automatic.styles import choose_styles
from bosky.ensembles.automatic.trials import Trial, try_style
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.sample import Sample
from bosky.model.links import Floats
from bosky.objectives.metric_names import find_metric
from bosky.objectives.metrics import Metric, Scored
from bosky.runtime.team import Team

RACE_TIME_SHARE = 0.45
MIN_ROWS_FOR_TEMPERATURE = 500
TEMPERATURES = np.geomspace(1 / 1.5, 1.5, 17)

Loss = Callable[[Floats], float]  # Of the held-out rows' margins. Less is better.


class Verdict(NamedTuple):
    trials: list[Trial]
    weights: Floats  # Each trial's share of the blend.
    temperature: float  # A factor on all the trees.
    score: float
    held_out: Sample  # With the blend's margins.


def run_race(
    team: Team,
    plan: Plan,
    choices: Choices,
    derivations: Derivations,
    held_out: Sample,
    splits: Sequence[Split],
) -> Verdict:
    plan = replace(plan, schedule=plan.schedule.for_trial(RACE_TIME_SHARE))
    designs = [build_design(team, plan, derivations, kept, [judge]) for kept, judge in splits]
    # A number of rounds from the user counts those of one style, so nothing may be added to them.
    may_blend = plan.schedule.n_rounds is None
    may_start_linear = may_blend and allows_linear_start(plan, choices.open_settings)
    trials: list[Trial] = []
    for style in choose_styles(choices.effort.n_styles, plan.settings, splits[0].kept.table.n_rows):
        style = style._replace(starts_linear=style.starts_linear and may_start_linear)
        trials.append(try_style(team, plan, designs, style, choices.open_settings, trials))
        if monotonic() > plan.schedule.deadline:
            break

    objective, metric, start = plan.objective, plan.schedule.metrics[-1], trials[0].start
    rows = Scored(held_out.targets, start.copy(order="C"), held_out.weights)
    loss = _bind_loss(team, metric, rows)
    weights = _vote(trials, loss, choices.effort.n_votes if may_blend else 1)
    steps = np.average([trial.steps for trial in trials], axis=0, weights=weights)
    temperature = 1.0
    has_probabilities = plan.classes is not None and objective.metric.endswith("logloss")
    if has_probabilities and may_blend and start.shape[1] >= MIN_ROWS_FOR_TEMPERATURE:
        log_loss = _bind_loss(team, find_metric(objective.metric, objective), rows)
        temperature = _choose_temperature(start, steps, log_loss)
    margins = start + temperature * steps
    score = -loss(margins) if metric.higher_is_better else loss(margins)
    return Verdict(trials, weights, temperature, score, held_out._replace(margins=margins.T))


def _bind_loss(team: Team, metric: Metric, rows: Scored) -> Loss:
    """From margins to the metric on these rows, with a sign that makes less better."""
    score = metric.bind(team, rows)

    def loss(margins: Floats) -> float:
        rows.margins[:] = margins
        found = -score() if metric.higher_is_better else score()
        return math.inf if math.isnan(found) else found

    return loss


def _vote(trials: Sequence[Trial], loss: Loss, n_votes: int) -> Floats:
    """Give one vote after another to the style that most improves the mix so far."""
    votes, total = np.zeros(len(trials)), np.zeros_like(trials[0].steps)
    for count in range(1, n_votes + 1):
        losses = [loss(one.start + (total + one.steps) / count) for one in trials]
        winner = losses.index(min(losses))
        votes[winner] += 1
        total += trials[winner].steps
    return votes / n_votes


def _choose_temperature(start: Floats, steps: Floats, loss: Loss) -> float:
    """The factor on all the trees that makes probabilities neither too sure nor too timid."""
    return float(min(TEMPERATURES, key=lambda one: (loss(start + one * steps), abs(one - 1))))
