"""`bosky.cv`: cross-validation of every round of a booster."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.deriving import extend_table
from bosky.data.streams.part import Part
from bosky.ensembles.boosting.folds import Fold, Folds
from bosky.ensembles.boosting.loop import run_rounds
from bosky.ensembles.boosting.plan import Plan
from bosky.estimators.booster.automatic_parameters import refuse_choices
from bosky.estimators.booster.base import BoosterEstimator
from bosky.estimators.booster.continuation import read_init_model
from bosky.estimators.booster.fold_parameters import read_folds
from bosky.model.model import Model
from bosky.model.outputs import to_numbers, to_probabilities
from bosky.model.predictor import Predictor


@dataclass(frozen=True)
class CrossValidation:
    """What `bosky.cv` found.

    Attributes:
        best_rounds: The number of rounds with the best mean score on the held-out rows.
        best_score: That score, by the last metric.
        history: A number for each round, by names such as "test-rmse-mean" and "train-rmse-std".
        oof_predictions: For each row of X, what `predict`, or a classifier's `predict_proba`, gives
            in the fold that held it out. NaN if none did, and the mean if several did.
        models: One for each fold.
        folds: For each fold, the rows of X that it learnt from and those that it held out.
    """

    best_rounds: int
    best_score: float
    history: dict[str, NDArray[np.float64]] = field(repr=False)
    oof_predictions: NDArray[np.float64] = field(repr=False)
    models: list[Model] = field(repr=False)
    folds: list[tuple[NDArray[np.int64], NDArray[np.int64]]] = field(repr=False)


def cv(
    estimator: Any,
    X: Any,
    y: Any,
    folds: Any = 5,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    base_margin: Any = None,
    qid: Any = None,
    init_model: Any = None,
) -> CrossValidation:
    """Boost all the folds together, and score each round. The estimator is left as it is.

    If the estimator would stop early, so does this, by the mean score, and the result ends at the
    best round.

    Args:
        estimator: A `BoskyClassifier`, `BoskyRegressor` or `BoskyRanker`.
        folds: A number of shuffled folds, stratified for a classifier; a scikit-learn splitter,
            such as `TimeSeriesSplit`; or pairs of training rows and held-out rows.
        groups: A label for each row. Rows that share one stay in the same fold.
        X, y, sample_weight, base_margin, qid, init_model: As for the estimator's `fit`.
    """
    if not isinstance(estimator, BoosterEstimator):
        raise TypeError(
            f"bosky.cv takes one of the Bosky* estimators, not {type(estimator).__name__}. "
            "For others, use scikit-learn's cross_validate."
        )
    refuse_choices(estimator, "bosky.cv")
    part = Part(X, y, sample_weight, base_margin, qid)
    plan, training = estimator._plan(part, read_init_model(init_model))
    if not plan.schedule.most_rounds:
        raise ValueError("bosky.cv needs n_estimators to be at least 1.")
    rows, splits = training.rows, read_folds(plan, training, folds, groups)

    stopper, metric = plan.schedule.follow_best_round(), plan.schedule.metrics[-1]
    with plan.start_team() as team:
        boosters = Folds(team, plan, splits, scores_training=True)
        n_earlier = boosters.n_rounds
        run_rounds("Cross-validating", boosters, plan.schedule, stopper, plan.classes)
    n_rounds = stopper.n_rounds if stopper else boosters.n_rounds - n_earlier
    models = [one.to_model(n_earlier + n_rounds, plan.classes) for one in boosters.boosters]
    history = _summarise(boosters, n_rounds)
    means = history[f"test-{metric.name}-mean"]
    ranking = np.argsort(-means if metric.higher_is_better else means, kind="stable")
    best = n_rounds - 1 if stopper else ranking[0]
    return CrossValidation(
        best_rounds=int(best) + 1,
        best_score=float(means[best]),
        history=history,
        oof_predictions=_predict_held_out(plan, models, splits, rows, training.n_given_rows),
        models=models,
        folds=[(rows[kept], rows[held_out]) for kept, held_out in splits],
    )


def _summarise(boosters: Folds, n_rounds: int) -> dict[str, NDArray[np.float64]]:
    history = {}
    for (sample, metric), scores in boosters.scores.items():
        name = f"{'test' if sample else 'train'}-{metric}"
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # If all are NaN.
            history[f"{name}-mean"] = np.nanmean(scores[:n_rounds], axis=1)
            history[f"{name}-std"] = np.nanstd(scores[:n_rounds], axis=1)
    return history


def _predict_held_out(
    plan: Plan, models: list[Model], splits: list[Fold], rows: NDArray[np.int64], n_given: int
) -> NDArray[np.float64]:
    parts = []
    for model, fold in zip(models, splits, strict=True):
        sample = plan.training.take(fold.held_out)
        margins = np.empty((len(fold.held_out), model.n_outputs))
        margins[:] = model.base_margin if sample.margins is None else sample.margins
        table = extend_table(sample.table, model.derived)
        Predictor(model.forest, table.schema).add_trees(table, margins, plan.n_threads)
        if model.classes is None:
            parts.append(to_numbers(margins, model.link))
        else:
            parts.append(to_probabilities(margins, model.link, model.classes))
    held_out = rows[np.concatenate([fold.held_out for fold in splits])]
    sums = np.zeros((n_given, *parts[0].shape[1:]))
    np.add.at(sums, held_out, np.concatenate(parts))
    counts = np.bincount(held_out, minlength=n_given)
    return np.asarray((sums.T / np.where(counts, counts, np.nan)).T)
