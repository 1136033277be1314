"""A fit by second-order boosting, for a number of rounds that may have to be chosen first."""

from collections.abc import Sequence
from dataclasses import replace

from bosky.ensembles.boosting.folds import Fold
from bosky.ensembles.boosting.holdout import choose_rounds
from bosky.ensembles.boosting.loop import Outcome, best_of, boost
from bosky.ensembles.boosting.plan import Plan


def boost_by_newton(plan: Plan, folds: Sequence[Fold] = ()) -> Outcome:
    schedule, best = plan.schedule, plan.schedule.follow_best_round()
    with plan.start_team() as team:
        if best and not plan.validation:
            schedule = replace(schedule, n_rounds=choose_rounds(team, plan, best, folds))
        booster = plan.start_booster(team, plan.training, plan.validation)
        outcome = boost(booster, schedule, best if plan.validation else None, plan.classes)
    return outcome._replace(best_score=best_of(best))
