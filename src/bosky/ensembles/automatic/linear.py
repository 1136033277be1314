"""A ridge regression for boosting to start from, since trees need many steps to draw a slope.

Each column's term becomes one tree of many steps, so a model needs nothing but trees.
"""

import numpy as np
from numpy.typing import NDArray

from bosky.binning.reading import copy_columns
from bosky.data.schema import Kind
from bosky.ensembles.automatic.slopes import Slopes
from bosky.ensembles.boosting.newton_booster import weigh_classes
from bosky.ensembles.boosting.plan import Plan
from bosky.model.forest import LEAF, Forest
from bosky.model.model import Model
from bosky.objectives.metric_names import find_metric
from bosky.runtime.team import Team

MAX_COLUMNS, MAX_CELLS, MAX_ROWS = 256, 2**22, 20_000
N_STEPS = 64
RIDGE_ROWS = 10.0
MAX_HALVINGS = 10
_RESTRAINTS = frozenset({"learning_rate", "max_depth", "reg_lambda", "min_child_weight"})


def allows_linear_start(plan: Plan, open_settings: frozenset[str]) -> bool:
    """Its trees know no penalty or limit, so it is left out if the user has set one."""
    settings, objective = plan.settings, plan.objective
    return (
        objective.n_outputs == settings.num_parallel_tree == 1
        and open_settings >= _RESTRAINTS
        and settings.max_bin >= N_STEPS
        and settings.unseen_missing == "heavier"
        and settings.max_delta_step == objective.max_delta_step
        and not (settings.gamma or settings.reg_alpha or settings.dropout)
        and not (plan.validation or objective.leaf_quantiles)
    )


def fit_linear_start(team: Team, plan: Plan, slopes: Slopes, n_own_columns: int) -> Model | None:
    """One Newton step in the user's unconstrained numbers, if they are not too many."""
    table, directions = plan.training.table, plan.settings.monotone_constraints
    columns = [
        i
        for i, column in enumerate(table.schema.columns[:n_own_columns])
        if column.kind is Kind.NUMBER and not (directions and directions[i])
    ]
    if not 0 < len(columns) <= MAX_COLUMNS:
        return None
    rows = np.arange(0, table.n_rows, -(-table.n_rows // min(MAX_ROWS, MAX_CELLS // len(columns))))
    descent, hessian = slopes.descent[0, rows], slopes.hessian[0, rows]
    values = copy_columns(team, table.take(rows), columns)
    stairs = {i: _Stairs(own, hessian) for i, own in zip(columns, values, strict=True)}
    stairs = {i: own for i, own in stairs.items() if len(own.edges)}
    if not stairs:
        return None
    terms = np.array([own.heights[own.step_of_row] for own in stairs.values()])
    normal = (terms * hessian) @ terms.T + RIDGE_ROWS * np.eye(len(terms))
    coefficients = np.linalg.solve(normal, terms @ descent) * slopes.margin_unit
    coefficients *= _damp(plan, slopes, rows, coefficients @ terms)
    trees = [own.to_tree(i, slope) for (i, own), slope in zip(stairs.items(), coefficients)]
    return Model(
        forest=Forest.concatenate(trees),
        schema=table.schema,
        base_margin=slopes.base_margin,
        link=plan.objective.link,
        classes=plan.classes,
        complete_columns=np.ones(table.n_columns, np.bool_),
    )


def _damp(plan: Plan, slopes: Slopes, rows: NDArray[np.int64], steps: NDArray[np.float64]) -> float:
    """Halve the step while that helps: Newton overshoots on rare classes and under a log link."""
    _, targets, weights, given = weigh_classes(plan.training, plan.settings).take(rows)
    start = slopes.base_margin[:, np.newaxis] if given is None else given.T
    metric = find_metric(plan.objective.metric, plan.objective)
    sign, least = -1 if metric.higher_is_better else 1, np.inf
    for halvings in range(MAX_HALVINGS):
        loss = sign * metric.score(targets, start + steps / 2**halvings, weights)
        if least <= loss < np.inf:
            return 2 / 2.0**halvings
        least = min(least, loss)
    return 0.0


class _Stairs:
    """A column in steps of equal width, with its tails cut off and its heights standardised."""

    def __init__(self, values: NDArray[np.float64], hessian: NDArray[np.float64]) -> None:
        ordered = np.sort(values[np.abs(values) < 1e300])
        self.edges = ordered[:0]
        if len(ordered) < 2:
            return
        low, high = ordered[len(ordered) // 500], ordered[-1 - len(ordered) // 500]
        if low == high:
            return
        after = np.unique(ordered.searchsorted(np.linspace(low, high, N_STEPS, False), "right"))
        after = after[after < len(ordered)]
        self.edges = ordered[after - 1] / 2 + ordered[after] / 2
        starts = np.append(0, after)
        scaled = (ordered.clip(low, high) - low) / (high - low)
        heights = np.add.reduceat(scaled, starts) / np.diff(starts, append=len(ordered))
        self.heights = (heights - scaled.mean()) / scaled.std()
        self.missing_step = int(np.abs(self.heights).argmin())
        self.step_of_row = np.where(
            np.isnan(values), self.missing_step, self.edges.searchsorted(values)
        )
        self.covers = np.maximum(np.bincount(self.step_of_row, hessian, len(starts)), 1e-9)

    def to_tree(self, column: int, slope: float) -> Forest:
        spans, lefts = [(0, len(self.heights))], []
        for start, stop in spans:  # Halved, level by level.
            lefts.append(len(spans) if stop - start > 1 else 0)
            if stop - start > 1:
                spans += (start, (start + stop) // 2), ((start + stop) // 2, stop)
        (starts, stops), left = np.array(spans).T, np.array(lefts, np.int32)
        middles, is_split = (starts + stops) // 2, left > 0
        cover, amount = (
            np.add.reduceat(np.append(own, 0), np.ravel(spans))[::2]
            for own in (self.covers, self.covers * self.heights)
        )
        value = slope * amount / cover
        gap = np.minimum(np.abs(value[left] - value[left + 1]), 1e100)
        return Forest.empty()._replace(
            first_node=np.array([0, len(left)]),
            output=np.zeros(1, np.int32),
            weight=np.ones(1),
            feature=np.where(is_split, column, LEAF).astype(np.int32),
            left=left,
            threshold=is_split * self.edges[middles - 1],
            missing_left=is_split & (self.missing_step < middles),
            first_word=np.zeros(len(left) + 1, np.int64),
            value=value[:, np.newaxis],
            cover=cover,
            gain=is_split * gap**2 * cover[left] * cover[left + 1] / cover,
        )
