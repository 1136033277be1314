"""Charts of which columns get the credit: importances and SHAP values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.levels import as_levels
from bosky.data.schema import list_some
from bosky.model.explain.cells import read_cells
from bosky.model.explain.inspection import Inspection
from bosky.model.explain.outputs import list_outputs
from bosky.model.explain.summary import count
from bosky.model.links import LINKS, Floats
from bosky.model.text import write_cell, write_number
from bosky.plot.chart import (
    BLUE,
    COLD_TO_HOT,
    FAINT,
    INK,
    RED,
    Box,
    Chart,
    Dots,
    Line,
    Mark,
    Note,
    Scale,
    list_rows,
    name_output,
    shade,
    shorten,
    span,
    write_amount,
)
from bosky.runtime.arguments import check_integer

ROW_HEIGHT = 22
# The title and the axis of each kind of importance.
_KINDS = {
    "gain": ("Importance by gain", "total gain of the column's splits"),
    "cover": ("Importance by cover", "total cover of the column's splits"),
    "splits": ("Importance by splits", "number of splits"),
    "shap": ("Importance by SHAP", "mean absolute SHAP value"),
    "permutation": ("Importance by permutation", "rise in loss when the column is shuffled"),
}
_UNITS = {"logistic": "log odds", "exp": "log of the prediction"}
_SWARM_BINS = 80


def chart_importance(amounts: dict[str, float], kind: str, top: int) -> Chart:
    names = sorted(amounts, key=lambda name: -amounts[name])[:top]
    shown = [amounts[name] for name in names]
    marks: list[Mark] = []
    for row, amount in enumerate(shown):
        marks.append(Box(0, amount, row - 0.33, row + 0.33, BLUE if amount > 0 else FAINT))
        marks.append(Note(max(amount, 0), row, write_amount(amount)))
    title, label = _KINDS[kind]
    x = span(label, 0, shown if any(shown) else 1, before=0, after=0.2)
    y = list_rows(list(map(shorten, names)))
    return Chart(title, x, y, marks, height=ROW_HEIGHT * max(len(names), 3))


def chart_swarm(rows: Inspection, output: Any, top: int) -> Chart:
    """A dot for each row and column, coloured by the rank of the cell."""
    position = choose_output(rows, output)
    values = rows.find_shap()[:, position, :-1]
    columns = rank_columns(np.abs(values).mean(axis=0), top).tolist() or [0]
    marks: list[Mark] = [Line([0, 0], [-0.6, len(columns) - 0.4], FAINT, width=1)]
    x = span(f"SHAP value: effect on the {_name_margin(rows)}", 0, values[:, columns])
    for row, column in enumerate(columns):
        cells, own = read_cells(rows.table, column), values[:, column]
        is_ordered = not rows.table.schema.columns[column].is_category
        colours = shade(_rank(cells) if is_ordered else cells * np.nan, COLD_TO_HOT)
        marks.append(Dots(own, row + _spread((own - x.low) / (x.high - x.low)), colours))
    y = list_rows([shorten(rows.table.schema.names[column]) for column in columns])
    scale = Scale("value of the column", "low", "high", COLD_TO_HOT)
    title = f"SHAP values{_write_for(rows, position)}"
    return Chart(title, x, y, marks, 460, max(28 * len(columns), 140), scale=scale)


def chart_waterfall(row: Inspection, output: Any, top: int) -> Chart:
    """From the bias at the top, by the largest steps first, to the row's margin at the bottom."""
    position, model = choose_output(row, output), row.model
    *values, bias = row.find_shap()[0, position]
    order = np.argsort(-np.abs(values), kind="stable").tolist()
    shown, rest = (order, []) if len(order) <= top + 1 else (order[:top], order[top:])
    names, steps = [], [values[index] for index in shown]
    for index in shown:
        column = model.schema.columns[index]
        cell = write_cell(read_cells(row.table, index)[0], column, 4)
        names.append(f"{shorten(column.name, 24)} = {shorten(cell, 22)}")
    if rest:
        names.append(count(len(rest), "other column"))
        steps.append(sum(values[index] for index in rest))

    ends, last = np.cumsum([bias, *steps]), len(steps) + 1
    marks: list[Mark] = [
        Line([end, end], [place, place + 1], FAINT, width=1) for place, end in enumerate(ends)
    ]
    for place, (step, start, end) in enumerate(zip(steps, ends, ends[1:]), start=1):
        colour = RED if step > 0 else BLUE
        marks.append(Box(start, end, place - 0.33, place + 0.33, colour))
        marks.append(Note(max(start, end), place, "+" * int(step > 0) + write_amount(step)))
    marks.append(Dots(ends[[0, -1]], [0, last], [INK] * 2, 3.5, 1))
    marks += [
        Note(ends[i], y, f" {write_amount(ends[i], 4)}", 1, INK) for i, y in ((0, 0), (-1, last))
    ]

    prediction = LINKS[model.link](row.find_margins())[0, position]
    outcome = write_number(prediction, 4) if model.classes is None else f"{100 * prediction:.3g}%"
    x = span(_name_margin(row), ends, after=0.2)
    y = list_rows(["average", *names, "this row"])
    title = f"Why the model predicts {outcome}{_write_for(row, position)}"
    return Chart(title, x, y, marks, height=ROW_HEIGHT * (last + 1))


