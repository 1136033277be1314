"""Metrics of classifiers. They take margins, so that no confident mistake is rounded away."""

import math

import numpy as np

from bosky.objectives.gradients import CHUNK_ROWS
from bosky.objectives.metrics import Binder, Metric, mean_metric
from bosky.objectives.scores.curves import curve_metrics
from bosky.objectives.scores.means import Rows, mean_of, row_loss, rows_of_task, weigh_chunk
from bosky.runtime.compiler import task
from bosky.runtime.precise import exp, log, log1p
from bosky.runtime.vectors import maximum, select


def binary_metrics() -> list[Metric]:
    """For margins that are log odds. A target may also be a share between 0 and 1."""
    return [
        mean_metric("logloss", mean_of(_log_loss)),
        error_rate()._replace(at=_error_rate_at),
        *curve_metrics(are_exclusive=False),
    ]


def multiclass_metrics() -> list[Metric]:
    return [
        mean_metric("mlogloss", mean_of(_multiclass_log_loss)),
        mean_metric("merror", mean_of(_multiclass_mistakes)),
        *curve_metrics(are_exclusive=True),
    ]


def error_rate() -> Metric:
    return mean_metric("error", mean_of(_mistake))


def _error_rate_at(threshold: float) -> Binder:
    if not 0 < threshold < 1:
        raise ValueError(f"The metric 'error' takes a threshold between 0 and 1, not {threshold}.")
    return mean_of(_mistake, math.log(threshold / (1 - threshold)))


@row_loss
def _log_loss(margin: float, target: float, _: float) -> float:
    against = select(margin > 0, 1.0 - target, -1.0 * target) * margin
    return float(against + log1p(exp(-abs(margin))))


@row_loss
def _mistake(margin: float, target: float, threshold: float) -> float:
    return float(select(margin > threshold, 1.0 - target, 1.0 * target))


@task
def _multiclass_log_loss(index: int, worker: int, rows: Rows) -> None:
    start, stop = rows_of_task(rows, index)
    losses, largest, total = rows.scratch[worker, 0], rows.scratch[worker, 1], 0.0
    for first in range(start, stop, CHUNK_ROWS):
        count, labels = min(CHUNK_ROWS, stop - first), rows.targets[0][first:]
        for i in range(count):
            losses[i], largest[i] = 0.0, -np.inf
        for output in range(len(rows.constants)):
            margins = rows.margins[output * rows.stride + first :]
            for i in range(count):
                largest[i] = maximum(largest[i], margins[i])
        for output in range(len(rows.constants)):
            margins = rows.margins[output * rows.stride + first :]
            for i in range(count):
                losses[i] += exp(margins[i] - largest[i])
        for i in range(count):
            largest[i] -= rows.margins[labels[i] * rows.stride + first + i]
        for i in range(count):
            losses[i] = log(losses[i]) + largest[i]
        total += weigh_chunk(rows, losses, first, count)
    rows.totals[index] = total


@task
def _multiclass_mistakes(index: int, worker: int, rows: Rows) -> None:
    start, stop = rows_of_task(rows, index)
    is_wrong, largest, total = rows.scratch[worker, 0], rows.scratch[worker, 1], 0.0
    for first in range(start, stop, CHUNK_ROWS):
        count, labels = min(CHUNK_ROWS, stop - first), rows.targets[0][first:]
        for i in range(count):
            is_wrong[i], largest[i] = 1.0, -np.inf
        for output in range(len(rows.constants)):
            margins = rows.margins[output * rows.stride + first :]
            for i in range(count):
                is_wrong[i] = select(margins[i] > largest[i], labels[i] != output, is_wrong[i])
                largest[i] = maximum(largest[i], margins[i])
        total += weigh_chunk(rows, is_wrong, first, count)
    rows.totals[index] = total
