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
from bosky.runtime.vectors import LANES, bits_of, convert, load, repeat, select, store

_LOW_BITS = 2.0**52  # Adding this to a whole number leaves that in the lowest bits.


class Path(NamedTuple):
    """The way from the root to the split at hand. Each worker has a stretch of every array.

    Kernels take the `level` of a split counted from the start of the arrays, so that its edges are
    2 level + 2 and 2 level + 3 there too. What is by point has a vector for each. What is by row
    and point has those for one vector of rows, and then those for the next.
    """

    # Per level.
    split: NDArray[np.int64]
    known: NDArray[np.float64]  # By point: p.
    rate: NDArray[np.float64]  # By point: dp/dt, times the weights of the point and the tree.
    pull: NDArray[np.float64]  # By row.
    reach: NDArray[np.float64]  # By row and point: the chance of getting here.
    # Per edge.
    agrees: NDArray[np.float64]  # By row: 1 if it takes this and the feature's earlier edges.
    is_followed: NDArray[np.int64]  # By a later split on its feature.
    slope: NDArray[np.float64]  # By point: d log(t + (1 - t) z) / dt.
    mean: NDArray[np.float64]  # By row and point: the expected value of the subtree.
    mean_step: NDArray[np.int64]  # 1; or 0 if the mean is a constant, which is stored only once.


@kernel
def route(forest: Forest, split: Any, numbers: Any, goes_left: Any, n_rows: int) -> None:
    """Write 1 for each row that the split sends left, and 0 for the others."""
    if_missing, threshold = 1.0 * split.missing_left, split.threshold
    if not split.has_set:
        for row in range(0, n_rows, LANES):
            x = load(numbers, row)
            otherwise = select(x > threshold, repeat(0.0), if_missing)
            store(goes_left, row, select(threshold >= x, 1.0, otherwise))
        return
    first = forest.first_word[split.node]
    n_codes = 64 * (forest.first_word[split.node + 1] - first)
    if n_codes == 64:  # Most sets are one word, which can be shifted by a vector of codes.
        word = np.int64(forest.words[first])
        for row in range(0, n_rows, LANES):
            x = load(numbers, row)
            bits = convert((word >> (bits_of(x + _LOW_BITS) & 63)) & 1, np.float64)
            store(goes_left, row, select(x < 64.0, bits, select(x >= 0.0, repeat(0.0), if_missing)))
        return
    for row in range(n_rows):
        is_covered = numbers[row] < n_codes
        code = int(select(is_covered, numbers[row], 0.0))
        is_in_set = (np.int64(forest.words[first + (code >> 6)]) >> (code & 63)) & is_covered
        goes_left[row] = select(numbers[row] == numbers[row], 1.0 * is_in_set, if_missing)


@kernel
def divide_rows(path: Path, level: int, earlier: int, share: float, n_rows: int) -> None:
    """Turn the routes, which lie in `pull`, into the pull and each edge's agreement."""
    for row in range(0, n_rows, LANES):
        agreeing = load(path.agrees[earlier], row)
        going_left = agreeing * load(path.pull[level], row)
        store(path.agrees[2 * level + 2], row, going_left)
        store(path.agrees[2 * level + 3], row, agreeing - going_left)
        store(path.pull[level], row, going_left - agreeing * share)


@kernel
def start_means(path: Path, level: int, left: float, right: float) -> None:
    """As if both children were leaves. One that is a split replaces its own when it is closed."""
    store(path.mean[2 * level + 2], 0, left)
    store(path.mean[2 * level + 3], 0, right)
    path.mean_step[2 * level + 2] = path.mean_step[2 * level + 3] = 0


@kernel
def weigh_points(
    path: Path, level: int, z: float, points: Any, weights: Any, weight: float, n_points: int
) -> None:
    for at in range(0, n_points * LANES, LANES):
        t = load(points, at)
        inverse = 1.0 / (t + (1.0 - t) * z)
        store(path.known[level], at, t * inverse)
        store(path.rate[level], at, z * inverse * inverse * (load(weights, at) * weight))


