"""Chooses the number of rounds when the user gives no validation rows."""

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.histogram_booster import HistogramBooster, weigh_classes
from bosky.ensembles.progress import count_rounds
from bosky.ensembles.sample import Sample
from bosky.ensembles.schedule import Schedule
from bosky.ensembles.settings import Settings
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


def choose_rounds(
    team: Team,
    objective: Objective,
    settings: Settings,
    schedule: Schedule,
    training: Sample,
    best: BestRound,
) -> int:
    """Train without some of the rows until the score on those stops improving."""
    folds = _deal_folds(training, objective, settings.seed)
    if np.count_nonzero(folds != NEVER_HELD_OUT) < MIN_HELD_OUT_ROWS:
        return min(UNVALIDATED_ROUNDS, schedule.most_rounds)
    boosters = []
    for fold in range(1 if len(folds) >= MIN_ROWS_FOR_ONE_FOLD else N_FOLDS):
        kept = training.take(np.flatnonzero(folds != fold))
        held_out = weigh_classes(training.take(np.flatnonzero(folds == fold)), settings)
        boosters.append(HistogramBooster(team, objective, settings, kept, [held_out]))

    title, metric = "Choosing the rounds", schedule.metrics[-1]
    with count_rounds(title, schedule.most_rounds, False, schedule.shows_progress) as numbers:
        for _ in numbers:
            for booster in boosters:
                booster.add_round()
            # A fold that lacks a class may have no score.
            scores = [score for one in boosters if not np.isnan(score := one.score(metric, 1))]
            if best.update(sum(scores) / len(scores) if scores else np.nan):
                break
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
