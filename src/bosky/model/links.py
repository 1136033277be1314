"""From margins, of shape (rows, outputs), to predictions. No margin overflows a probability."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def sigmoid(margins: Floats) -> Floats:
    # Where exp overflows to infinity, the result is rightly zero.
    with np.errstate(over="ignore", under="ignore"):
        shares: Floats = np.exp(-margins)
        shares += 1
        return np.reciprocal(shares, out=shares)


def logistic(margins: Floats) -> Floats:
    """The probabilities of two classes, (n, 2), from the log odds of the second, (n, 1)."""
    # Each has its own formula, since 1 - p would round a small probability to zero.
    both = np.empty((len(margins), 2))
    both[:, 0], both[:, 1] = -margins[:, 0], margins[:, 0]
    return sigmoid(both)


def softmax(margins: Floats) -> Floats:
    """One probability for each output, (n, outputs)."""
    with np.errstate(over="ignore", under="ignore"):
        shares: Floats = np.exp(margins - margins.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
    return shares


def uncross(margins: Floats) -> Floats:
    """Rising quantiles, put in order. Few rows cross, and finding those beats sorting all."""
    crosses = np.zeros(len(margins), np.bool_)
    for lower, upper in pairwise(margins.T):
        crosses |= lower > upper
    quantiles = margins.copy(order="K")
    quantiles[crosses] = np.sort(margins[crosses], axis=1)
    return quantiles


def weighted_median(values: Floats, weights: Floats) -> Floats:
    """In each row of `values`, (n, trees), the lowest at which the weights reach half their sum."""
    order = values.argsort(axis=1)
    reached = weights[order].cumsum(axis=1)
    position = (reached >= 0.5 * reached[:, -1:]).argmax(axis=1)
    rows = np.arange(len(values))
    return np.asarray(values[rows, order[rows, position]])


# Each keeps the shape.
LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda margins: margins,
    "median": lambda margins: margins,  # The trees' weighted median replaces their weighted sum.
    "logistic": sigmoid,
    "softmax": softmax,
    "step": lambda margins: (margins > 0).astype(np.float64),
    "exp": np.exp,
    "sorted": uncross,
    "softplus": lambda margins: np.logaddexp(0, margins),
    "signed_square": lambda margins: margins * np.abs(margins),
}
# With classes, an output of these decides between the two classes of one target.
BINARY_LINKS = ("logistic", "step")