@kernel
def pass_down(path: Path, level: int, share: float, edge: int, n_rows: int, n_points: int) -> None:
    """Find the reach of the child at this edge, which took `share` of the cover."""
    known, reach, below = path.known[level], path.reach[level], path.reach[level + 1]
    sign = 1.0 - 2 * (edge & 1)
    for row in range(0, n_rows, LANES):
        pull = load(path.pull[level], row) * sign
        for point in range(0, n_points * LANES, LANES):
            at = row * n_points + point
            store(below, at, load(reach, at) * (share + pull * load(known, point)))


@kernel
def pass_up(
    path: Path, level: int, edge: int, share: float, credit: Any, n_rows: int, n_points: int
) -> None:
    """Find a split's mean from those of its children, and add to its feature's `credit`.

    The terms of that sum take the place of `reach`, which is not needed again.
    """
    known, rate, reach, own = (
        path.known[level],
        path.rate[level],
        path.reach[level],
        path.mean[edge],
    )
    lefts, left_step = path.mean[2 * level + 2], path.mean_step[2 * level + 2]
    rights, right_step = path.mean[2 * level + 3], path.mean_step[2 * level + 3]
    path.mean_step[edge] = 1
    for row in range(0, n_rows, LANES):
        pull, total = load(path.pull[level], row), load(credit, row)
        for point in range(0, n_points * LANES, LANES):
            at = row * n_points + point
            right = load(rights, at * right_step)
            gap = load(lefts, at * left_step) - right
            store(own, at, right + gap * (share + pull * load(known, point)))
            term = load(reach, at) * gap * (pull * load(rate, point))
            store(reach, at, term)
            total += term
        store(credit, row, total)


@kernel
def pass_twig(path: Path, level: int, twig: Any, credit: Any, n_rows: int, n_points: int) -> None:
    """All the steps at once for a split of two leaves, below `level`: most need not be stored."""
    edge, earlier, above, share, left, right = twig
    known, reach, own = path.known[level], path.reach[level], path.mean[edge]
    own_known, rate, sign = path.known[level + 1], path.rate[level + 1], 1.0 - 2 * (edge & 1)
    path.mean_step[edge], gap = 1, left - right
    for row in range(0, n_rows, LANES):
        pull_above, total = load(path.pull[level], row) * sign, load(credit, row)
        pull = load(path.agrees[earlier], row) * (load(path.pull[level + 1], row) - share)
        for point in range(0, n_points * LANES, LANES):
            at = row * n_points + point
            own_reach = load(reach, at) * (above + pull_above * load(known, point))
            store(own, at, right + gap * (share + pull * load(own_known, point)))
            total += own_reach * gap * (pull * load(rate, point))
        store(credit, row, total)


@kernel
def weigh_edge(path: Path, edge: int, z: float, points: Any, n_points: int) -> None:
    for at in range(0, n_points * LANES, LANES):
        t = load(points, at)
        store(path.slope[edge], at, (1.0 - z) / (t + (1.0 - t) * z))


@kernel
def credit_pair(
    path: Path, level: int, edge: int, falling: Any, credit: Any, n_rows: int, n_points: int
) -> None:
    """Differentiate a split's terms again, by the feature of an edge above it.

    Only its reach depends on that, by the factor t + (1 - t) z in rows that agree with the edge,
    and (1 - t) z in the others. `falling` is d log(1 - t) / dt.
    """
    terms, slope = path.reach[level], path.slope[edge]
    for row in range(0, n_rows, LANES):
        agrees, total = load(path.agrees[edge], row) > 0.0, load(credit, row)
        for point in range(0, n_points * LANES, LANES):
            factor = select(agrees, load(slope, point), load(falling, point))
            total += load(terms, row * n_points + point) * factor
        store(credit, row, total)
