"""Chooses the number of rounds when the user gives no validation rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.boosting import run_rounds
from bosky.ensembles.folds import Fold, Folds
from bosky.ensembles.plan import Plan
from bosky.ensembles.stopping import BestRound
from bosky.runtime.team import Team

N_FOLDS = 5
NEVER_HELD_OUT = -1
# One fold of a smaller table is too noisy a judge, so all the folds advance together.
MIN_ROWS_FOR_ONE_FOLD, MIN_QUERIES_FOR_ONE_FOLD = 2000, 500
# With fewer rows than this to hold out, validation says nothing.
MIN_HELD_OUT_ROWS = 10
UNVALIDATED_ROUNDS = 100


def choose_rounds(team: Team, plan: Plan, best: BestRound) -> int:
    """Train without some of the rows until the score on those stops improving."""
    targets, seed = plan.training.targets, plan.settings.seed
    is_large = len(targets) >= MIN_ROWS_FOR_ONE_FOLD
    if (queries := plan.objective.queries(targets)) is None:
        fold_of = _deal_folds(len(targets), plan.objective.strata(targets), seed)
    else:
        ids, query_of = np.unique(queries, return_inverse=True)
        if len(ids) < N_FOLDS:
            return min(UNVALIDATED_ROUNDS, plan.schedule.most_rounds)
        fold_of = _deal_folds(len(ids), None, seed)[query_of]
        is_large &= len(ids) >= MIN_QUERIES_FOR_ONE_FOLD
    if np.count_nonzero(fold_of != NEVER_HELD_OUT) < MIN_HELD_OUT_ROWS:
        return min(UNVALIDATED_ROUNDS, plan.schedule.most_rounds)
    folds = [
        Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(1 if is_large else N_FOLDS)
    ]
    schedule = replace(plan.schedule, metrics=plan.schedule.metrics[-1:], callbacks=())
    run_rounds("Choosing the rounds", Folds(team, plan, folds), schedule, best, plan.classes)
    return best.n_rounds


def _deal_folds(count: int, strata: NDArray[Any] | None, seed: int) -> NDArray[np.int64]:
    """Each row's fold. Rows are dealt out by stratum, so that every fold gets its share of each."""
    order = np.random.default_rng(seed).permutation(count)
    if strata is not None:
        size = np.bincount(strata)[strata]
        order = order[size[order] > 1]  # A lone row must be learnt from.
        # The rarest first, so that it reaches the first fold, which may be the only judge.
        order = order[np.lexsort((strata[order], size[order]))]
    folds = np.full(count, NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % N_FOLDS
    return folds
