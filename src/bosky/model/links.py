"""From margins, of shape (rows, outputs), to predictions. No margin overflows a probability.

Each link is a task, so that one row and a large batch get the same bits, and both get them quickly.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import Task, kernel, task
from bosky.runtime.formulas import task_of_formula
from bosky.runtime.precise import exp_of_any, log1p
from bosky.runtime.team import Call, Team, count_threads
from bosky.runtime.vectors import maximum, minimum

Floats = NDArray[np.float64]

_TASK_VALUES = 2**12
_THREAD_VALUES = 2**17  # Fewer do not repay starting a thread.


class _Linking(NamedTuple):
    n_rows: NDArray[np.int64]  # One number, which can change between calls.
    task_rows: int
    width: int  # Of a row of `values`.
    # Both are flat, and they may be the same memory.
    margins: Floats
    values: Floats


class Link:
    """Gives `growth` values for each margin. With no task, they are the margins themselves."""

    def __init__(self, work: Task | None, growth: int = 1) -> None:
        self.work, self._growth = work, growth

    def __call__(self, margins: NDArray[Any]) -> Floats:
        return self.overwrite(np.array(margins, np.float64, order="C")) if self.work else margins

    def overwrite(self, margins: Floats, n_jobs: int | None = 1) -> Floats:
        """The same, for C-contiguous margins that are not needed again."""
        if not (self.work and margins.size):
            return self._room_for(margins)
        call, values, task_rows = self.bind(margins, np.array([len(margins)]))
        if len(margins) <= task_rows:
            call()
            return values
        n_useful = values.size // _THREAD_VALUES
        with Team(min(n_useful, count_threads(n_jobs)) if n_useful > 1 else 1) as team:
            team.run(call, -(-len(margins) // task_rows))
        return values

    def bind(self, margins: Floats, n_rows: NDArray[np.int64]) -> tuple[Call, Floats, int]:
        """A call, the array that it fills, and how many rows each of its tasks takes."""
        assert self.work
        values = self._room_for(margins)
        width = values.size // len(values)
        task_rows = max(_TASK_VALUES // width, 1)
        linking = _Linking(n_rows, task_rows, width, margins.reshape(-1), values.reshape(-1))
        return Call(self.work, linking), values, task_rows

    def _room_for(self, margins: Floats) -> Floats:
        return margins if self._growth == 1 else np.empty((len(margins), self._growth))


@kernel
def _span(linking: _Linking, index: int) -> tuple[int, int]:
    """The values of a task."""
    start = index * linking.task_rows
    return start * linking.width, min(start + linking.task_rows, linking.n_rows[0]) * linking.width


def _of_each(formula: Callable[[float], float]) -> Link:
    """Mark a link that takes each margin by itself."""
    apply = kernel(formula)

    def loop(index: int, _: int, linking: _Linking) -> None:
        start, stop = _span(linking, index)
        for i in range(start, stop):
            linking.values[i] = apply(linking.values[i])

    return Link(task_of_formula(loop, formula))


@kernel
def _sigmoid(margin: float) -> float:
    return 1 / (1 + exp_of_any(-margin))


@_of_each
def sigmoid(margin: float) -> float:
    return _sigmoid(margin)


@_of_each
def _step(margin: float) -> float:
    return 1.0 * (margin > 0)


@_of_each
def _exp(margin: float) -> float:
    return exp_of_any(margin)


@_of_each
def _softplus(margin: float) -> float:
    return float(maximum(0.0, margin) + log1p(exp_of_any(-abs(margin))))


@_of_each
def _signed_square(margin: float) -> float:
    return margin * abs(margin)


@_of_each
def clip_shares(total: float) -> float:
    """Leaves that hold the shares of classes may add up to just past 1."""
    return float(minimum(1.0, maximum(0.0, total)))


@task
def _two_sigmoids(index: int, _: int, linking: _Linking) -> None:
    """Each class has its own formula, since 1 - p would round a small probability to zero."""
    (start, stop), values = _span(linking, index), linking.values
    for row in range(start >> 1, stop >> 1):
        values[2 * row], values[2 * row + 1] = -linking.margins[row], linking.margins[row]
    for i in range(start, stop):
        values[i] = _sigmoid(values[i])


@task
def _two_steps(index: int, _: int, linking: _Linking) -> None:
    (start, stop), values = _span(linking, index), linking.values
    for row in range(start >> 1, stop >> 1):
        values[2 * row], values[2 * row + 1] = linking.margins[row] <= 0, linking.margins[row] > 0


@task
def _softmax(index: int, _: int, linking: _Linking) -> None:
    (start, stop), values, width = _span(linking, index), linking.values, linking.width
    for first in range(start, stop, width):
        top = -math.inf
        for i in range(first, first + width):
            top = maximum(values[i], top)
        for i in range(first, first + width):
            values[i] -= top
    for i in range(start, stop):
        values[i] = exp_of_any(values[i])
    for first in range(start, stop, width):
        total = 0.0
        for i in range(first, first + width):
            total += values[i]
        for i in range(first, first + width):
            values[i] /= total


@task
def _uncross(index: int, _: int, linking: _Linking) -> None:
    """Rising quantiles, put in order. Few cross, so sorting by insertion takes one look at each."""
    (start, stop), values, width = _span(linking, index), linking.values, linking.width
    for first in range(start, stop, width):
        for i in range(first + 1, first + width):
            value = values[i]
            while i > first and values[i - 1] > value:
                values[i], i = values[i - 1], i - 1
            values[i] = value


IDENTITY, softmax = Link(None), Link(_softmax)
# From the margin of the second of two classes, (n, 1), to the probabilities of both, (n, 2).
logistic, two_steps = Link(_two_sigmoids, 2), Link(_two_steps, 2)

# Each keeps the shape.
LINKS = {
    "identity": IDENTITY,
    "median": IDENTITY,  # The trees' weighted median replaces their weighted sum.
    "logistic": sigmoid,
    "softmax": softmax,
    "step": _step,
    "exp": _exp,
    "sorted": Link(_uncross),
    "softplus": _softplus,
    "signed_square": _signed_square,
}
# With classes, an output of these decides between the two classes of one target.
BINARY_LINKS = ("logistic", "step")
