"""What a callback learns after each round."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from bosky.model.model import Model

Scores = dict[str, dict[str, float]]  # By set of rows and metric.


@dataclass(frozen=True)
class Round:
    """A callback takes a Round, and returns True to end training.

    Attributes:
        number: How many rounds are finished.
        scores: This round's score by validation set and metric, as in
            `scores["validation_0"]["rmse"]`.
        to_model: Call it for a copy of the model as it stands.
    """

    number: int
    scores: Scores
    to_model: Callable[[], Model] = field(repr=False)


Callback = Callable[[Round], bool | None]


@dataclass(frozen=True)
class Checkpoint:
    """A callback that saves the model `every` so many rounds. Go on with `init_model=path`."""

    path: str | os.PathLike[str]
    every: int = 10

    def __post_init__(self) -> None:
        if type(self.every) is not int or self.every < 1:
            raise ValueError(f"every must be a positive integer, not {self.every!r}.")

    def __call__(self, finished: Round) -> None:
        if finished.number % self.every == 0:
            finished.to_model().save(self.path)


def print_every(period: int) -> Callback:
    def print_scores(finished: Round) -> None:
        if finished.number % period == 0:
            print(f"[{finished.number}]", *describe_scores(finished.scores), sep="\t")

    return print_scores


def print_ever_less(finished: Round) -> None:
    """Print rounds 1 to 10, then every tenth up to 100, then every hundredth, and so on."""
    print_every(10 ** (len(str(finished.number)) - 1))(finished)


def describe_scores(scores: Scores) -> list[str]:
    return [
        f"{sample}-{metric}: {score:.6g}"
        for sample, by_metric in scores.items()
        for metric, score in by_metric.items()
    ]
