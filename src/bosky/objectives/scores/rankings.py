"""Metrics that are a mean over queries. Rows that tie count in the worst order.

So a model gains nothing from ties, even if the table lists the relevant rows first.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.line_search import Floats
from bosky.objectives.metrics import Binder, Metric, Scored, Scorer, mean
from bosky.objectives.queries import RELEVANCE, Queries, gains_of, group_rows, rank
from bosky.objectives.scores.curves import area_under
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team

NAMES = ("ndcg", "map", "pre", "auc", "aucpr")
NDCG, MAP, PRECISION, AUC, AUC_PR = range(5)
ALL = 2**31


class Judgements(NamedTuple):
    kind: int
    top: int
    margins: Floats
    gains: Floats  # By place.
    totals: Floats  # By query: its score, before dividing by the best possible.


def ranking_metrics(has_exponential_gain: bool) -> list[Metric]:
    def at(kind: int, if_none_relevant: float, top: float) -> Binder:
        if top < 1 or top % 1:
            raise ValueError(f"The metric {NAMES[kind]!r} takes a whole number of rows, not {top}.")
        return partial(_bind, kind, int(min(top, ALL)), if_none_relevant, has_exponential_gain)

    variants = [(kind, "", 1.0) for kind in range(len(NAMES))] + [(NDCG, "-", 0.0), (MAP, "-", 0.0)]
    return [
        Metric(
            NAMES[kind] + suffix,
            at(kind, if_none, ALL),
            higher_is_better=True,
            at=partial(at, kind, if_none) if kind < AUC else None,
            mean_power=int(kind < AUC),  # A curve leaves some queries out.
        )
        for kind, suffix, if_none in variants
    ]


def _bind(
    kind: int, top: int, if_none_relevant: float, is_exponential: bool, team: Team, scored: Scored
) -> Scorer:
    queries = group_rows(team, scored.targets, worst_first=True)
    relevance, sizes = scored.targets[queries.rows, RELEVANCE], np.diff(queries.first_place)
    gains = gains_of(relevance, is_exponential) if kind == NDCG else 1.0 * (relevance > 0)
    weights = None if scored.weights is None else queries.total(scored.shares[queries.rows]) / sizes
    n_relevant, is_counted = queries.total(gains), np.ones(len(sizes), np.bool_)
    if kind == NDCG:
        best = queries.ideal_gains(gains, top)
    elif kind < AUC:
        best = np.minimum(n_relevant if kind == MAP else sizes, top)
    else:  # A curve needs both kinds of row.
        best, is_counted = np.ones(len(sizes)), (n_relevant > 0) & (n_relevant < sizes)
    weights = None if weights is None else weights[is_counted]
    judgements = Judgements(kind, top, scored.margins[0], gains, np.empty(len(sizes)))
    job, scores = team.bind(_judge, queries, judgements), np.full(len(sizes), if_none_relevant)

    def score() -> float:
        job.run(queries.n_tasks)
        np.divide(judgements.totals, best, out=scores, where=best > 0)
        return mean(scores[is_counted], weights) if is_counted.any() else math.nan

    return score


@task
def _judge(index: int, worker: int, queries: Queries, judgements: Judgements) -> None:
    kind = judgements.kind
    for query in range(queries.first_query[index], queries.first_query[index + 1]):
        count = rank(queries, worker, query, judgements.margins)
        order = queries.orders[worker, 0][:count]
        gains = judgements.gains[queries.first_place[query] :]
        if kind < AUC:
            total = _total_gain(kind, order[: judgements.top], gains, queries.discounts)
        else:
            total = area_under(kind == AUC_PR, order, queries.scores[worker], gains, gains[:0])
        judgements.totals[query] = total


@kernel
def _total_gain(kind: int, order: NDArray[np.int32], gains: Floats, discounts: Floats) -> float:
    total = hits = 0.0
    for position in range(len(order)):
        gain = gains[order[position]]
        hits += gain
        total += gain * (discounts[position] if kind == NDCG else hits / (position + 1))
    return hits if kind == PRECISION else total
