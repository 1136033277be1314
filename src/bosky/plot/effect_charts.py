"""Charts of partial dependence."""

from typing import Any

import numpy as np

from bosky.data.schema import Column, Kind
from bosky.model.explain.cells import read_cells
from bosky.model.explain.dependence import average_over_grids, read_grids
from bosky.model.explain.inspection import Inspection
from bosky.model.links import Floats
from bosky.model.text import write_cell
from bosky.plot.chart import (
    FAINT,
    GRID,
    LIGHT_TO_DARK,
    LINE_HEIGHT,
    SERIES,
    Axis,
    Box,
    Chart,
    Dots,
    Line,
    Mark,
    Scale,
    list_rows,
    measure,
    name_output,
    shade,
    shorten,
    span,
    write_amount,
)
from bosky.plot.credit_charts import choose_output

_POINTS, _LEVELS, _PAIR_POINTS = 50, 16, 16
_FEW_POINTS = 12
_WIDTH, _HEIGHT = 400, 240
_DAY = 86_400


def chart_dependence(rows: Inspection, column: Any, grid: Any, output: Any) -> Chart:
    """A curve for numbers, a row for each level of a category, or a map for two columns."""
    is_pair, schema = isinstance(column, tuple | list), rows.table.schema
    default = _PAIR_POINTS if is_pair else _POINTS
    positions, grids = read_grids(rows.table, column, default if grid is None else grid)
    columns = [schema.columns[position] for position in positions]
    if grid is None and columns[0].is_category and not is_pair:
        _, grids = read_grids(rows.table, column, _LEVELS)
    grids = [
        np.unique(own if c.is_category else own[np.isfinite(own)]) for own, c in zip(grids, columns)
    ]
    if not all(map(len, grids)):
        raise ValueError("A plot needs a grid with finite numbers.")
    means = average_over_grids(rows, positions, grids)

    model, outputs = rows.model, [choose_output(rows, output)]
    if output is None and not is_pair and model.n_outputs > 1 + (model.classes is not None):
        # As many outputs as there are colours: those that the column moves most.
        outputs = sorted(np.argsort(-np.ptp(means, axis=0), kind="stable")[: len(SERIES)])
    names = [name_output(model, position) for position in outputs]
    label = "mean prediction" if model.classes is None else "mean probability"
    if len(names) == 1 and names[0]:
        label += f" of {names[0]}"

    means = means[..., outputs]
    if is_pair:
        return _chart_map(columns, grids, means[..., 0], label)
    if columns[0].is_category:
        chart = _chart_levels(columns[0], grids[0], means, label)
    else:
        chart = _chart_curve(columns[0], grids[0], means, label, read_cells(rows.table, *positions))
    return chart._replace(legend=list(zip(names, SERIES)) if len(names) > 1 else ())


def _chart_curve(column: Column, grid: Floats, means: Floats, label: str, cells: Floats) -> Chart:
    x, y = span(shorten(column.name), grid), span(label, means, before=0.1)
    if column.kind is not Kind.NUMBER or column.origin:
        places = np.linspace(x.low, x.high, 7)[1::2]
        unit = _DAY if x.high - x.low > 6 * _DAY else 1
        if x.high - x.low > 6 and column.kind is not Kind.NUMBER:
            places = np.round((places + column.origin % unit) / unit) * unit - column.origin % unit
        x = x._replace(ticks={place: _write_tick(place, column) for place in places})
    if len(grid) <= 2:
        x = x._replace(ticks={cell: _write_tick(cell, column) for cell in grid})
    marks: list[Mark] = [
        Line(grid, own, colour, len(grid) <= _FEW_POINTS) for own, colour in zip(means.T, SERIES)
    ]
    # The deciles show where the rows are.
    cells, rug = cells[np.isfinite(cells)], [y.low, y.low + 0.04 * (y.high - y.low)]
    deciles: Any = np.quantile(cells, np.arange(1, 10) / 10, method="lower") if len(cells) else []
    marks += [Line([at, at], rug, FAINT, width=1.5) for at in deciles if x.low < at < x.high]
    return Chart(f"Effect of {shorten(column.name)}", x, y, marks, _WIDTH, _HEIGHT)


def _chart_levels(column: Column, grid: Floats, means: Floats, label: str) -> Chart:
    order = np.argsort(-means[:, 0], kind="stable")
    x, places = span(label, means, before=0.08, after=0.08), np.arange(len(grid))
    marks: list[Mark] = [Line([x.low, x.high], [at, at], GRID, width=1) for at in places]
    for own, colour in zip(means[order].T, SERIES):
        marks.append(Dots(own, places, [colour] * len(grid), 4.5, 1))
    y = list_rows([_write_tick(cell, column) for cell in grid[order]])
    title = f"Effect of {shorten(column.name)}"
    if len(grid) < len(column.levels):
        title += f" ({len(grid)} of {len(column.levels):,} levels)"
    return Chart(title, x, y, marks, _WIDTH, max(LINE_HEIGHT * len(grid), _HEIGHT))


def _chart_map(columns: list[Column], grids: list[Floats], means: Floats, label: str) -> Chart:
    """Each point of the grid has a cell of the same size."""
    if columns[0].is_category and not columns[1].is_category:  # Levels read best down the side.
        columns, grids, means = columns[::-1], grids[::-1], means.T
    if columns[1].is_category:
        order = np.argsort(means.mean(axis=0), kind="stable")
        grids, means = [grids[0], grids[1][order]], means[:, order]
    low, high = means.min(), means.max()
    colours = shade((means.ravel() - low) / (high - low or 1), LIGHT_TO_DARK)
    marks: list[Mark] = [
        Box(i - 0.5, i + 0.5, j - 0.5, j + 0.5, colour, colour)
        for (i, j), colour in zip(np.ndindex(means.shape), colours)
    ]
    across, up = ([_write_tick(cell, c) for cell in own] for own, c in zip(grids, columns))
    room = max(map(measure, across)) + 12
    width = max(_WIDTH, room * len(across) * columns[0].is_category)
    step = int(np.ceil(room * len(across) / width - 1e-9))
    x, y = (
        Axis(shorten(c.name), -0.5, len(texts) - 0.5, dict(list(enumerate(texts))[::k]), False)
        for c, texts, k in zip(columns, (across, up), (step, 1))
    )
    scale = Scale(label, write_amount(low), write_amount(high), LIGHT_TO_DARK)
    title = f"Effect of {x.label} and {y.label}"
    return Chart(title, x, y, marks, width, max(300, 18 * len(up)), scale=scale)


def _write_tick(cell: float, column: Column) -> str:
    text = write_cell(cell, column, 3)
    return shorten(text.removesuffix(" 00:00:00") if column.kind is Kind.DATETIME else text, 24)
