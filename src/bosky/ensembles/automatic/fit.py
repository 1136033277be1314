"""A fit that makes its own choices on held-out rows, and then trains on all of them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from time import monotonic

import numpy as np

from bosky.ensembles.automatic.blend import Blend, Member
from bosky.ensembles.automatic.choices import Choices
from bosky.ensembles.automatic.derivations import derive_from_singles, hide_ids
from bosky.ensembles.automatic.designs import Design, build_design
from bosky.ensembles.automatic.pairs import add_pairs
from bosky.ensembles.automatic.race import run_race
from bosky.ensembles.automatic.rows import split_for_race
from bosky.ensembles.automatic.styles import UNRACED, apply_style, start_style
from bosky.ensembles.automatic.summary import Winner, record_choices
from bosky.ensembles.boosting.holdout import UNVALIDATED_ROUNDS
from bosky.ensembles.boosting.loop import Outcome, boost
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.boosting.stopping import BestRound
from bosky.runtime.team import Team

ROUNDS_BY_ROWS = 0.5  # The best number of rounds grows about as this power of the rows.
SPARE_ROUNDS = 1.5  # Where an eval_set will cut the blend at its best round.
VECTOR_ROUNDS = 6  # Such a round teaches the classes about a sixth of what one tree each would.


def boost_automatically(plan: Plan, choices: Choices) -> Outcome:
    with plan.start_team() as team:
        held_out, splits = split_for_race(team, plan, choices)
        derivations = derive_from_singles(plan) if choices.derives_columns else hide_ids(plan)
        if not splits:
            design = build_design(team, plan, derivations, plan.training, plan.validation)
            return _train_without_race(team, plan, choices, design)
        if choices.derives_columns:
            derivations = add_pairs(team, plan, derivations, splits[0].kept, choices.effort.n_pairs)

        started = monotonic()
        verdict = run_race(team, plan, choices, derivations, held_out, splits)
        growth = plan.training.table.n_rows / float(np.mean([s.kept.table.n_rows for s in splits]))
        seconds_on_all_rows = (monotonic() - started) * growth / len(splits)
        n_affordable_races = (plan.schedule.deadline - monotonic()) / seconds_on_all_rows

        design = build_design(team, plan, derivations, plan.training, plan.validation)
        members, winners = [], []
        for trial, weight in zip(verdict.trials, verdict.weights.tolist(), strict=True):
            if weight:
                n_rounds, factor = _slow_down(
                    plan, choices, trial.n_rounds, growth, n_affordable_races
                )
                booster = start_style(team, design, trial.style, choices.open_settings, factor)
                settings = apply_style(design, trial.style, choices.open_settings, factor)
                members.append(Member(booster, weight * verdict.temperature, n_rounds))
                winners.append(Winner(trial.style.name, weight, n_rounds, settings))
        outcome = _train_blend(team, plan, design, members)
        return record_choices(plan, choices, outcome, verdict, winners)


def _slow_down(
    plan: Plan, choices: Choices, n_raced: int, growth: float, n_affordable_races: float
) -> tuple[int, float]:
    """The final rounds, and the factor on the race's rate. Smaller steps are better, but slower."""
    if plan.schedule.n_rounds is not None and not plan.schedule.patience:
        return plan.schedule.n_rounds, 1.0
    effort, slowing = choices.effort, 1.0
    if "learning_rate" in choices.open_settings:
        wanted = effort.n_rounds * (VECTOR_ROUNDS if plan.settings.has_vector_leaves else 1)
        slowing = min(max(wanted / n_raced, 1), effort.slowing, max(n_affordable_races, 0.5))
    spare = SPARE_ROUNDS if plan.validation else 1
    n_rounds = math.ceil(n_raced * slowing * spare * growth**ROUNDS_BY_ROWS)
    return min(n_rounds, plan.schedule.most_rounds), 1 / slowing


def _train_without_race(team: Team, plan: Plan, choices: Choices, design: Design) -> Outcome:
    n_rounds = plan.schedule.most_rounds
    if plan.schedule.follow_best_round():
        n_rounds = min(n_rounds, UNVALIDATED_ROUNDS)
    booster = start_style(team, design, UNRACED, choices.open_settings)
    return _train_blend(team, plan, design, [Member(booster, 1.0, n_rounds)])


def _train_blend(team: Team, plan: Plan, design: Design, members: Sequence[Member]) -> Outcome:
    blend = Blend(team, plan, members, [one.derived for one in design.learnt])
    schedule, stopper = plan.schedule, None
    n_rounds = sum(member.n_rounds for member in members)
    if plan.validation and (schedule.n_rounds is None or schedule.patience):
        stopper = BestRound(schedule.metrics[-1], len(members) * (schedule.patience or n_rounds))
    return boost(blend, replace(schedule, n_rounds=n_rounds), stopper, plan.classes)
