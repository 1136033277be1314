"""What an objective reads and writes for each training row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.totals import mean_of_all, range_of
from bosky.runtime.collective import combine
from bosky.runtime.compiler import Task, kernel, task
from bosky.runtime.records import Record
from bosky.runtime.team import Team
from bosky.runtime.vectors import LANES, lane_of, load, maximum, repeat

# Floats are summed over fixed chunks, so that no total depends on the number of threads.
CHUNK_ROWS = 512
MAX_TASK_CHUNKS = 64


class Gradients(NamedTuple):
    """The derivatives of the loss for one output, times the weights.

    They are float32 for speed, so they are kept in units that bring them close to 1.
    """

    n_rows: int
    task_rows: int
    margin_unit: float  # A gradient is in these units, times `weight_unit`.
    weight_unit: float  # A hessian is in these.
    hessian_unit: float  # The objective's factor in `weight_unit`, which it must divide by.
    output: NDArray[np.int64]  # One number: the output that the derivatives are for.
    margins: NDArray[np.float64]  # (outputs, rows); validation rows follow the training rows.
    weights: NDArray[np.float32]  # Empty if all are 1.
    # Padded with zeros to whole chunks.
    gradient: NDArray[np.float32]
    hessian: NDArray[np.float32]
    totals: NDArray[np.float64]  # (chunks, 2): the sums of |gradient| and of hessian.


def new_gradients(
    team: Team,
    n_rows: int,
    margins: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    margin_unit: float,
    hessian_unit: float = 1.0,
) -> Gradients:
    n_chunks = -(-n_rows // CHUNK_ROWS)
    weight_unit = 1.0 if weights is None else _choose_weight_unit(weights)
    is_even = weights is None or (weights == weight_unit).all()
    return Gradients(
        n_rows=n_rows,
        task_rows=CHUNK_ROWS * min(MAX_TASK_CHUNKS, -(-n_chunks // team.size)),
        margin_unit=margin_unit,
        weight_unit=weight_unit * hessian_unit,
        hessian_unit=hessian_unit,
        output=np.zeros(1, np.int64),
        margins=margins,
        weights=np.array([] if weights is None or is_even else weights / weight_unit, np.float32),
        gradient=np.zeros(n_chunks * CHUNK_ROWS, np.float32),
        hessian=np.zeros(n_chunks * CHUNK_ROWS, np.float32),
        totals=np.zeros((n_chunks, 2)),
    )


def _choose_weight_unit(weights: NDArray[np.float64]) -> float:
    """A unit near the mean, in which whole weights stay exact, and so do equal ones."""
    least, largest = range_of(weights)
    are_whole = least < largest and combine(bool((weights == np.floor(weights)).all()), min)
    fraction = 0.5 if are_whole else np.frexp(least)[0]
    _, exponent = np.frexp(largest * mean_of_all(weights / largest, None))
    return float(np.ldexp(fraction, exponent))


def bind_rows(team: Team, work: Task, gradients: Gradients, *records: Record) -> Callable[[], None]:
    """A function that runs the task on all the training rows."""
    job, n_tasks = team.bind(work, gradients, *records), -(-gradients.n_rows // gradients.task_rows)
    return lambda: job.run(n_tasks)


def bind_totals(team: Team, gradients: Gradients) -> Callable[[], None]:
    """The last step, for an objective that does not work through the rows in their order."""
    return bind_rows(team, _total, gradients)


@task
def _total(index: int, _: int, gradients: Gradients) -> None:
    start, stop = rows_of_task(gradients, index)
    weigh_and_total(gradients, start, stop)


@kernel
def rows_of_task(gradients: Gradients, index: int) -> tuple[int, int]:
    start = index * gradients.task_rows
    return start, min(start + gradients.task_rows, gradients.n_rows)


@kernel
def weigh_and_total(gradients: Gradients, start: int, stop: int) -> None:
    """The last step of every objective's task."""
    gradient, hessian, weights = gradients.gradient, gradients.hessian, gradients.weights
    if len(weights):
        for row in range(start, stop):
            gradient[row] *= weights[row]
            hessian[row] *= weights[row]
    for chunk in range(start, stop, CHUNK_ROWS):
        gradient_sums = hessian_sums = repeat(np.float32(0))
        for row in range(chunk, chunk + CHUNK_ROWS, LANES):
            some = load(gradient, row)
            gradient_sums += maximum(some, 0 - some)
            hessian_sums += load(hessian, row)
        totals = gradients.totals[chunk // CHUNK_ROWS]
        totals[0] = totals[1] = 0.0
        for lane in range(LANES):
            totals[0] += lane_of(gradient_sums, lane)
            totals[1] += lane_of(hessian_sums, lane)
