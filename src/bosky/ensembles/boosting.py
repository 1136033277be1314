"""The boosting loop, for every kind of booster."""

import math
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import NDArray

from bosky.ensembles.booster import Booster
from bosky.ensembles.callbacks import Round, Scores
from bosky.ensembles.progress import count_rounds
from bosky.ensembles.schedule import Schedule
from bosky.ensembles.stopping import Stopper
from bosky.model.model import Model

History = dict[str, dict[str, list[float]]]  # Scores by set of rows, metric and round.


class Outcome(NamedTuple):
    model: Model
    history: History
    best_score: float | None  # If validation chose the rounds.
    training_scores: dict[str, float]  # By metric.


def boost(
    booster: Booster, schedule: Schedule, stopper: Stopper | None, classes: NDArray[Any] | None
) -> Outcome:
    """Add the schedule's rounds. The stopper follows the last metric of the last validation set."""
    names = [f"validation_{i}" for i in range(booster.n_validation_sets)]
    history: History = {name: {} for name in names}
    n_earlier, most = booster.n_rounds, schedule.most_rounds

    def score(sample: int) -> dict[str, float]:
        return {metric.name: booster.score(metric, sample) for metric in schedule.metrics}

    with count_rounds("Boosting", most, not stopper, schedule.shows_progress) as rounds:
        for _ in rounds:
            scores = booster.add_round()
            scores.update((name, score(sample)) for sample, name in enumerate(names, start=1))
            record(scores, history)
            number = booster.n_rounds
            finished = Round(number, scores, partial(booster.to_model, number, classes))
            verdicts = [callback(finished) for callback in schedule.callbacks]
            if stopper:
                verdicts.append(stopper.update(scores[names[-1]][schedule.metrics[-1].name]))
            if any(verdicts):
                break

    n_rounds = n_earlier + stopper.n_rounds if stopper else booster.n_rounds
    training_scores = score(0) if schedule.scores_training and not names else {}
    return Outcome(booster.to_model(n_rounds, classes), history, best_of(stopper), training_scores)


def best_of(stopper: Stopper | None) -> float | None:
    return stopper.score if stopper and not math.isnan(stopper.score) else None


def record(scores: Scores, history: History) -> None:
    for sample, by_metric in scores.items():
        for metric, score in by_metric.items():
            history.setdefault(sample, {}).setdefault(metric, []).append(score)
