"""From the parameters of `GradientBoosting*`, as the user gave them, to checked settings."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from bosky.ensembles.boosting.callbacks import Callback, print_ever_less, print_every
from bosky.ensembles.boosting.friedman import FriedmanSettings
from bosky.ensembles.boosting.schedule import Schedule
from bosky.ensembles.boosting.stopping import Plateau
from bosky.ensembles.sample import Sample
from bosky.estimators.checks import check_choice, check_number, check_seed
from bosky.objectives.friedman.exponential_loss import ExponentialLoss
from bosky.objectives.friedman.huber import Huber
from bosky.objectives.friedman.quantile import AbsoluteError, Quantile
from bosky.objectives.logistic import Logistic
from bosky.objectives.loss import Loss
from bosky.objectives.metrics import own_metric
from bosky.objectives.softmax import Softmax
from bosky.objectives.squared_error import SquaredError
from bosky.runtime.arguments import check_integer


def read_settings(given: Any) -> FriedmanSettings:
    # All three are squared error: Friedman's score is algebraically the same.
    check_choice("criterion", given.criterion, ["deprecated", "squared_error", "friedman_mse"])
    if hasattr(given.init, "fit"):
        raise ValueError(
            "init must be None or 'zero': an estimator is not supported, since model_ could not "
            "hold it. To boost from another model, use base_margin in the fit of "
            "BoskyClassifier or BoskyRegressor."
        )
    if given.init is not None:
        check_choice("init, if not None,", given.init, ["zero"])
    return FriedmanSettings(
        learning_rate=check_number("learning_rate", given.learning_rate),
        subsample=check_number("subsample", given.subsample, 0, 1, above=True),
        ccp_alpha=check_number("ccp_alpha", given.ccp_alpha),
        starts_at_zero=given.init is not None,
        seed=check_seed(given.random_state),
    )


def read_loss(given: Any, n_classes: int | None) -> Loss:
    """The loss for a regressor, or for a classifier of so many classes."""
    if n_classes is None:
        alpha = _check_share("alpha", given.alpha)
        losses = {
            "squared_error": SquaredError(),
            "absolute_error": AbsoluteError(),
            "huber": Huber(alpha),
            "quantile": Quantile(alpha),
        }
        return losses[check_choice("loss", given.loss, losses)]
    is_exponential = check_choice("loss", given.loss, ["log_loss", "exponential"]) != "log_loss"
    if is_exponential and n_classes > 2:
        raise ValueError(f"loss 'exponential' is for two classes, but y has {n_classes}.")
    if n_classes != 2:
        return Softmax(n_classes)
    return ExponentialLoss() if is_exponential else Logistic()


def read_schedule(
    given: Any, loss: Loss, n_earlier_rounds: int, callbacks: Sequence[Callback]
) -> Schedule:
    n_rounds = check_integer("n_estimators", given.n_estimators, 1)
    if n_rounds < n_earlier_rounds:
        raise ValueError(
            f"With warm_start, n_estimators must be at least the {n_earlier_rounds} rounds that "
            f"are already fitted, not {n_rounds}."
        )
    patience, verbose = given.n_iter_no_change, given.verbose
    if verbose not in (None, False):
        prints_all = verbose is not True and check_integer("verbose", verbose) > 1
        callbacks = [print_every(1) if prints_all else print_ever_less, *callbacks]
    return Schedule(
        n_rounds=n_rounds - n_earlier_rounds,
        patience=None if patience is None else check_integer("n_iter_no_change", patience, 1),
        metrics=[own_metric(loss)],
        scores_training=False,
        callbacks=callbacks,
        shows_progress=verbose is None,
    )


def read_stopping(
    given: Any, schedule: Schedule, sample: Sample, has_classes: bool, seed: int
) -> tuple[list[Sample], Plateau | None]:
    """The training rows, then any that are held out; and the rule that follows those."""
    share = _check_share("validation_fraction", given.validation_fraction)
    tolerance = check_number("tol", given.tol)
    if schedule.patience is None:
        return [sample], None
    n_rows, labels = sample.table.n_rows, sample.targets if has_classes else None
    try:  # The same seed then holds out the same rows as in scikit-learn.
        parts = train_test_split(
            np.arange(n_rows), test_size=share, random_state=seed % 2**32, stratify=labels
        )
    except ValueError as error:
        wanted = f"{math.ceil(share * n_rows)} of {n_rows} rows"
        raise ValueError(f"validation_fraction cannot hold out {wanted}: {error}") from None
    if labels is not None and len(np.unique(labels[parts[0]])) < len(np.unique(labels)):
        raise ValueError(f"validation_fraction={share} leaves a class with no training row.")
    stopper = Plateau(schedule.metrics[-1], schedule.patience, tolerance)
    return [sample.take(np.sort(rows)) for rows in parts], stopper


def _check_share(name: str, value: Any) -> float:
    if (share := check_number(name, value, 0, 1, above=True)) == 1:
        raise ValueError(f"{name} must be above 0 and below 1, not {value!r}.")
    return share
