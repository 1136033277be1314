"""Charts of how a model came about."""

from typing import Any

import numpy as np

from bosky.data.schema import list_some
from bosky.growing.exact.pruning import find_links
from bosky.model.explain.summary import is_of_trials
from bosky.model.parts import Parts
from bosky.plot.chart import (
    BLUE,
    FAINT,
    SERIES,
    Axis,
    Band,
    Chart,
    Line,
    Mark,
    Note,
    shorten,
    span,
)

History = dict[tuple[str, str], list[float]]  # By set and metric.

_FEW_POINTS = 40


def chart_learning(history: History, metric: str | None, n_rounds: int) -> Chart:
    """By default of the last metric, which is the one that early stopping follows."""
    metrics = [name for _, name in history]
    metric = metrics[-1] if metric is None else metric
    if metric not in metrics:
        known = list_some(list(dict.fromkeys(metrics)))
        raise ValueError(f"Training recorded no metric {metric!r}, only {known}.")
    curves = {name: scores for (name, own), scores in history.items() if own == metric}
    colours = [SERIES[place % len(SERIES)] for place in range(len(curves))]
    longest = max(map(len, curves.values()))
    x = span("round", 0, longest, before=0, after=0.02)
    x = x._replace(ticks={n: str(n) for n in range(longest + 1)}) if longest < 10 else x
    y = span(shorten(metric), *curves.values())
    marks: list[Mark] = [
        Line(np.arange(1, len(scores) + 1), scores, colour, has_dots=len(scores) < 10)
        for scores, colour in zip(curves.values(), colours)
    ]
    if 0 < n_rounds < longest and not is_of_trials(history):
        marks += _mark_choice(x, y, n_rounds, f"kept {n_rounds:,}")
    title = "Learning curves of the trials" if is_of_trials(history) else "Learning curve"
    return Chart(title, x, y, marks, legend=list(zip(map(shorten, curves), colours)))


def chart_validated_pruning(table: dict[str, Any], alpha: float) -> Chart:
    n_leaves, errors = table["n_leaves"], table["validation_error"]
    low, high = errors - table["standard_error"], errors + table["standard_error"]
    x, y = _count_leaves(n_leaves.max()), span("validation error, ± 1 standard error", low, high)
    steps, kept = np.log10(n_leaves), n_leaves[np.flatnonzero(table["alpha"] <= alpha)[-1]]
    marks: list[Mark] = [
        Band(steps, low, high),
        Line(steps, errors, BLUE, len(steps) < _FEW_POINTS),
    ]
    marks += _mark_choice(x, y, np.log10(kept), f"kept {kept:,}, at alpha {alpha:.3g}")
    return Chart("Pruning path", x, y, marks)


def chart_pruning(model: Parts) -> Chart:
    """What is left of the tree's gain as its weakest links are cut, which needs no data."""
    if model.n_trees != 1:
        raise ValueError(f"A pruning path is of one tree, but this model has {model.n_trees:,}.")
    links = find_links(model.forest).links
    links = links[links["n_splits"] > 0]
    links = links[np.argsort(-links["alpha"], kind="stable")]
    n_leaves, gains = np.append(1, links["n_splits"]).cumsum(), np.append(0, links["gain"]).cumsum()
    line = Line(np.log10(n_leaves), gains, BLUE, len(gains) < _FEW_POINTS)
    y = span("fall in training impurity", gains)
    return Chart("Pruning path", _count_leaves(n_leaves[-1]), y, [line])


def _count_leaves(most: int) -> Axis:
    """A logarithmic axis."""
    factors = range(1, 10) if most < 10 else (1, 2, 5) if most < 1000 else (1,)
    counts = [k * 10**power for power in range(10) for k in factors if k * 10**power <= most]
    axis = span("leaves", 0, np.log10(max(most, 2)))
    return axis._replace(ticks={float(np.log10(count)): f"{count:,}" for count in counts})


def _mark_choice(x: Axis, y: Axis, at: float, text: str) -> list[Mark]:
    note = Note(at, y.high - 0.05 * (y.high - y.low), text, 1 if 2 * at < x.low + x.high else -1)
    return [Line([at, at], [y.low, y.high], FAINT, is_guide=True), note]
