"""The few scores that the report and the command line show, from finished predictions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_LEAST_PROBABILITY = 1e-15  # Trees can be certain and wrong, which would make the loss infinite.


def score_classes(labels: Array, shares: Array, weights: Array | None) -> dict[str, float]:
    """`labels` are positions among the columns of `shares`."""
    own = np.maximum(shares[np.arange(len(labels)), labels], _LEAST_PROBABILITY)
    return {
        "accuracy": float(np.average(shares.argmax(axis=1) == labels, weights=weights)),
        "log_loss": float(np.average(-np.log(own), weights=weights)),
    }


def score_numbers(y: Array, predictions: Array, weights: Array | None) -> dict[str, float]:
    """Several outputs are averaged. R² is NaN if one of them is constant."""
    errors, deviations = np.abs(predictions - y), y - np.average(y, 0, weights)
    is_varied = np.ptp(y if weights is None else y[weights > 0], axis=0) > 0
    # Squares of huge or tiny targets would not fit.
    unit = np.where(is_varied, np.abs(deviations).max(axis=0), 1.0)
    square, variance = (np.average((own / unit) ** 2, 0, weights) for own in (errors, deviations))
    return {
        "rmse": float(np.mean(unit * square**0.5)),
        "mae": float(np.mean(np.average(errors, 0, weights))),
        "r2": float(np.mean(1 - square / np.where(is_varied, variance, np.nan))),
    }
