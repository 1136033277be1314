"""The boosting loop, for every kind of booster."""

import math
from functools import partial
from time import monotonic
from typing import Any, NamedTuple, Protocol

from bosky.ensembles.boosting.callbacks import Round, Scores
from bosky.ensembles.boosting.schedule import Schedule
from bosky.ensembles.boosting.stopping import Stopper
from bosky.ensembles.progress import count_rounds
from bosky.model.model import Model
from bosky.objectives.metrics import Metric

History = dict[str, dict[str, list[float]]]  # Scores by set of rows, metric and round.


class Outcome(NamedTuple):
    model: Model
    history: History
    best_score: float | None  # If validation chose the rounds.
    training_scores: dict[str, float]  # By metric.


class Boostable(Protocol):
    """What the loop needs of a booster, of a blend of them, or of one on a cluster."""

    n_validation_sets: int

    @property
    def n_rounds(self) -> int: ...

    def add_round(self) -> Scores: ...

    def score(self, metric: Metric, sample: int) -> float: ...

    def to_model(self, n_rounds: int, classes: Any) -> Model: ...


def boost(booster: Boostable, schedule: Schedule, stopper: Stopper | None, classes: Any) -> Outcome:
    n_earlier = booster.n_rounds
    history = run_rounds("Boosting", booster, schedule, stopper, classes)
    n_rounds = n_earlier + stopper.n_rounds if stopper else booster.n_rounds
    scores_training = schedule.scores_training and not booster.n_validation_sets
    training_scores = _score(booster, schedule, 0) if scores_training else {}
    return Outcome(booster.to_model(n_rounds, classes), history, best_of(stopper), training_scores)


def run_rounds(
    title: str, booster: Boostable, schedule: Schedule, stopper: Stopper | None, classes: Any
) -> History:
    """Add the schedule's rounds. The stopper follows the last metric of the last validation set."""
    names = [f"validation_{i}" for i in range(booster.n_validation_sets)]
    history: History = {name: {} for name in names}
    with count_rounds(title, schedule.most_rounds, not stopper, schedule.shows_progress) as rounds:
        for _ in rounds:
            scores = booster.add_round()
            for sample, name in enumerate(names, start=1):
                scores[name] = _score(booster, schedule, sample)
            record(scores, history)
            number = booster.n_rounds
            finished = Round(number, scores, partial(booster.to_model, number, classes))
            verdicts = [callback(finished) for callback in schedule.callbacks]
            if stopper:
                verdicts.append(stopper.update(scores[names[-1]][schedule.metrics[-1].name]))
            if any(verdicts) or monotonic() > schedule.deadline:
                break
    return history


def _score(booster: Boostable, schedule: Schedule, sample: int) -> dict[str, float]:
    return {metric.name: booster.score(metric, sample) for metric in schedule.metrics}


def best_of(stopper: Stopper | None) -> float | None:
    return stopper.score if stopper and not math.isnan(stopper.score) else None


def record(scores: Scores, history: History) -> None:
    for sample, by_metric in scores.items():
        for metric, score in by_metric.items():
            history.setdefault(sample, {}).setdefault(metric, []).append(score)
