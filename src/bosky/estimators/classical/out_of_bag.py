"""scikit-learn's out-of-bag attributes, from the mean predictions for the training rows."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score

from bosky.estimators.inputs import Training
from bosky.model.intervals import attach_calibration
from bosky.model.model import Model


def score_out_of_bag(means: NDArray[np.float64], training: Training, scorer: Any) -> dict[str, Any]:
    """`means` has every given row, with NaN where no member is left. `scorer` may be None."""
    if training.n_classes is None:
        name, scorer = "oob_prediction_", scorer or r2_score
        reported = predictions = _drop_single_output(means)
    else:
        name, scorer = "oob_decision_function_", scorer or _accuracy
        by_output = np.zeros((len(means), max(training.n_classes), len(training.n_classes)))
        for output, shares in enumerate(
            np.split(means, np.cumsum(training.n_classes[:-1]), axis=1)
        ):
            by_output[:, : shares.shape[1], output] = shares
        reported = _drop_single_output(by_output)
        predictions = reported.argmax(axis=1)

    kept = slice(None) if training.kept_rows is None else training.kept_rows
    is_scored = ~np.isnan(means[kept, 0])
    if not is_scored.all():
        warnings.warn(
            f"Some inputs do not have OOB scores: {np.count_nonzero(~is_scored):,} rows are in "
            "every bag, so they get NaN and the score leaves them out. Raise n_estimators.",
            stacklevel=3,
        )
    targets, predictions = training.sample.targets[is_scored], predictions[kept][is_scored]
    return {
        name: reported,
        "oob_score_": scorer(targets, predictions) if len(targets) else math.nan,
    }


def calibrate_out_of_bag(model: Model, means: NDArray[np.float64], training: Training) -> Model:
    """The regressor's model, with what its prediction intervals need."""
    sample = training.sample
    means = means if training.kept_rows is None else means[training.kept_rows]
    return attach_calibration(model, sample.table, means, sample.targets, sample.weights)


def _accuracy(targets: NDArray[Any], predictions: NDArray[Any]) -> float:
    """A row is right if all its outputs are. scikit-learn's takes no multiclass outputs."""
    return float((targets == predictions).reshape(len(targets), -1).all(axis=1).mean())


def _drop_single_output(values: NDArray[np.float64]) -> NDArray[Any]:
    return values[..., 0] if values.shape[-1] == 1 else values
