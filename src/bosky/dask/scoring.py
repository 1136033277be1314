"""Scores all the workers' rows at once."""

import math
import operator

import numpy as np
from numpy.typing import NDArray

from bosky.dask.links import LinkTree
from bosky.objectives.metrics import Metric, Scored, Scorer
from bosky.objectives.objective import Objective
from bosky.objectives.queries import QUERY
from bosky.runtime.team import Team

# So that scores which tie in one process still tie, though they were summed in another order.
SIGNIFICANT_DIGITS = 14


def pool_metric(
    metric: Metric, objective: Objective, links: LinkTree, numbers: NDArray[np.int64]
) -> Metric:
    """The metric for a worker that has these rows, or none. Only the first worker gets a score."""

    def bind(team: Team, own: Scored) -> Scorer:
        queries = objective.queries(own.targets)
        if metric.mean_power:
            return _pool_means(metric, team, own, queries, links)
        if queries is not None:  # Each worker has numbered its queries from 0.
            _, first, query_of = np.unique(queries, return_index=True, return_inverse=True)
            own = own._replace(targets=own.targets.copy())
            own.targets[:, QUERY] = numbers[first][query_of]
        return _gather_rows(metric, team, own, numbers, links)

    return metric._replace(bind=bind)


def _pool_means(
    metric: Metric, team: Team, own: Scored, queries: NDArray[np.int64] | None, links: LinkTree
) -> Scorer:
    shares = np.ones(len(own.targets)) if own.weights is None else own.weights
    shares = shares / links.combine(shares.max(initial=0.0), max)
    if queries is not None:  # A query weighs as much as its mean row.
        shares = shares / np.bincount(queries)[queries]
    weight, power = float(shares.sum()), metric.mean_power
    score_own = metric.bind(team, own) if len(shares) else None

    def score() -> float:
        pairs = links.collect([(score_own(), weight)] if score_own else [], operator.add)
        if not links.is_root:
            return math.nan
        scores, weights = np.array(pairs).T
        unit = np.abs(scores).max()  # Their squares might overflow.
        if not 0 < unit < math.inf:
            return float(scores.sum())
        pooled = unit * np.average((scores / unit) ** power, weights=weights) ** (1 / power)
        return float(f"{pooled:.{SIGNIFICANT_DIGITS}g}")

    return score


def _gather_rows(
    metric: Metric, team: Team, own: Scored, numbers: NDArray[np.int64], links: LinkTree
) -> Scorer:
    """For a metric that must see all the rows: their targets once, and their margins each time."""
    pieces = links.collect(
        [(numbers, own.targets, own.weights)] if len(numbers) else [], operator.add
    )
    if links.is_root:
        all_numbers, targets, weights = zip(*pieces, strict=True)
        order = np.argsort(np.concatenate(all_numbers))
        whole = Scored(
            np.concatenate(targets)[order],
            np.empty((len(own.margins), len(order))),
            None if weights[0] is None else np.concatenate(weights)[order],
        )
    scorers: list[Scorer] = []

    def score() -> float:
        margins = links.collect([own.margins], operator.add)
        if not links.is_root:
            return math.nan
        np.take(np.concatenate(margins, axis=1), order, axis=1, out=whole.margins)
        scorers[:] = scorers or [metric.bind(team, whole)]
        return scorers[0]()

    return score
