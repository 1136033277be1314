"""Chooses the number of rounds when the user gives no validation rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.boosting.folds import Fold, Folds
from bosky.ensembles.boosting.loop import run_rounds
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.boosting.stopping import BestRound
from bosky.ensembles.draws import generator
from bosky.ensembles.sample import Sample
from bosky.runtime.team import Team

N_FOLDS = 5
NEVER_HELD_OUT = -1
# Fewer are too noisy a judge, so a small table has several folds that advance together.
ENOUGH_ROWS, ENOUGH_QUERIES = 1000, 100
# With fewer rows than this to hold out, validation says nothing.
MIN_HELD_OUT_ROWS = 10
UNVALIDATED_ROUNDS = 100
TRIAL_TIME_SHARE = 0.4  # Of a time limit.


def choose_rounds(team: Team, plan: Plan, best: BestRound, folds: Sequence[Fold]) -> int:
    """Train without some of the rows until the score on those stops improving."""
    folds = folds or deal_folds(plan, plan.training, ENOUGH_ROWS)
    if not folds:
        return min(UNVALIDATED_ROUNDS, plan.schedule.most_rounds)
    schedule = plan.schedule.for_trial(TRIAL_TIME_SHARE)
    run_rounds("Choosing the rounds", Folds(team, plan, folds), schedule, best, plan.classes)
    return best.n_rounds


def deal_folds(plan: Plan, sample: Sample, enough_rows: int) -> list[Fold]:
    """As many of the folds as it takes to hold out enough rows; none if the rows are too few."""
    targets, seed = sample.targets, plan.settings.seed
    n_wanted = N_FOLDS * enough_rows / len(targets)
    if (queries := plan.objective.queries(targets)) is None:
        fold_of = _deal(len(targets), plan.objective.strata(targets), seed)
    else:
        ids, query_of = np.unique(queries, return_inverse=True)
        if len(ids) < N_FOLDS:
            return []
        fold_of = _deal(len(ids), None, seed)[query_of]
        n_wanted = max(n_wanted, N_FOLDS * ENOUGH_QUERIES / len(ids))
    if np.count_nonzero(fold_of != NEVER_HELD_OUT) < MIN_HELD_OUT_ROWS:
        return []
    return [
        Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(min(N_FOLDS, math.ceil(n_wanted)))
    ]


def _deal(count: int, strata: NDArray[Any] | None, seed: int) -> NDArray[np.int64]:
    """Each row's fold. Rows are dealt out by stratum, so that every fold gets its share of each."""
    order = generator(seed, "folds").permutation(count)
    if strata is not None:
        sizes = np.bincount(strata)
        order = order[sizes[strata[order]] > 1]  # A lone row must be learnt from.
        # The rarest first, so that it reaches the first fold, which may be the only judge.
        rank = np.argsort(np.argsort(sizes, kind="stable"))
        keys = rank[strata[order]] * count + np.arange(len(order))
        keys.sort()  # A stable sort would take a buffer that obeys no memory limit.
        order = order[keys % count]
    folds = np.full(count, NEVER_HELD_OUT)
    folds[order] = np.arange(len(order)) % N_FOLDS
    return folds
