"""From margins to probabilities, without overflow at any margin."""

import numpy as np
from numpy.typing import NDArray

LINKS = ("identity", "logistic", "softmax", "median")


def logistic(margins: NDArray[np.float64]) -> NDArray[np.float64]:
    """The probabilities of two classes, (n, 2), from the log odds of the second, (n, 1)."""
    # Each has its own formula, since 1 - p would round a small probability to zero.
    # Where exp overflows to infinity, the result is rightly zero.
    probabilities = np.empty((len(margins), 2))
    probabilities[:, 0] = margins[:, 0]
    probabilities[:, 1] = -margins[:, 0]
    with np.errstate(over="ignore", under="ignore"):
        np.exp(probabilities, out=probabilities)
        probabilities += 1
        return np.reciprocal(probabilities, out=probabilities)


def softmax(margins: NDArray[np.float64]) -> NDArray[np.float64]:
    """One probability for each output, (n, outputs)."""
    with np.errstate(over="ignore", under="ignore"):
        shares: NDArray[np.float64] = np.exp(margins - margins.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
    return shares


def weighted_median(
    values: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """In each row of `values`, (n, trees), the lowest at which the weights reach half their sum."""
    order = values.argsort(axis=1)
    reached = weights[order].cumsum(axis=1)
    position = (reached >= 0.5 * reached[:, -1:]).argmax(axis=1)
    rows = np.arange(len(values))
    return np.asarray(values[rows, order[rows, position]])
