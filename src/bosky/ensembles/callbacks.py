"""What a callback learns after each round."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bosky.model.model import Model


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
    scores: dict[str, dict[str, float]]
    to_model: Callable[[], Model] = field(repr=False)


Callback = Callable[[Round], bool | None]


def print_every(period: int) -> Callback:
    def print_scores(finished: Round) -> None:
        if finished.number % period == 0:
            print(f"[{finished.number}]", *describe_scores(finished.scores), sep="\t")

    return print_scores


def describe_scores(scores: dict[str, dict[str, float]]) -> list[str]:
    return [
        f"{sample}-{metric}: {score:.6g}"
        for sample, by_metric in scores.items()
        for metric, score in by_metric.items()
    ]
