"""LambdaMART: the log loss of pairs in a query, each weighted by what swapping it would change.

With the rows in order of score, the weight of positions i < j is, for all three objectives,
|gain[i] - gain[j]| · (upper[i] - lower[j]).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.exponential import decay
from bosky.objectives.gradients import Gradients, bind_totals
from bosky.objectives.line_search import Floats
from bosky.objectives.metrics import Metric
from bosky.objectives.objective import Objective
from bosky.objectives.queries import QUERY, RELEVANCE, Queries, gains_of, group_rows, rank
from bosky.objectives.scores.rankings import ranking_metrics
from bosky.runtime.compiler import kernel, task
from bosky.runtime.precise import log1p
from bosky.runtime.team import Team
from bosky.runtime.vectors import LANES, load, maximum, minimum, repeat, select, store, total_of

NAMES = ("rank:pairwise", "rank:ndcg", "rank:map")
PAIRWISE, NDCG, MAP = range(3)
MAX_EXPONENT = 31
SCORE, ODDS, GAIN, UPPER, LOWER, GRADIENT, HESSIAN = range(7)
ZERO, ONE = np.float32(0), np.float32(1)
_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)
Table = NDArray[np.float32]  # (the seven above, positions)


class Pairs(NamedTuple):
    kind: int
    top: int  # A pair has at least one row among so many.
    normalises_scores: bool
    normalises_queries: bool
    gains: Floats  # By place, and already divided by the query's best total.
    tables: Table  # Scratch: one for each worker.


class LambdaRank(Objective):
    link = "identity"

    def __init__(
        self,
        name: str,
        lambdarank_num_pair_per_sample: int,
        lambdarank_normalization: bool,
        lambdarank_score_normalization: bool,
        ndcg_exp_gain: bool,
    ) -> None:
        self.name, self._kind, self._top = name, NAMES.index(name), lambdarank_num_pair_per_sample
        self.metric = f"{'map' if self._kind == MAP else 'ndcg'}@{self._top}"
        self._normalises = lambdarank_score_normalization, lambdarank_normalization
        self._is_exponential = ndcg_exp_gain

    def best_constant(self, targets: Floats, weights: Floats | None) -> Floats:
        """Any is as good as another."""
        return np.zeros(1)

    def check_targets(self, targets: Floats, name: str) -> None:
        relevance = targets[:, RELEVANCE]
        self.require(relevance >= 0, relevance, name, "not be negative")
        if self._kind == MAP:
            self.require((relevance == 0) | (relevance == 1), relevance, name, "be 0 or 1")
        elif self._is_exponential:
            rule = f"be at most {MAX_EXPONENT} unless ndcg_exp_gain is False"
            self.require(relevance <= MAX_EXPONENT, relevance, name, rule)

    def queries(self, targets: Floats) -> NDArray[np.int64]:
        return targets[:, QUERY].astype(np.int64)

    def metrics(self) -> list[Metric]:
        return ranking_metrics(self._is_exponential)

    def bind(self, team: Team, gradients: Gradients, targets: Floats) -> Callable[[], None]:
        queries = group_rows(team, targets)
        tables = np.zeros((team.size, 7, len(queries.discounts) + 2 * LANES), np.float32)
        gains = self._gains(queries, targets[queries.rows, RELEVANCE])
        pairs = Pairs(self._kind, self._top, *self._normalises, gains, tables)
        job = team.bind(_differentiate, gradients, queries, pairs)
        finish = bind_totals(team, gradients)

        def differentiate() -> None:
            job.run(queries.n_tasks)
            finish()

        return differentiate

    def _gains(self, queries: Queries, relevance: Floats) -> Floats:
        if self._kind == PAIRWISE:  # Only their order matters, and differences are capped at 1.
            return np.unique(relevance, return_inverse=True)[1].astype(np.float64)
        gains = gains_of(relevance, self._is_exponential)
        best = queries.ideal_gains(gains, self._top) if self._kind == NDCG else queries.total(gains)
        return np.asarray(gains / np.where(best > 0, best, 1.0)[queries.query_of_place])


@task
def _differentiate(
    index: int, worker: int, gradients: Gradients, queries: Queries, pairs: Pairs
) -> None:
    table, margins = pairs.tables[worker], gradients.margins[0]
    for query in range(queries.first_query[index], queries.first_query[index + 1]):
        count, first = rank(queries, worker, query, margins), queries.first_place[query]
        order = queries.orders[worker, 0][:count]
        _fill_table(table, order, queries.scores[worker], pairs.gains[first:])
        _value_positions(table, count, pairs.kind, queries.discounts)
        is_spread = pairs.normalises_scores and table[SCORE, count - 1] < 0
        total = 2 * _sum_pairs(table, count, pairs.top, is_spread)
        factor = 1.0
        if pairs.normalises_queries and total > 0:
            factor = log1p(total) / (total * math.log(2))
        for position in range(count):
            row = queries.rows[first + order[position]]
            gradients.gradient[row] = factor * table[GRADIENT, position]
            gradients.hessian[row] = 2 * factor * table[HESSIAN, position]


@kernel
def _fill_table(table: Table, order: NDArray[np.int32], scores: Floats, gains: Floats) -> None:
    for position in range(len(order)):
        table[SCORE, position] = scores[order[position]] - scores[order[0]]
        table[GAIN, position] = gains[order[position]]
    for position in range(len(order) + LANES):
        # The root of the odds, which lets scores lie twice as far apart before they underflow.
        table[ODDS, position] = decay(minimum(table[SCORE, position], ZERO) * np.float32(0.5))
        table[GRADIENT, position] = table[HESSIAN, position] = 0


@kernel
def _value_positions(table: Table, count: int, kind: int, discounts: Floats) -> None:
    hits = harmonic = 0.0  # Over the relevant rows so far: their number, and Σ 1 / rank.
    for position in range(count):
        upper, lower = 1.0, 0.0
        if kind == NDCG:
            upper = lower = discounts[position]
        elif kind == MAP:
            is_hit, inverse = table[GAIN, position] > 0, 1 / (position + 1)
            upper = (hits + 1 - is_hit) * inverse - harmonic
            lower = (hits + is_hit) * inverse - harmonic
            hits, harmonic = hits + is_hit, harmonic + is_hit * inverse
        table[UPPER, position], table[LOWER, position] = upper, lower


@kernel
def _sum_pairs(table: Table, count: int, top: int, divides_by_gap: bool) -> float:
    """Add each pair's derivatives to both its rows, and return the sum of their |gradients|."""
    gradients, hessians, total = table[GRADIENT], table[HESSIAN], 0.0
    gap_factor, least_gap = (ONE, np.float32(0.01)) if divides_by_gap else (ZERO, ONE)
    for i in range(min(top, count - 1)):
        score, odds, gain, upper = table[SCORE, i], table[ODDS, i], table[GAIN, i], table[UPPER, i]
        pulls = curvatures = sizes = repeat(ZERO)
        # Vectors keep their places from one i to the next, so that loads can follow stores at once.
        for j in range((i + 1) // LANES * LANES, count, LANES):
            positions = load(_LANE_NUMBERS, 0) + j
            lead = minimum(maximum(gain - load(table[GAIN], j), -ONE), ONE)
            weight = lead * (upper - load(table[LOWER], j))
            weight = weight / (gap_factor * (score - load(table[SCORE], j)) + least_gap)
            weight = select(positions > i, select(positions < count, weight, ZERO), ZERO)
            root = load(table[ODDS], j) * (ONE / odds)
            holds = ONE / (ONE + root * root)  # The chance that i belongs above j.
            fails = root * root * holds
            pull = weight * select(lead > ZERO, fails, holds)
            curvature = maximum(weight, ZERO - weight) * holds * fails
            store(gradients, j, load(gradients, j) + pull)
            store(hessians, j, load(hessians, j) + curvature)
            pulls, curvatures = pulls + pull, curvatures + curvature
            sizes += maximum(pull, ZERO - pull)
        gradients[i] -= total_of(pulls)
        hessians[i] += total_of(curvatures)
        total += total_of(sizes)
    return total
