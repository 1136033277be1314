"""What a metric is: a score of a model on some rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.line_search import Floats
from bosky.objectives.loss import Loss
from bosky.runtime.team import Team


class Scored(NamedTuple):
    targets: NDArray[Any]
    margins: Floats  # (outputs, rows). Each output's are adjacent, and training moves them.
    weights: Floats | None

    @property
    def shares(self) -> Floats:
        """The weights as kernels take them: empty if equal, and else so that sums fit."""
        return np.empty(0) if self.weights is None else self.weights / self.weights.max()


Scorer = Callable[[], float]  # Of the margins as they stand.
Binder = Callable[[Team, Scored], Scorer]  # Does all the work that the rounds can share.


class Metric(NamedTuple):
    name: str
    bind: Binder
    higher_is_better: bool = False
    # As in a log-likelihood, where the units of the targets add a constant.
    has_arbitrary_zero: bool = False
    at: Callable[[float], Binder] | None = None  # For the name followed by "@" and a number.
    # If not 0, the score to this power is a mean over rows or queries, so workers' scores pool.
    mean_power: int = 0

    def score(self, targets: NDArray[Any], margins: Floats, weights: Floats | None) -> float:
        """Bind and score once."""
        with Team(1) as team:
            return self.bind(team, Scored(targets, np.ascontiguousarray(margins), weights))()


mean_metric = partial(Metric, mean_power=1)
root_metric = partial(Metric, mean_power=2)


def own_metric(loss: Loss) -> Metric:
    """Scores a model by the loss that trains it."""

    def score(rows: Scored) -> float:
        with np.errstate(over="ignore"):
            losses = loss.row_losses(rows.targets, np.ascontiguousarray(rows.margins))
            return score_losses(loss, losses, rows.weights)

    return Metric("loss", lambda _, rows: lambda: score(rows))


def score_losses(loss: Loss, losses: Floats, weights: Floats | None) -> float:
    """The score of rows with these losses, or NaN if there are no rows."""
    return loss.score_factor * mean(losses, weights) if len(losses) else np.nan


def mean(values: NDArray[Any], weights: Floats | None) -> float:
    shares = None if weights is None else weights / weights.max()  # The plain sum may overflow.
    return float(np.average(values, weights=shares))
