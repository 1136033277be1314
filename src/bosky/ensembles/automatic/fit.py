"""A fit that makes its own choices on held-out rows, and then trains on all of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.automatic.blend import Blend, Member
from bosky.ensembles.automatic.choices import Choices
from bosky.ensembles.automatic.designs import Design, Menu, draw_up
from bosky.ensembles.automatic.linear import allows_linear_start
from bosky.ensembles.automatic.menus import add_pairs, choose_basic, hide_ids
from bosky.ensembles.automatic.race import (
    Result,
    bind_loss,
    choose_shares,
    choose_temperature,
    run_style,
)
from bosky.ensembles.automatic.rows import draw_rows
from bosky.ensembles.automatic.styles import (
    OPEN_SETTINGS,
    Style,
    apply_style,
    choose_styles,
    start_style,
)
from bosky.ensembles.boosting.holdout import UNVALIDATED_ROUNDS, deal_folds
from bosky.ensembles.boosting.loop import Outcome, boost
from bosky.ensembles.boosting.newton_booster import weigh_classes
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.boosting.stopping import BestRound
from bosky.ensembles.sample import Sample
from bosky.model.intervals import attach_calibration, has_intervals
from bosky.model.links import LINKS
from bosky.objectives.metric_names import find_metric
from bosky.objectives.metrics import Scored
from bosky.runtime.team import Team

Split = tuple[Sample, Sample]  # Rows to learn from, and rows to judge by.

MAX_RACE_ROWS = 100_000
RACE_TIME_SHARE = 0.45
ROUNDS_BY_ROWS = 0.5  # The best number of rounds grows about as this power of the rows.
SPARE_ROUNDS = 1.5  # Where an eval_set will cut the blend at its best round.
MIN_ROWS_FOR_TEMPERATURE = 500
VECTOR_ROUNDS = 6  # Such a round teaches the classes about a sixth of what one tree each would.


class Effort(NamedTuple):
    held_out_rows: int  # Folds are added until they hold out this many.
    n_pairs: int
    n_votes: int
    # The final rate is lowered until a member has about this many rounds, but by at most `slowing`.
    n_rounds: int
    slowing: float


EFFORTS = {
    1: Effort(500, 12, 1, 100, 1.5),
    2: Effort(600, 20, 4, 300, 2),
    3: Effort(20_000, 32, 8, 2000, 4),
}


class Verdict(NamedTuple):
    results: list[Result]
    weights: NDArray[np.float64]
    temperature: float
    score: float
    held_out: Sample  # With the blend's margins.


def boost_automatically(plan: Plan, choices: Choices) -> Outcome:
    effort = EFFORTS[choices.effort]
    with plan.start_team() as team:
        raced, splits = _split(team, plan, choices)
        menu = choose_basic(plan) if choices.derives_columns else hide_ids(plan)
        if not splits:
            design = draw_up(team, plan, menu, plan.training, plan.validation)
            n_rounds = plan.schedule.most_rounds
            if plan.schedule.follow_best_round():
                n_rounds = min(n_rounds, UNVALIDATED_ROUNDS)
            booster = start_style(team, design, Style("plain", 0.1, 3, 1), choices.open_settings, 1)
            return _finish(team, plan, design, [Member(booster, 1.0, n_rounds)])
        if choices.derives_columns:
            menu = add_pairs(team, plan, menu, splits[0][0], effort.n_pairs)
        started = monotonic()
        verdict = _race(team, plan, choices, menu, raced, splits)
        growth = plan.training.table.n_rows / np.mean([kept.table.n_rows for kept, _ in splits])
        time_to_repeat = (monotonic() - started) * growth / len(splits)
        affordable = (plan.schedule.deadline - monotonic()) / time_to_repeat

        design = draw_up(team, plan, menu, plan.training, plan.validation)
        members, summary = [], {}
        for result, weight in zip(verdict.results, verdict.weights.tolist(), strict=True):
            if weight:
                n_rounds, pace = _pace(plan, choices, result, float(growth), affordable)
                booster = start_style(team, design, result.style, choices.open_settings, pace)
                members.append(Member(booster, weight * verdict.temperature, n_rounds))
                settings = apply_style(design, result.style, choices.open_settings, pace)
                summary[f"{result.style.name} trees"] = {"weight": weight, "rounds": n_rounds} | {
                    name: getattr(settings, name)
                    for name in OPEN_SETTINGS
                    if name in choices.open_settings
                }
        return _annotate(plan, _finish(team, plan, design, members), verdict, summary)


def _split(team: Team, plan: Plan, choices: Choices) -> tuple[Sample, list[Split]]:
    """The rows that the folds hold out, in their order, and the folds."""
    if plan.schedule.n_rounds == 0:
        return plan.training, []
    if plan.validation:
        judge = plan.validation[-1]
        return judge, [(draw_rows(team, plan, plan.training, MAX_RACE_ROWS), judge)]
    sample, folds = plan.training, choices.folds
    if not folds:
        sample = draw_rows(team, plan, sample, MAX_RACE_ROWS)
        folds = deal_folds(plan, sample, EFFORTS[choices.effort].held_out_rows)
    if not folds:
        return sample, []
    take = weigh_classes(sample, plan.settings).take
    judges = take(np.concatenate([fold.held_out for fold in folds]))
    if not choices.folds and plan.classes is not None and not np.ptp(judges.targets):
        return sample, []  # One class alone would reward ever more certainty.
    return judges, [
        (draw_rows(team, plan, sample.take(kept), MAX_RACE_ROWS), take(held_out))
        for kept, held_out in folds
    ]


def _race(
    team: Team, plan: Plan, choices: Choices, menu: Menu, held_out: Sample, splits: list[Split]
) -> Verdict:
    objective, schedule = plan.objective, plan.schedule.for_trial(RACE_TIME_SHARE)
    designs = [draw_up(team, plan, menu, kept, [judge]) for kept, judge in splits]
    is_counted = schedule.n_rounds is not None  # Then a round is one round of one style.
    may_start_linear = not is_counted and allows_linear_start(plan, choices.open_settings)
    results: list[Result] = []
    for style in choose_styles(choices.effort, plan.settings, splits[0][0].table.n_rows):
        style = style._replace(starts_linear=style.starts_linear and may_start_linear)
        trial = replace(plan, schedule=schedule)
        results.append(run_style(team, trial, designs, style, choices.open_settings, results))
        if monotonic() > schedule.deadline:
            break

    start, metric = results[0].start, schedule.metrics[-1]
    rows = Scored(held_out.targets, start.copy(order="C"), held_out.weights)
    loss = bind_loss(team, metric, rows)
    weights = choose_shares(results, loss, 1 if is_counted else EFFORTS[choices.effort].n_votes)
    steps = np.average([result.steps for result in results], axis=0, weights=weights)
    temperature = 1.0
    has_probabilities = plan.classes is not None and objective.metric.endswith("logloss")
    if has_probabilities and not is_counted and start.shape[1] >= MIN_ROWS_FOR_TEMPERATURE:
        log_loss = bind_loss(team, find_metric(objective.metric, objective), rows)
        temperature = choose_temperature(start, steps, log_loss)
    margins = start + temperature * steps
    score = -loss(margins) if metric.higher_is_better else loss(margins)
    return Verdict(results, weights, temperature, score, held_out._replace(margins=margins.T))


def _pace(
    plan: Plan, choices: Choices, result: Result, growth: float, affordable: float
) -> tuple[int, float]:
    """The final rounds, and the factor on the race's rate. Smaller steps are better, but slower."""
    if plan.schedule.n_rounds is not None and not plan.schedule.patience:
        return plan.schedule.n_rounds, 1.0
    effort, n_rounds, slowing = EFFORTS[choices.effort], result.n_rounds, 1.0
    if "learning_rate" in choices.open_settings:
        wanted = effort.n_rounds * (VECTOR_ROUNDS if plan.settings.has_vector_leaves else 1)
        slowing = min(max(wanted / n_rounds, 1), effort.slowing, max(affordable, 0.5))
    spare = SPARE_ROUNDS if plan.validation else 1
    n_rounds = math.ceil(n_rounds * slowing * spare * growth**ROUNDS_BY_ROWS)
    return min(n_rounds, plan.schedule.most_rounds), 1 / slowing


