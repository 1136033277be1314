"""Chooses the number of rounds when the user gives no validation rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.boosting import run_rounds
from bosky.ensembles.folds import Fold, Folds
from bosky.ensembles.plan import Plan
from bosky.ensembles.sample import Sample
from bosky.ensembles.stopping import BestRound
from bosky.objectives.objective import Objective
from bosky.runtime.team import Team

N_FOLDS = 5
NEVER_HELD_OUT = -1
# One fold of a smaller table is too noisy a judge, so all the folds advance together.
MIN_ROWS_FOR_ONE_FOLD = 2000
# With fewer rows than this to hold out, validation says nothing.
MIN_HELD_OUT_ROWS = 10
UNVALIDATED_ROUNDS = 100


def choose_rounds(team: Team, plan: Plan, best: BestRound) -> int:
    """Train without some of the rows until the score on those stops improving."""
    fold_of = _deal_folds(plan.training, plan.objective, plan.settings.seed)
    if np.count_nonzero(fold_of != NEVER_HELD_OUT) < MIN_HELD_OUT_ROWS:
        return min(UNVALIDATED_ROUNDS, plan.schedule.most_rounds)
    folds = [
        Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(1 if len(fold_of) >= MIN_ROWS_FOR_ONE_FOLD else N_FOLDS)
    ]
    schedule = replace(plan.schedule, metrics=plan.schedule.metrics[-1:], callbacks=())
    run_rounds("Choosing the rounds", Folds(team, plan, folds), schedule, best, plan.classes)
    return best.n_rounds


def _deal_folds(training: Sample, objective: Objective, seed: int) -> NDArray[np.int64]:
    """Each row's fold. Rows are dealt out by class, so that every fold gets its share of each."""
    targets = training.targets
    order = np.random.default_rng(seed).permutation(len(targets))
    if objective.link != "identity":
        class_size = np.bincount(targets)[targets]
        order = order[class_size[order] > 1]  # A lone row must be learnt from.
        # The rarest class first, so that it reaches the first fold, which may be the only judge.
        order = order[np.lexsort((targets[order], class_size[order]))]
    folds = np.full(len(targets), NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % N_FOLDS
    return folds
