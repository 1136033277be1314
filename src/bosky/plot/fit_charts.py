"""Charts of predictions against the truth. Weights may be None."""

from typing import Any

import numpy as np

from bosky.model.links import Floats
from bosky.plot.chart import (
    BLUE,
    FAINT,
    INK,
    LIGHT_TO_DARK,
    SERIES,
    Axis,
    Band,
    Box,
    Chart,
    Dots,
    Line,
    Mark,
    Note,
    list_rows,
    measure,
    shade,
    span,
)

_GROUPS, _LEAST_GROUP_ROWS = 12, 20
_BINS, _TAIL = 41, 0.005
_MAX_CLASSES = 12
_CURVE_POINTS = 300


def chart_calibration(shares: Floats, truth: Floats, weights: Any, of: str) -> Chart:
    predicted, observed = _average_groups(shares, truth, weights)
    axis = span(f"probability of {of}", predicted, observed)
    marks: list[Mark] = [_draw_diagonal(axis), Line(predicted, observed, has_dots=True)]
    return Chart("Calibration", axis, axis._replace(label="share of rows where it was true"), marks)


def chart_predictions(
    predictions: Floats, truth: Floats, weights: Any, dots: Any, of: str
) -> Chart:
    """`dots` are the rows to show one by one."""
    predicted, observed = _average_groups(predictions, truth, weights)
    x, y = span("predicted", predictions[dots], predicted), span("actual", truth[dots], observed)
    both = Axis("", max(x.low, y.low), max(min(x.high, y.high), x.low, y.low))
    marks: list[Mark] = [Dots(predictions[dots], truth[dots], [BLUE] * len(dots), 2, 0.3)]
    marks += [_draw_diagonal(both), Line(predicted, observed, SERIES[1], has_dots=True)]
    legend = [("rows", BLUE), ("means", SERIES[1])]
    return Chart(f"Actual against predicted{of}", x, y, marks, legend=legend)


def chart_errors(errors: Floats, weights: Any, of: str) -> Chart:
    """The outermost bars take in the tails, or one outlier would squeeze all the others."""
    ends = np.quantile(errors if weights is None else errors[weights > 0], [_TAIL, 1 - _TAIL])
    x = span("actual minus predicted", ends, 0)
    sums, edges = np.histogram(errors.clip(x.low, x.high), _BINS, (x.low, x.high), weights=weights)
    shares, gap = 100 * sums / sums.sum(), (edges[1] - edges[0]) / 12
    y = span("% of rows", 0, shares, before=0)
    marks: list[Mark] = [Box(a + gap, b - gap, 0, h) for a, b, h in zip(edges, edges[1:], shares)]
    return Chart(f"Residuals{of}", x, y, [*marks, Line([0, 0], [0, y.high], INK, is_guide=True)])


def chart_roc(shares: Floats, labels: Any, weights: Any) -> Chart:
    from sklearn.metrics import roc_curve

    false, true, _ = roc_curve(labels, shares, sample_weight=weights)
    kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2 - 1e-9, _CURVE_POINTS)))
    false, true, x = false[kept], true[kept], Axis("false positive rate", 0, 1)
    marks: list[Mark] = [Band(false, false, true), _draw_diagonal(x), Line(false, true)]
    return Chart("ROC curve", x, Axis("true positive rate", 0, 1), marks)


def chart_confusion(labels: Any, chosen: Any, weights: Any, names: list[str]) -> Chart:
    """Where the rows of the commonest classes went."""
    totals = np.bincount(labels, weights, len(names))
    classes = np.sort(np.argsort(-totals, kind="stable")[:_MAX_CLASSES])
    cell = max(280 / len(classes), 34)
    marks: list[Mark] = []
    for row, label in enumerate(classes):
        is_own = labels == label
        sums = np.bincount(chosen[is_own], None if weights is None else weights[is_own], len(names))
        shares = sums[classes] / (totals[label] or 1)
        for place, (share, colour) in enumerate(zip(shares, shade(shares, LIGHT_TO_DARK))):
            marks.append(Box(place - 0.5, place + 0.5, row - 0.5, row + 0.5, colour, "#ffffff"))
            text = f"{share:.0%}" if share >= 0.005 else "·" * int(share > 0)
            marks.append(Note(place, row, text, 0, "#ffffff" if share > 0.65 else INK))
    down = across = [names[label] for label in classes]
    if max(map(measure, down)) > cell - 4:  # The names do not fit side by side, so number them.
        across = [str(place + 1) for place in range(len(classes))]
        down = [f"{name} ({number})" for name, number in zip(down, across)]
    x = Axis("predicted class", -0.5, len(classes) - 0.5, dict(enumerate(across)), False)
    y = list_rows(down, "actual class (each row is 100%)")._replace(low=x.high, high=x.low)
    title = "Confusion" + f" among the {len(classes)} commonest classes" * (len(names) > len(down))
    return Chart(title, x, y, marks, cell * len(classes))


def _average_groups(predictions: Floats, truth: Floats, weights: Any) -> tuple[Floats, Floats]:
    """The means of both, in groups of rows with neighbouring predictions.

    Half of the borders follow the rows and half the range, so that a thin tail shows too.
    """
    weights = np.ones(len(truth)) if weights is None else weights
    predictions, truth, weights = (own[weights > 0] for own in (predictions, truth, weights))
    ordered, least = np.sort(predictions), max(_LEAST_GROUP_ROWS, len(truth) // 200)
    shares = np.linspace(0, 1, _GROUPS // 2 + 2)[1:-1]
    borders, n_below = [], 0
    for border in np.union1d(np.quantile(ordered, shares), ordered[0] + shares * np.ptp(ordered)):
        if n_below + least <= ordered.searchsorted(border) <= len(ordered) - least:
            borders.append(border)
            n_below = int(ordered.searchsorted(border))
    groups = np.searchsorted(borders, predictions, "right")
    totals = np.bincount(groups, weights)
    return np.bincount(groups, weights * predictions) / totals, np.bincount(
        groups, weights * truth
    ) / totals


def _draw_diagonal(axis: Axis) -> Line:
    return Line([axis.low, axis.high], [axis.low, axis.high], FAINT, is_guide=True)
