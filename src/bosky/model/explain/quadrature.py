"""Gauss-Legendre rules for integrals from 0 to 1, laid out in vectors."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.vectors import LANES


class Rules(NamedTuple):
    """Each tree's rule. Trees that need the same number of points share one."""

    first_vector: NDArray[np.int64]  # Per tree.
    n_vectors: NDArray[np.int64]  # Per tree.
    points: NDArray[np.float64]  # (vectors, LANES)
    weights: NDArray[np.float64]


def count_points(n_features: NDArray[np.int64]) -> NDArray[np.int64]:
    """A path of d features gives a polynomial of degree d - 1, for which d / 2 points are exact.

    It is a product of factors no larger than |t| + |1 - t|, so the error of n points also falls as
    exp(-2 n² / d). That is below rounding from n² = 20 d on, which is less on very long paths.
    """
    exact, enough = (n_features + 1) // 2, np.ceil(np.sqrt(20 * n_features)).astype(np.int64)
    return np.asarray(np.maximum(np.minimum(exact, enough), 1))


def lay_out_rules(n_points: NDArray[np.int64], n_copies: int) -> Rules:
    """Each point takes `n_copies` lanes: one for each row of a vector."""
    n_vectors = -(-n_points * n_copies // LANES)
    sizes, rule_of_tree = np.unique(n_vectors, return_inverse=True)
    rules = [_gauss_legendre(size * LANES // n_copies) for size in sizes.tolist()]
    points, weights = np.hstack([np.empty((2, 0)), *rules]).repeat(n_copies, axis=1)
    first_vector = (sizes.cumsum() - sizes)[rule_of_tree]
    return Rules(first_vector, n_vectors, points.reshape(-1, LANES), weights.reshape(-1, LANES))


@functools.cache
def _gauss_legendre(n_points: int) -> NDArray[np.float64]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(points + 1) / 2, weights / 2])
