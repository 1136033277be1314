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
from bosky.objectives.line_search import Floats, Leaves
from bosky.objectives.loss import Loss, Slopes
from bosky.objectives.metrics import Metric
from bosky.objectives.objective import Objective, class_shares
from bosky.objectives.scores.classes import multiclass_metrics
from bosky.runtime.compiler import kernel, task
from bosky.runtime.precise import exponentiate
from bosky.runtime.team import Team
from bosky.runtime.vectors import maximum

ONE, TWO, LEAST_HESSIAN = np.float32(1), np.float32(2), np.float32(1e-16)


class Labels(NamedTuple):
    codes: NDArray[np.int32]
    # As they stood when the round began, since its first trees change some margins.
    exponentials: NDArray[np.float32]  # (classes, rows): exp(margin - the row's largest).
    normaliser: NDArray[np.float32]  # Their sum.
    largest: NDArray[np.float64]  # Scratch: (workers, CHUNK_ROWS).


class Softmax(Objective, Loss):
    name, link, metric = "multi:softprob", "softmax", "mlogloss"

    def __init__(self, n_classes: int) -> None:
        self.n_outputs = n_classes

    def best_constant(
        self, targets: NDArray[Any], weights: NDArray[np.float64] | None
    ) -> NDArray[np.float64]:
        margins = np.log(class_shares(targets, weights, self.n_outputs))
        return np.asarray(margins - margins.mean())

    def row_losses(self, targets: NDArray[Any], margins: Floats) -> Floats:
        shifted = margins - margins.max(axis=0)
        own = shifted.take(targets.astype(np.int64) * len(targets) + np.arange(len(targets)))
        return np.asarray(np.log(exponentiate(shifted).sum(axis=0)) - own)

    def slopes(
        self, targets: NDArray[Any], margins: Floats, weights: Floats | None
    ) -> list[Slopes]:
        shares = exponentiate(margins - margins.max(axis=0))
        shares /= shares.sum(axis=0)
        return [Slopes((targets == k) - own, own * (1 - own)) for k, own in enumerate(shares)]

    def search_leaves(
        self, leaves: Leaves, targets: NDArray[Any], margins: Floats, slopes: Slopes
    ) -> Floats:
        """Friedman's shortened Newton step: K margins have only K - 1 degrees of freedom."""
        return super().search_leaves(leaves, targets, margins, slopes) * (1 - 1 / self.n_outputs)

    def metrics(self) -> list[Metric]:
        return multiclass_metrics()

    def bind(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> Callable[[], None]:
        return bind_rows(team, _differentiate, gradients, _new_labels(team, gradients, targets))


class Factors(NamedTuple):
    of_class: NDArray[np.float32]


class Mix:
    """The derivatives along one direction, in which each class's margin moves by its factor."""

    def __init__(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> None:
        self.labels = _new_labels(team, gradients, targets)
        self._factors = Factors(np.empty(len(gradients.margins), np.float32))
        self._run = bind_rows(team, _differentiate_mix, gradients, self.labels, self._factors)

    def differentiate(self, factors: Floats) -> None:
        self._factors.of_class[:] = (factors - factors.mean()) / (factors.std() or 1.0)
        self._run()


def _new_labels(team: Team, gradients: Gradients, targets: NDArray[Any]) -> Labels:
    return Labels(
        codes=targets,
        exponentials=np.empty((len(gradients.margins), len(targets)), np.float32),
        normaliser=np.empty(len(targets), np.float32),
        largest=np.empty((team.size, CHUNK_ROWS)),
    )


@kernel
def class_derivatives(labels: Labels, output: int, row: int) -> tuple[np.float32, np.float32]:
    """g = p - y and h = 2 p (1 - p): twice the diagonal bounds the whole Hessian."""
    share = labels.exponentials[output, row] / labels.normaliser[row]
    gradient = share - np.float32(labels.codes[row] == output)
    return gradient, maximum(TWO * share * (ONE - share), LEAST_HESSIAN)


@task
def _differentiate_mix(
    index: int, worker: int, gradients: Gradients, labels: Labels, factors: Factors
) -> None:
    """With f the factor of a class drawn by p: g = E f - f(y), and h = 2 Var f."""
    start, stop = rows_of_task(gradients, index)
    for first in range(start, stop, CHUNK_ROWS):
        last = min(first + CHUNK_ROWS, stop)
        _normalise(gradients.margins, labels, worker, first, last)
        sums, squares = gradients.gradient[first:last], gradients.hessian[first:last]
        for i in range(len(sums)):
            sums[i] = squares[i] = 0
        for output in range(len(factors.of_class)):
            factor, exponentials = factors.of_class[output], labels.exponentials[output][first:]
            for i in range(len(sums)):
                sums[i] += factor * exponentials[i]
                squares[i] += factor * factor * exponentials[i]
        for i in range(len(sums)):
            mean = sums[i] / labels.normaliser[first + i]
            variance = squares[i] / labels.normaliser[first + i] - mean * mean
            sums[i] = mean - factors.of_class[labels.codes[first + i]]
            squares[i] = maximum(TWO * variance, LEAST_HESSIAN)
    weigh_and_total(gradients, start, stop)


@task
def _differentiate(index: int, worker: int, gradients: Gradients, labels: Labels) -> None:
    start, stop = rows_of_task(gradients, index)
    output = gradients.output[0]
    if output == 0:
        for first in range(start, stop, CHUNK_ROWS):
            _normalise(gradients.margins, labels, worker, first, min(first + CHUNK_ROWS, stop))
    for row in range(start, stop):
        gradients.gradient[row], gradients.hessian[row] = class_derivatives(labels, output, row)
    weigh_and_total(gradients, start, stop)


@kernel
def _normalise(
    margins: NDArray[np.float64], labels: Labels, worker: int, start: int, stop: int
) -> None:
    largest, normaliser = labels.largest[worker], labels.normaliser[start:stop]
    for i in range(len(normaliser)):
        largest[i], normaliser[i] = -np.inf, 0
    for output in range(len(margins)):
        own = margins[output][start:]
        for i in range(len(normaliser)):
            largest[i] = maximum(largest[i], own[i])
    for output in range(len(margins)):
        own, exponentials = margins[output][start:], labels.exponentials[output][start:]
        for i in range(len(normaliser)):
            exponentials[i] = decay(own[i] - largest[i])
            normaliser[i] += exponentials[i]
