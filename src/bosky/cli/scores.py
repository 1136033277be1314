"""How well a model predicts some rows, beside the best that can be done without the columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bosky.cli.console import show_table
from bosky.cli.examples import Examples
from bosky.cli.flags import Task
from bosky.data.from_arrow import read_series
from bosky.data.levels import as_levels, encode
from bosky.data.targets import read_numbers
from bosky.data.values import Array
from bosky.model.model import Model
from bosky.objectives.lambdarank import LambdaRank
from bosky.objectives.logistic import Logistic
from bosky.objectives.metric_names import find_metric
from bosky.objectives.scores.summary import score_classes, score_numbers

_TITLES = {
    "log_loss": "log loss",
    "auc": "AUC",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R squared",
    "ndcg@10": "NDCG@10",
}
_BASELINES = {
    Task.CLASSIFICATION: "class shares alone",
    Task.REGRESSION: "the mean alone",
    Task.RANKING: "a random order",
}


class Scores(NamedTuple):
    model: dict[str, float]
    baseline: dict[str, float]


def find_task(model: Model) -> Task:
    if model.classes is not None:
        return Task.CLASSIFICATION
    is_ranker = str(model.details.get("objective")).startswith("rank:")
    return Task.RANKING if is_ranker else Task.REGRESSION


def predict_for_scoring(model: Model, X: Any, n_threads: int) -> Array:
    if model.classes is None and model.n_outputs == 1:
        return model.predict(X, n_jobs=n_threads)
    if model.link == "sorted":  # Of several quantiles, the middle one.
        return model.predict(X, n_jobs=n_threads)[:, model.n_outputs // 2]
    if model.classes is None or isinstance(model.classes, list):
        raise ValueError("This model has several targets, and the command scores only one.")
    return np.asarray(model.predict_proba(X, n_jobs=n_threads))


def number_classes(model: Model, y: Any) -> Array:
    """The position of each label among the model's classes. Any other label comes after them."""
    codes = encode(read_series(y, "the target"), tuple(as_levels(model.classes)))
    return np.nan_to_num(codes, nan=len(model.classes)).astype(np.intp)


def score(model: Model, predictions: Array, examples: Examples) -> Scores:
    weights, task = examples.weights, find_task(model)
    if weights is not None and not weights.any():
        raise ValueError("All the rows to score on have a weight of zero.")
    if task is Task.CLASSIFICATION:
        labels = number_classes(model, examples.y)
        shares = np.pad(predictions, [(0, 0), (0, 1)])
        totals = np.bincount(labels, weights, shares.shape[1])
        constant = np.broadcast_to(totals / totals.sum(), shares.shape)
        return Scores(*(_score_classes(labels, own, weights) for own in (shares, constant)))
    y = read_numbers(examples.y, "The target", len(examples.y))
    if task is Task.RANKING:
        shuffled = np.random.default_rng(0).random(len(y))
        return Scores(*(_score_order(y, own, examples) for own in (predictions, shuffled)))
    mean = np.full(len(y), np.average(y, weights=weights))
    return Scores(*(score_numbers(y, own, weights) for own in (predictions, mean)))


def show_scores(title: str, task: Task, scores: Scores, spreads: Sequence[float] = ()) -> None:
    """`spreads` are standard deviations of the model's scores."""
    rows = [
        [title, *(_TITLES.get(name, name) for name in scores.model)],
        ["model", *map(_write, scores.model.values())],
        *([["  standard deviation", *map(_write, spreads)]] if spreads else []),
        [_BASELINES[task], *map(_write, scores.baseline.values())],
    ]
    show_table(rows)


def _score_classes(labels: Array, shares: Array, weights: Array | None) -> dict[str, float]:
    scores = score_classes(labels, shares, weights)
    if shares.shape[1] == 3:  # Two classes, and the column of unknown labels.
        scores["auc"] = find_metric("auc", Logistic()).score(
            1.0 * (labels == 1), shares.T[[1]], weights
        )
    return scores


def _score_order(y: Array, predictions: Array, examples: Examples) -> dict[str, float]:
    if examples.queries is None:
        raise ValueError("This model ranks, so scoring it needs --query.")
    queries = np.unique(examples.queries, return_inverse=True)[1]
    metric = find_metric("ndcg@10", LambdaRank("rank:ndcg", 10, True, True, True))
    targets = np.column_stack([y, queries])
    return {metric.name: metric.score(targets, predictions[None], examples.weights)}


def _write(number: float) -> str:
    if number != number:
        return "n/a"
    if abs(number) >= 1e12:
        return f"{number:.4g}"
    if abs(number) >= 1000:
        return f"{number:,.0f}"
    return f"{number:z.4f}" if abs(number) >= 0.001 or not number else f"{number:.3g}"
