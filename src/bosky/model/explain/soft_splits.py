"""The arithmetic of path-dependent SHAP values at one split, for vectors of rows.

Let each feature be known with probability t. The Shapley value of a feature is the derivative of
the expected prediction by its own t, integrated along the line on which all t are equal. As in
Quadrature-TreeSHAP (Wettenstein, Mitchell and Yu, 2026), a Gauss-Legendre rule does that integral.

At a given t, every split is soft. If the earlier splits on its feature kept a share z of the cover,
and a row agrees with them all, the feature is known with the chance p = t / (t + (1 - t) z). If the
row does not, it is only here because the feature is unknown. So the row goes left with the chance

    share + pull * p,  where  pull = agrees * (goes_left - share),

and the split adds `reach * pull * dp/dt * (left mean - right mean)` to its feature's derivative.
Chances stay between 0 and 1, and means between the leaves, so errors do not grow with depth.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import Forest
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import LANES, load, repeat, select, store

SPLIT = np.dtype(
    [
        ("node", np.int64),
        ("edge", np.int64),  # That leads to it.
        ("slot", np.int64),
        ("earlier", np.int64),  # The edge of the last split above it on the same feature.
        ("next_side", np.int64),
        ("share", np.float64),
    ]
)


class Path(NamedTuple):
    """The way from the root to the split at hand. The first axis is always the worker.

    The split at level d has the edges 2 d + 2 and 2 d + 3. Edge 0, into the root, keeps all the
    cover, and every row agrees with it. Arrays by row and point hold a vector of rows for each
    point in turn, and then the next vector of rows.
    """

    # Per level.
    splits: NDArray[Any]  # Of SPLIT.
    known: NDArray[np.float64]  # By point: p.
    rate: NDArray[np.float64]  # By point: dp/dt, times the weights of the point and the tree.
    pull: NDArray[np.float64]  # By row.
    reach: NDArray[np.float64]  # By row and point: the chance of getting here.
    # Per edge.
    kept: NDArray[np.float64]  # z, of this edge and the earlier ones on its feature.
    agrees: NDArray[np.float64]  # By row: 1 if it takes all of those edges, or else 0.
    slope: NDArray[np.float64]  # By point: d log(t + (1 - t) z) / dt.
    mean: NDArray[np.float64]  # By row and point: the expected value of the subtree.
    mean_step: NDArray[np.int64]  # 1; or 0 if the mean is a constant, which is stored only once.
    # Per slot.
    last_edge: NDArray[np.int64]
    numbers: NDArray[np.float64]  # By row: the feature's values.
    # Of the split that was closed last. By row and point: what it added to the integral.
    terms: NDArray[np.float64]


@kernel
def route(forest: Forest, node: int, numbers: Any, goes_left: Any, n_rows: int) -> None:
    """Write 1 for each row that the split sends left, and 0 for the others."""
    first, if_missing = forest.first_word[node], 1.0 * forest.missing_left[node]
    n_codes = 64 * (forest.first_word[node + 1] - first)
    if n_codes == 0:
        threshold = forest.threshold[node]
        for row in range(0, n_rows, LANES):
            x = load(numbers, row)
            otherwise = select(x > threshold, repeat(0.0), if_missing)
            store(goes_left, row, select(threshold >= x, 1.0, otherwise))
        return
    for row in range(n_rows):
        is_covered = numbers[row] < n_codes
        code = int(select(is_covered, numbers[row], 0.0))
        is_in_set = (np.int64(forest.words[first + (code >> 6)]) >> (code & 63)) & is_covered
        goes_left[row] = select(numbers[row] == numbers[row], 1.0 * is_in_set, if_missing)


@kernel
def divide_rows(path: Path, worker: int, level: int, n_rows: int) -> None:
    """Turn the routes, which lie in `pull`, into the pull and each edge's agreement."""
    split, pull, agrees = path.splits[worker, level], path.pull[worker, level], path.agrees[worker]
    before, left, right = agrees[split.earlier], agrees[2 * level + 2], agrees[2 * level + 3]
    share = split.share
    for row in range(0, n_rows, LANES):
        agreeing = load(before, row)
        going_left = agreeing * load(pull, row)
        store(left, row, going_left)
        store(right, row, agreeing - going_left)
        store(pull, row, going_left - agreeing * share)


@kernel
def pass_down(
    path: Path, worker: int, level: int, share: float, sign: float, n_rows: int, n_points: int
) -> None:
    """The reach of a child that has this `share` of the cover. `sign` is -1 for the right one."""
    known, pulls = path.known[worker, level], path.pull[worker, level]
    reach, below = path.reach[worker, level], path.reach[worker, level + 1]
    for row in range(0, n_rows, LANES):
        pull = load(pulls, row) * sign
        for point in range(n_points):
            at = row * n_points + point * LANES
            store(below, at, load(reach, at) * (share + pull * known[point]))


@kernel
def pass_up(path: Path, worker: int, level: int, credit: Any, n_rows: int, n_points: int) -> None:
    """Find a split's mean from those of its children, and add to its feature's `credit`."""
    split, means, steps = path.splits[worker, level], path.mean[worker], path.mean_step[worker]
    known, rate = path.known[worker, level], path.rate[worker, level]
    reach, pulls, terms = path.reach[worker, level], path.pull[worker, level], path.terms[worker]
    own, lefts, rights = means[split.edge], means[2 * level + 2], means[2 * level + 3]
    share, left_step, right_step = split.share, steps[2 * level + 2], steps[2 * level + 3]
    steps[split.edge] = 1
    for row in range(0, n_rows, LANES):
        pull, total = load(pulls, row), repeat(0.0)
        for point in range(n_points):
            at = row * n_points + point * LANES
            right = load(rights, at * right_step)
            gap = load(lefts, at * left_step) - right
            store(own, at, right + gap * (share + pull * known[point]))
            term = load(reach, at) * gap * (pull * rate[point])
            store(terms, at, term)
            total += term
        store(credit, row, load(credit, row) + total)


@kernel
def credit_pairs(
    path: Path, worker: int, level: int, points: Any, credits: Any, n_rows: int, n_points: int
) -> None:
    """Differentiate the last terms again, by each other feature above. Only `reach` depends on it.

    It has the factor t + (1 - t) z in rows that agree with that feature, and (1 - t) z in others.
    """
    splits, terms = path.splits[worker], path.terms[worker]
    # These two have served their purpose.
    disagreeing, falling = path.pull[worker, level], path.known[worker, level]
    store(falling, 0, 1.0 / (points - 1.0))
    for row in range(0, n_rows, LANES):
        store(disagreeing, row, _weigh_terms(terms, falling, row, n_points))
    for above in range(level):
        slot, edge = splits[above].slot, splits[above + 1].edge
        if slot != splits[level].slot and edge == path.last_edge[worker, slot]:
            credit, agrees, slope = (
                credits[slot],
                path.agrees[worker, edge],
                path.slope[worker, edge],
            )
            for row in range(0, n_rows, LANES):
                agreeing = _weigh_terms(terms, slope, row, n_points)
                amount = select(load(agrees, row) > 0.0, agreeing, load(disagreeing, row))
                store(credit, row, load(credit, row) + amount)


@kernel
def _weigh_terms(terms: Any, factors: Any, row: int, n_points: int) -> Any:
    total = repeat(0.0)
    for point in range(n_points):
        total += load(terms, row * n_points + point * LANES) * factors[point]
    return total
