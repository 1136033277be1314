"""Metrics that are a weighted mean over rows. Chunks are fixed, so threads change no sum."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from bosky.model.links import LINKS
from bosky.objectives.formulas import Formula, by_column
from bosky.objectives.gradients import CHUNK_ROWS
from bosky.objectives.line_search import Floats
from bosky.objectives.metrics import Binder, Scored, Scorer
from bosky.runtime.compiler import Task, kernel
from bosky.runtime.formulas import task_of_formula
from bosky.runtime.team import Team
from bosky.runtime.vectors import LANES, load, repeat, total_of

TASK_ROWS = 8 * CHUNK_ROWS


class Rows(NamedTuple):
    margins: Floats  # From the first output's first row to the last output's last.
    stride: int  # From one output to the next.
    targets: NDArray[Any]  # (columns, rows). A lone column serves every output.
    constants: Floats  # Per output.
    shares: Floats  # Empty if equal.
    scratch: Floats  # (workers, 2, CHUNK_ROWS)
    totals: Floats  # Per task.


def bind_mean(task: Task, constants: float | Floats, team: Team, scored: Scored) -> Scorer:
    """The mean over the rows of what the task totals."""
    margins, shares = scored.margins, scored.shares
    n_outputs, n_rows = margins.shape
    stride = margins.strides[0] // margins.itemsize
    rows = Rows(
        margins=as_strided(margins, [(n_outputs - 1) * stride + n_rows], [margins.itemsize]),
        stride=stride,
        targets=by_column(scored.targets),
        constants=np.full(n_outputs, constants, np.float64),
        shares=shares,
        scratch=np.empty((team.size, 2, CHUNK_ROWS)),
        totals=np.empty(-(-n_rows // TASK_ROWS)),
    )
    job, weight = team.bind(task, rows), float(shares.sum()) or n_rows

    def score() -> float:
        job.run(len(rows.totals))
        return float(sum(rows.totals.tolist()) / weight)

    return score


def mean_of(task: Task, constants: float | Floats = 0.0, link: str = "identity") -> Binder:
    """For a formula that takes the margins after this link."""
    return after_link(link, lambda team, scored: bind_mean(task, constants, team, scored))


def after_link(link: str, bind: Binder) -> Binder:
    """Give a metric the predictions in place of the margins."""
    if link == "identity":
        return bind

    def bind_predictions(team: Team, scored: Scored) -> Scorer:
        predictions = np.empty(scored.margins.shape)

        def predict() -> None:
            with np.errstate(over="ignore"):
                predictions[:] = LINKS[link](scored.margins.T).T

        def score() -> float:
            predict()
            return score_predictions()

        predict()
        score_predictions = bind(team, scored._replace(margins=predictions))
        return score

    return bind_predictions


def then(bind: Binder, finish: Callable[[float], float]) -> Binder:
    """The metric, with a last step such as a root."""

    def bind_both(team: Team, scored: Scored) -> Scorer:
        score = bind(team, scored)
        return lambda: finish(score())

    return bind_both


def row_loss(formula: Formula) -> Task:
    """Mark a formula that returns the loss of one row and output. The outputs are averaged."""
    lose = kernel(formula)

    def loop(index: int, worker: int, rows: Rows) -> None:
        start, stop = rows_of_task(rows, index)
        losses, total, n_outputs = rows.scratch[worker, 0], 0.0, len(rows.constants)
        for output in range(n_outputs):
            constant, column = rows.constants[output], min(output, len(rows.targets) - 1)
            for first in range(start, stop, CHUNK_ROWS):
                margins = rows.margins[output * rows.stride + first :]
                targets = rows.targets[column][first:]
                count = min(CHUNK_ROWS, stop - first)
                for i in range(count):
                    losses[i] = lose(margins[i], targets[i], constant)
                total += weigh_chunk(rows, losses, first, count)
        rows.totals[index] = total / n_outputs

    return task_of_formula(loop, formula)


@kernel
def rows_of_task(rows: Rows, index: int) -> tuple[int, int]:
    return index * TASK_ROWS, min((index + 1) * TASK_ROWS, rows.targets.shape[1])


@kernel
def weigh_chunk(rows: Rows, losses: Floats, first: int, count: int) -> float:
    """The weighted sum of `count` losses, which are those of the rows from `first`."""
    if len(rows.shares):
        for i in range(count):
            losses[i] *= rows.shares[first + i]
    for i in range(count, count + -count % LANES):
        losses[i] = 0
    sums = repeat(0.0)
    for i in range(0, count, LANES):
        sums += load(losses, i)
    return float(total_of(sums))
