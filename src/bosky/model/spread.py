"""Learns where a model's errors are large, as a product of step functions of single columns.

This is boosting with stumps, on so few rows and bins that NumPy takes a few milliseconds. It fits
the roots of the errors, which are far less skewed than the errors are.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bosky.model.calibration import Factor
from bosky.model.links import Floats

_N_BINS = 16  # And one more, for missing cells.
_MAX_ROUNDS = 40
_MIN_ROWS = 12  # On each side of a step.
_RATE = 0.7
_LEAST_ERROR = 0.05  # Of the mean, added to each, so that exact hits cannot make a spread zero.
_MAX_RATIO = 4.0  # Of a root to its fit: an outlier counts as 16 usual errors.
_GAIN_IN_USED_COLUMN = 5.0  # In variances. A new column must gain more: chance has more tries.


def fit_factors(
    columns: Sequence[int],
    is_category: Sequence[bool],
    cells: Floats,
    errors: Floats,
    weights: Floats,
) -> tuple[Factor, ...]:
    """`cells` is (columns, rows), and `errors` are absolute."""
    if len(errors) < 2 * _MIN_ROWS or not errors.any():
        return ()
    errors = errors / errors.max()
    roots = np.sqrt(errors + _LEAST_ERROR * errors.mean())
    weights = weights * weights.sum() / np.square(weights).sum()  # They sum to the effective rows.
    steps = [
        _group_levels(own) if flag else _cut_numbers(own) for own, flag in zip(cells, is_category)
    ]
    bins = np.array([bin_of[find_steps(edges, own)] for (edges, bin_of), own in zip(steps, cells)])
    values = _boost(bins, np.array(is_category), roots, weights) ** 2
    return tuple(
        Factor(column, tuple(edges.tolist()), tuple(own[bin_of].tolist()))
        for column, (edges, bin_of), own in zip(columns, steps, values)
        if (own != 1).any()
    )


def find_steps(edges: Sequence[float] | Floats, cells: Floats) -> NDArray[np.int64]:
    """Each cell's position among a factor's values."""
    return np.searchsorted(edges, cells) + np.isnan(cells)


def _cut_numbers(cells: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """Edges at quantiles, and the bin of each step."""
    ordered = np.sort(cells[cells == cells])
    edges = np.unique(
        ordered[np.arange(1, _N_BINS) * len(ordered) // _N_BINS] if len(ordered) else ordered
    )
    return edges, np.append(np.arange(len(edges) + 1), _N_BINS)


def _group_levels(codes: Floats) -> tuple[Floats, NDArray[np.int64]]:
    """Edges around each of the commonest levels, and each step's bin. The rest share bin 0."""
    levels, counts = np.unique(codes[codes == codes], return_counts=True)
    common = np.sort(levels[np.argsort(-counts, kind="stable")[: _N_BINS - 1]])
    bin_of = np.zeros(2 * len(common) + 2, np.int64)
    bin_of[1:-1:2], bin_of[-1] = np.arange(1, len(common) + 1), _N_BINS
    return (common[:, None] + [-0.5, 0.5]).ravel(), bin_of


def _boost(
    bins: NDArray[np.int64], is_category: NDArray[np.bool_], roots: Floats, weights: Floats
) -> Floats:
    """A multiplier for each column and bin. A stump takes one level, or numbers up to a bin."""
    n_columns, size = len(bins), _N_BINS + 1
    flat = (bins + size * np.arange(n_columns)[:, None]).ravel()
    up_to = np.tri(size)
    up_to[_N_BINS, :_N_BINS] = 0  # The last stump sets missing cells apart.
    stumps = np.where(is_category[:, None, None], np.eye(size), up_to)  # (columns, stumps, bins)

    def sum_inside(numbers: Floats) -> Floats:
        sums = np.bincount(flat, np.tile(numbers, n_columns), n_columns * size)
        return np.asarray(np.einsum("csb,cb->cs", stumps, sums.reshape(n_columns, size)))

    total, inside = weights.sum(), sum_inside(weights)
    is_allowed = np.minimum(inside, total - inside) >= _MIN_ROWS
    reliability = np.divide(
        total, inside * (total - inside), np.zeros_like(inside), where=is_allowed
    )
    least_gain = np.full((n_columns, 1), _GAIN_IN_USED_COLUMN + 1.5 * math.log(n_columns))
    multipliers, ratios = np.ones((n_columns, size)), roots.copy()
    for _ in range(_MAX_ROUNDS):
        ratios /= (weights * ratios).sum() / total
        capped = np.minimum(ratios, _MAX_RATIO)
        excess = capped * total / (weights * capped).sum() - 1
        sums, variance = sum_inside(weights * excess), (weights * excess**2).sum() / total
        surplus = sums**2 * reliability - (variance + 1e-12) * least_gain
        column, stump = np.unravel_index(surplus.argmax(), surplus.shape)
        if surplus[column, stump] <= 0:
            break
        found, weight = sums[column, stump], inside[column, stump]
        means = 1 + np.where(stumps[column, stump], found / weight, -found / (total - weight))
        multipliers[column] *= means**_RATE
        ratios /= (means**_RATE)[bins[column]]
        least_gain[column] = _GAIN_IN_USED_COLUMN
    return multipliers