def _finish(team: Team, plan: Plan, design: Design, members: Sequence[Member]) -> Outcome:
    blend = Blend(team, plan, members, [one.derived for one in design.learnt])
    schedule, stopper = plan.schedule, None
    n_rounds = sum(member.n_rounds for member in members)
    if plan.validation and (schedule.n_rounds is None or schedule.patience):
        stopper = BestRound(schedule.metrics[-1], len(members) * (schedule.patience or n_rounds))
    return boost(blend, replace(schedule, n_rounds=n_rounds), stopper, plan.classes)


def _annotate(plan: Plan, outcome: Outcome, verdict: Verdict, styles: dict[str, Any]) -> Outcome:
    """Keep in the model what was chosen, and what the held-out rows tell of its errors."""
    model, metric = outcome.model, plan.schedule.metrics[-1].name
    chosen = {"derived columns": list(model.extended_schema.names[len(model.schema) :]), **styles}
    if verdict.temperature != 1:
        chosen["factor on the margins"] = verdict.temperature
    chosen[f"held-out {metric}"] = verdict.score
    history = outcome.history or {
        f"held out, {result.style.name} trees": {metric: result.scores}
        for result in verdict.results
    }
    settings = {name: None for name in next(iter(styles.values())) if name in vars(plan.settings)}
    details = {
        "settings": model.details["settings"] | settings,
        "choices": chosen,
        "history": history,
    }
    model = replace(model, details=model.details | details)
    table, targets, weights, margins = verdict.held_out
    if has_intervals(model) and plan.objective.name.startswith(("reg:", "count:")):
        assert margins is not None
        model = attach_calibration(model, table, LINKS[model.link](margins), targets, weights)
    best_score = verdict.score if outcome.best_score is None else outcome.best_score
    return outcome._replace(model=model, best_score=best_score)