def rank_columns(amounts: Floats, top: int) -> NDArray[np.int64]:
    """The positions of the largest amounts that are above 0."""
    return np.argsort(-amounts, kind="stable")[: min(top, np.count_nonzero(amounts > 0))]


def choose_output(rows: Inspection, output: Any) -> int:
    """A class is given by its label, and any other output by its position.

    The default is the class that is likeliest in these rows; the second of two; or output 0.
    """
    model = rows.model
    has_labels = model.classes is not None and not isinstance(model.classes, list)
    if output is None:
        if not has_labels:
            return 0
        return int(rows.predict().mean(0).argmax()) if model.n_outputs > 2 else model.n_outputs - 1
    if not has_labels:
        if check_integer("output", output) >= model.n_outputs:
            raise ValueError(f"output must be below {model.n_outputs}, not {output}.")
        return int(output)
    labels = [as_levels(model.classes)[code] for _, code in list_outputs(model)]
    if output not in labels:
        raise ValueError(f"output must be one of the classes {list_some(labels)}, not {output!r}.")
    return labels.index(output)


def _write_for(rows: Inspection, position: int) -> str:
    name = name_output(rows.model, position)
    return name and f" for {name}"


def _name_margin(rows: Inspection) -> str:
    if rows.model.link == "identity":
        return "prediction" if rows.model.classes is None else "probability"
    return _UNITS.get(rows.model.link, "margin")


def _rank(cells: Floats) -> Floats:
    """From 0 for the lowest to 1 for the highest; NaN if missing."""
    ordered = np.sort(cells[cells == cells])
    ranks = ordered.searchsorted(cells, "left") + ordered.searchsorted(cells, "right")
    ranks = np.where(cells == cells, ranks, np.nan)
    low, high = np.fmin.reduce(ranks), np.fmax.reduce(ranks)
    return np.asarray((ranks - low) / (high - low or 1))


def _spread(places: Floats) -> Floats:
    """Offsets that pile up dots which are at nearly the same place, from 0 to 1, on both sides."""
    bins = (places * _SWARM_BINS).astype(int)
    order = np.argsort(bins, kind="stable")
    height = np.empty(len(bins))
    height[order] = np.arange(len(bins)) - bins[order].searchsorted(bins[order])
    counts = np.bincount(bins)[bins]
    # A pile's width grows as the root of its count, so that small ones show beside large ones.
    widths = 0.8 * np.sqrt(counts / max(counts.max(), 16))
    return np.asarray(((height + 0.5) / counts - 0.5) * widths)
