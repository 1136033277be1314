"""How well a model predicts some rows, in figures and in charts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bosky.model.explain.inspection import Inspection
from bosky.model.explain.outputs import name_outputs
from bosky.model.explain.summary import count
from bosky.model.links import Floats
from bosky.model.text import write_number
from bosky.plot.chart import Chart, shorten
from bosky.plot.fit_charts import (
    chart_calibration,
    chart_confusion,
    chart_errors,
    chart_predictions,
    chart_roc,
)

_MAX_OUTPUTS = 3  # That get charts of their own.
_MAX_DOTS = 1500


class Score(NamedTuple):
    name: str
    value: str
    remark: str


class Fit(NamedTuple):
    scores: list[Score]
    charts: list[Chart]


def judge(rows: Inspection, truth: Floats) -> Fit:
    """`truth` is what each output would be in a perfect model."""
    model, predictions = rows.model, rows.predict()
    if model.classes is None:
        return _judge_numbers(rows, truth, predictions)
    if isinstance(model.classes, list):
        wrong = rows.average((predictions > 0.5) != truth).mean()
        scores = [Score("accuracy", f"{1 - wrong:.1%}", f"of {count(model.n_outputs, 'output')}")]
        scores.append(_score_brier(rows, truth, predictions))
        weights = None if rows.weights is None else rows.weights.repeat(model.n_outputs)
        return Fit(scores, [chart_calibration(predictions.ravel(), truth.ravel(), weights, "")])
    if model.n_outputs < len(model.classes):
        truth, predictions = (np.hstack([1 - own, own]) for own in (truth, predictions))
    return _judge_classes(rows, truth, predictions)


def _judge_numbers(rows: Inspection, truth: Floats, predictions: Floats) -> Fit:
    errors, names = predictions - truth, name_outputs(rows.model)
    if rows.model.link == "sorted":
        shares = zip(names, rows.average(errors >= 0))
        return Fit(
            [Score(name, f"{share:.1%}", "of y is at or below it") for name, share in shares], []
        )
    squares, variances = rows.average(errors**2), rows.average((truth - rows.average(truth)) ** 2)
    spread, bias = np.sqrt(variances.mean()), rows.average(errors).mean()
    scores = [
        Score("RMSE", _write(np.sqrt(squares.mean())), f"{_write(spread)} for a constant"),
        Score("MAE", _write(rows.average(np.abs(errors)).mean()), "mean absolute error"),
        Score("bias", _write(bias), f"mean of y: {_write(rows.average(truth).mean())}"),
    ]
    if variances.all():
        scores.insert(0, Score("R²", f"{1 - (squares / variances).mean():.3f}", "0 for a constant"))
    charts, dots = [], rows.draw_rows(_MAX_DOTS)
    for output, name in enumerate(names[:_MAX_OUTPUTS]):
        of = f" of {name}" * (len(names) > 1)
        own, actual = predictions[:, output], truth[:, output]
        charts.append(chart_predictions(own, actual, rows.weights, dots, of))
        charts.append(chart_errors(actual - own, rows.weights, of))
    return Fit(scores, charts)


def _judge_classes(rows: Inspection, truth: Floats, shares: Floats) -> Fit:
    labels, chosen, weights = truth.argmax(axis=1), shares.argmax(axis=1), rows.weights
    names, priors = [shorten(label, 16) for label in rows.model.classes], rows.average(truth)
    accuracy = rows.average(chosen == labels)
    scores = [Score("accuracy", f"{accuracy:.1%}", f"{priors.max():.1%} for a constant")]
    scores += _score_shares(rows, truth, shares, priors)
    confusion = chart_confusion(labels, chosen, weights, names)
    if len(names) != 2:
        calibration = chart_calibration(
            shares.max(axis=1), 1.0 * (chosen == labels), weights, " of the predicted class"
        )
        return Fit(scores, [calibration, confusion])
    calibration = chart_calibration(shares[:, 1], truth[:, 1], weights, f" of {names[1]}")
    curves = [chart_roc(shares[:, 1], labels, weights)] if priors.all() else []
    return Fit(scores, [calibration, *curves, confusion])


def _score_shares(
    rows: Inspection, truth: Floats, shares: Floats, priors: Floats
) -> Iterator[Score]:
    from sklearn.metrics import roc_auc_score

    if np.count_nonzero(priors) > 1:
        present = np.flatnonzero(priors)[1 if len(priors) == 2 else 0 :]
        area = roc_auc_score(truth[:, present], shares[:, present], sample_weight=rows.weights)
        yield Score(
            "AUC",
            f"{area:.3f}",
            "mean of the classes" if present[1:].size else "0.5 for a constant",
        )
    own, constant = (
        rows.average(-np.log(np.maximum((truth * given).sum(axis=1), np.finfo(float).eps)))
        for given in (shares / shares.sum(axis=1, keepdims=True), priors)
    )
    yield Score("log loss", _write(own), f"{_write(abs(constant))} for a constant")
    if len(priors) == 2:
        yield _score_brier(rows, truth, shares)


def _score_brier(rows: Inspection, truth: Floats, shares: Floats) -> Score:
    own, constant = (
        rows.average((given - truth) ** 2).mean() for given in (shares, rows.average(truth))
    )
    return Score("Brier score", _write(own), f"{_write(constant)} for a constant")


def _write(number: float | Floats) -> str:
    return write_number(float(number), 3)
