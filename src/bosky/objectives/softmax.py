"""The log loss of several classes, with one margin each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.exponential import decay
from bosky.objectives.gradients import (
    CHUNK_ROWS,
    Gradients,
    bind_rows,
    rows_of_task,
    weigh_and_total,
)
from bosky.objectives.objective import Objective, class_shares
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team
from bosky.runtime.vectors import maximum

ONE, TWO, LEAST_HESSIAN = np.float32(1), np.float32(2), np.float32(1e-16)


class Labels(NamedTuple):
    codes: NDArray[np.int32]
    # As they stood when the round began, since its first trees change some margins.
    largest_margin: NDArray[np.float64]
    normaliser: NDArray[np.float32]  # The sum of exp(margin - largest_margin).


class Softmax(Objective):
    name, link, metric = "multi:softprob", "softmax", "mlogloss"

    def __init__(self, n_classes: int) -> None:
        self.n_outputs = n_classes

    def best_constant(
        self, targets: NDArray[Any], weights: NDArray[np.float64] | None
    ) -> NDArray[np.float64]:
        margins = np.log(class_shares(targets, weights, self.n_outputs))
        return np.asarray(margins - margins.mean())

    def bind(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> Callable[[], None]:
        labels = Labels(targets, np.empty(len(targets)), np.empty(len(targets), np.float32))
        return bind_rows(team, _differentiate, gradients, labels)


@task
def _differentiate(index: int, _: int, gradients: Gradients, labels: Labels) -> None:
    """g = p - y and h = 2 p (1 - p): twice the diagonal bounds the whole Hessian."""
    start, stop = rows_of_task(gradients, index)
    output = gradients.output[0]
    if output == 0:
        for first in range(start, stop, CHUNK_ROWS):
            _normalise(gradients.margins, labels, first, min(first + CHUNK_ROWS, stop))
    margins = gradients.margins[output]
    for row in range(start, stop):
        share = decay(margins[row] - labels.largest_margin[row]) / labels.normaliser[row]
        gradients.gradient[row] = share - np.float32(labels.codes[row] == output)
        gradients.hessian[row] = maximum(TWO * share * (ONE - share), LEAST_HESSIAN)
    weigh_and_total(gradients, start, stop)


@kernel
def _normalise(margins: NDArray[np.float64], labels: Labels, start: int, stop: int) -> None:
    largest, normaliser = labels.largest_margin, labels.normaliser
    for row in range(start, stop):
        largest[row], normaliser[row] = -np.inf, 0
    for output in range(len(margins)):
        for row in range(start, stop):
            largest[row] = maximum(largest[row], margins[output, row])
    for output in range(len(margins)):
        for row in range(start, stop):
            normaliser[row] += decay(margins[output, row] - largest[row])
