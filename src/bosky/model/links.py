"""From margins to probabilities, without overflow at any margin."""

import numpy as np
from numpy.typing import NDArray

LINKS = ("identity", "logistic", "softmax")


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
