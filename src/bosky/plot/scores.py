"""How well a model predicts some rows, in figures and in charts."""

from typing import Any, NamedTuple

import numpy as np

from bosky.model.explain.importance import Loss, squared_error
from bosky.model.explain.inspection import Inspection
from bosky.model.explain.outputs import name_outputs
from bosky.model.links import Floats
from bosky.model.text import write_number
from bosky.objectives.scores.summary import score_classes, score_numbers
from bosky.plot.chart import Chart, name_output, shorten
from bosky.plot.fit_charts import (
    chart_calibration,
    chart_confusion,
    chart_errors,
    chart_predictions,
    chart_roc,
)

_MAX_OUTPUTS = 3  # That get charts of their own.
_MAX_DOTS = 1500
_TITLES = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
}


class Score(NamedTuple):
    name: str
    value: str
    remark: str


class Fit(NamedTuple):
    scores: list[Score]
    charts: list[Chart]


def judge(rows: Inspection, truth: Floats) -> Fit:
    """`truth` is what each output would be in a perfect model."""
    model, predictions, weights = rows.model, rows.predict(), rows.weights
    if model.link == "sorted":
        shares = zip(name_outputs(model), rows.average(predictions >= truth))
        return Fit(
            [Score(name, f"{share:.1%}", "of y is not above it") for name, share in shares], []
        )
    if model.classes is None:
        return _judge_numbers(rows, truth, predictions)
    if isinstance(model.classes, list):  # Each output of each row counts as a yes or a no.
        truth, predictions = truth.reshape(-1, 1), predictions.reshape(-1, 1)
        weights = None if weights is None else weights.repeat(model.n_outputs)
        return _judge_classes(truth, predictions, weights, ["no", "yes"], "each label")
    names = [shorten(label, 16) for label in model.classes]
    if len(names) == 1:
        return Fit([Score("accuracy", "100%", "there is only one class")], [])
    subject = name_output(model, model.n_outputs - 1) if len(names) == 2 else "the chosen class"
    return _judge_classes(truth, predictions, weights, names, subject)


def choose_loss(rows: Inspection, truth: Floats) -> tuple[str, Loss]:
    """A loss to shuffle columns by, and its name."""
    squares = squared_error(rows, truth)
    if rows.model.classes is None:
        return "RMSE", lambda margins: float(np.sqrt(squares(margins)))
    return "Brier score", squares


def _score_with_auc(labels: Any, shares: Floats, weights: Any) -> dict[str, float]:
    """With more than two classes, the AUC is the mean of each one's against the rest."""
    from sklearn.metrics import roc_auc_score

    scores, present = (
        score_classes(labels, shares, weights),
        np.flatnonzero(np.bincount(labels, weights)),
    )
    if len(present) > 1:
        areas = [roc_auc_score(labels == k, shares[:, k], sample_weight=weights) for k in present]
        scores["auc"] = float(np.mean(areas))
    return scores


def _judge_numbers(rows: Inspection, truth: Floats, predictions: Floats) -> Fit:
    constant = np.broadcast_to(rows.average(truth), truth.shape)
    scores = _compare(*(score_numbers(truth, own, rows.weights) for own in (predictions, constant)))
    mean, actual = (_write("mean", rows.average(own).mean()) for own in (predictions, truth))
    scores.append(Score("mean prediction", mean, f"{actual} is the actual mean"))
    charts, dots = [], rows.draw_rows(_MAX_DOTS)
    for output in range(min(rows.model.n_outputs, _MAX_OUTPUTS)):
        name, own = name_output(rows.model, output), predictions[:, output]
        of = name and f" of {name}"
        charts.append(chart_predictions(own, truth[:, output], rows.weights, dots, of))
        charts.append(chart_errors(truth[:, output] - own, rows.weights, of))
    return Fit(scores, charts)


def _judge_classes(truth: Floats, shares: Floats, weights: Any, names: list[str], of: str) -> Fit:
    if truth.shape[1] == 1:
        truth, shares = (np.hstack([1 - own, own]) for own in (truth, shares))
    labels, chosen = truth.argmax(axis=1), shares.argmax(axis=1)
    constant = np.broadcast_to(np.average(truth, 0, weights), truth.shape)
    scores = _compare(*(_score_with_auc(labels, own, weights) for own in (shares, constant)))
    if len(names) > 2:
        charts = [chart_calibration(shares.max(axis=1), 1.0 * (chosen == labels), weights, of)]
    else:
        charts = [chart_calibration(shares[:, 1], truth[:, 1], weights, of)]
        charts += [chart_roc(shares[:, 1], labels, weights)] if constant[0].all() else []
    return Fit(scores, [*charts, chart_confusion(labels, chosen, weights, names)])


def _compare(scores: dict[str, float], of_constant: dict[str, float]) -> list[Score]:
    return [
        Score(title, _write(key, scores[key]), f"{_write(key, of_constant[key])} for a constant")
        for key, title in _TITLES.items()
        if not np.isnan(scores.get(key, np.nan))
    ]


def _write(key: str, score: float) -> str:
    if key in ("accuracy", "r2", "auc"):
        return f"{score:.1%}" if key == "accuracy" else f"{score:z.3f}"
    return f"{score:,.0f}" if 1000 <= abs(score) < 1e10 else write_number(score + 0.0, 3)
