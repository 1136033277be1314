"""The boosting loop."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import NDArray

from bosky.ensembles.booster import Booster
from bosky.ensembles.callbacks import Round
from bosky.ensembles.holdout import choose_rounds
from bosky.ensembles.progress import count_rounds
from bosky.ensembles.sample import Sample
from bosky.ensembles.schedule import Schedule
from bosky.ensembles.settings import Settings
from bosky.model.model import Model
from bosky.objectives.objective import Objective
from bosky.runtime.team import Team

# A thread needs about this many cells of the table to gain more than it costs.
CELLS_PER_THREAD = 30_000


class Outcome(NamedTuple):
    model: Model
    history: dict[str, dict[str, list[float]]]  # Scores by validation set, metric and round.
    best_score: float | None  # If validation chose the rounds.
    training_scores: dict[str, float]  # By metric.


def boost(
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
        n_rounds, best = schedule.most_rounds, schedule.follow_best_round()
        if best and not validation:
            n_rounds = choose_rounds(team, objective, settings, schedule, training, best)
        stopper = best if validation else None
        booster = Booster(team, objective, settings, training, validation)
        to_model = partial(
            booster.to_model, classes=classes, details={"settings": asdict(settings)}
        )
        names = [f"validation_{i}" for i in range(len(validation))]
        history: dict[str, dict[str, list[float]]] = {name: {} for name in names}

        def score(sample: int) -> dict[str, float]:
            return {metric.name: booster.score(metric, sample) for metric in schedule.metrics}

        number = 0
        with count_rounds("Boosting", n_rounds, not stopper, schedule.shows_progress) as numbers:
            for number in numbers:
                booster.add_round()
                scores = {name: score(sample) for sample, name in enumerate(names, start=1)}
                _record(scores, history)
                finished = Round(number, scores, partial(to_model, number))
                verdicts = [callback(finished) for callback in schedule.callbacks]
                if stopper:
                    verdicts.append(stopper.update(scores[names[-1]][schedule.metrics[-1].name]))
                if any(verdicts):
                    break

    model = to_model(stopper.n_rounds if stopper else number)
    best_score = best.score if best and not math.isnan(best.score) else None
    training_scores = score(0) if schedule.scores_training and not validation else {}
    return Outcome(model, history, best_score, training_scores)


def _record(
    scores: dict[str, dict[str, float]], history: dict[str, dict[str, list[float]]]
) -> None:
    for sample, by_metric in scores.items():
        for metric, score in by_metric.items():
            history[sample].setdefault(metric, []).append(score)
