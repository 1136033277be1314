"""A fit by second-order boosting: its threads, its number of rounds and its booster."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from bosky.ensembles.boosting import Outcome, best_of, boost
from bosky.ensembles.histogram_booster import HistogramBooster
from bosky.ensembles.holdout import choose_rounds
from bosky.ensembles.sample import Sample
from bosky.ensembles.schedule import Schedule
from bosky.ensembles.settings import Settings
from bosky.objectives.objective import Objective
from bosky.runtime.team import Team

# A thread needs about this many cells of the table to gain more than it costs.
CELLS_PER_THREAD = 30_000


def boost_by_newton(
    objective: Objective,
    settings: Settings,
    schedule: Schedule,
    training: Sample,
    validation: Sequence[Sample],
    classes: NDArray[Any] | None,
    n_threads: int,
) -> Outcome:
    n_cells = training.table.n_rows * training.table.n_columns
    with Team(max(1, min(n_threads, n_cells // CELLS_PER_THREAD))) as team:
        best = schedule.follow_best_round()
        if best and not validation:
            n_rounds = choose_rounds(team, objective, settings, schedule, training, best)
            schedule = replace(schedule, n_rounds=n_rounds)
        booster = HistogramBooster(team, objective, settings, training, validation)
        outcome = boost(booster, schedule, best if validation else None, classes)
    return outcome._replace(best_score=best_of(best))
