"""Draws a chart with matplotlib."""

from typing import Any

from bosky.model.explain.extras import import_extra
from bosky.plot.chart import (
    FAINT,
    FONT,
    GRID,
    INK,
    MUTED,
    Axis,
    Band,
    Box,
    Chart,
    Dots,
    Line,
    Mark,
    Note,
    Scale,
    measure,
    write_amount,
)

_PIXELS = 96  # To the inch.
_BORDER = 10
_POINT = 72 / _PIXELS
# Names and levels stay text, whatever $ signs they hold and whatever the user's settings are.
_LITERAL = {"parse_math": False, "usetex": False}


def draw(chart: Chart, ax: Any) -> Any:
    """Returns `ax`; or, if that is None, the axes of a new figure of the chart's own size."""
    zoom = 1.0
    if ax is None:
        left, right, top, bottom = chart.margins
        width = max(left + chart.width + right, left + measure(chart.title) * 1.3)
        size = [(own + _BORDER) / _PIXELS for own in (width, top + chart.height + bottom)]
        _, ax = _load("pyplot").subplots(figsize=size, layout="constrained")
        ax.figure.get_layout_engine().set(w_pad=_BORDER / _PIXELS, h_pad=_BORDER / _PIXELS)
    elif not isinstance(ax, _load("axes").Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    elif chart.is_diagram:
        width, height = ax.bbox.size / ax.figure.dpi * _PIXELS
        zoom = min(width / chart.width, height / chart.height, 1.5)
    font = {"fontsize": FONT * _POINT * zoom, **_LITERAL}

    for layer, mark in enumerate(chart.marks):
        _draw_mark(ax, mark, font).set_zorder(2 + layer / len(chart.marks))
    ax.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high), axisbelow=True)
    ax.tick_params(length=0, pad=5, labelsize=FONT * _POINT, labelcolor=MUTED)
    ax.locator_params("x", nbins=6)  # More would collide once they have several digits.
    _draw_axis(ax.xaxis, chart.x, font)
    _draw_axis(ax.yaxis, chart.y, font)
    ax.spines[["left", "right", "top"]].set_visible(False)
    ax.spines["bottom"].set(visible=chart.x.ticks != {}, color=FAINT)
    ax.set_title(chart.title, loc="left", color=INK, weight="bold", size=10, pad=10, **_LITERAL)
    if chart.legend:
        keys = [_load("patches").Patch(color=colour) for _, colour in chart.legend]
        options = {"frameon": False, "handlelength": 0.8, "fontsize": FONT * _POINT}
        # The texts are put in afterwards, since matplotlib drops those that start with "_".
        legend = ax.legend(keys, "." * len(keys), loc=2, bbox_to_anchor=(1, 1.03), **options)
        for entry, (text, _) in zip(legend.get_texts(), chart.legend):
            entry.set(text=text, color=INK, **_LITERAL)
    if chart.scale:
        _draw_scale(ax, chart.scale, font)
    return ax


def _load(module: str) -> Any:
    return import_extra(f"matplotlib.{module}", "Plotting", "'bosky[plot]'")


def _draw_mark(ax: Any, mark: Mark, font: dict[str, Any]) -> Any:
    match mark:
        case Line(x, y, colour, has_dots, is_guide, width):
            style = {"lw": _POINT, "ls": (0, (4, 3))} if is_guide else {"lw": width * _POINT}
            return ax.plot(x, y, color=colour, marker="o" * has_dots, ms=4, **style)[0]
        case Band(x, low, high, colour):
            return ax.fill_between(x, low, high, color=colour, alpha=0.15, lw=0)
        case Dots(x, y, colours, radius, opacity):
            return ax.scatter(x, y, (2 * radius * _POINT) ** 2, colours, alpha=opacity, lw=0)
        case Box(left, right, bottom, top, colour, outline):
            box = _load("patches").Rectangle((left, bottom), right - left, top - bottom)
            box.set(facecolor=colour, edgecolor=outline, linewidth=_POINT)
            return ax.add_artist(box)
        case Note(x, y, text, side, colour):
            align = {"ha": ("right", "center", "left")[side + 1], "va": "center_baseline"}
            offset = {"xytext": (4 * side, 0), "textcoords": "offset points"}
            return ax.annotate(text, (x, y), color=colour, **align, **offset, **font)


def _draw_axis(drawn: Any, axis: Axis, font: dict[str, Any]) -> None:
    drawn.set_label_text(axis.label, color=MUTED, **font)
    if axis.ticks is not None:
        colour = MUTED if axis.has_grid else INK
        drawn.set_ticks(list(axis.ticks), list(axis.ticks.values()), color=colour, **font)
    elif 1e5 <= max(abs(axis.low), abs(axis.high)) < 1e4 * abs(axis.high - axis.low):
        drawn.set_major_formatter(lambda tick, _: write_amount(tick, 6))
    drawn.grid(axis.has_grid, **{"color": GRID} if axis.has_grid else {})


def _draw_scale(ax: Any, scale: Scale, font: dict[str, Any]) -> None:
    colours = _load("colors").LinearSegmentedColormap.from_list("bosky", scale.colours)
    key = _load("cm").ScalarMappable(cmap=colours)
    bar = ax.figure.colorbar(key, ax=ax, aspect=30, pad=0.03)
    bar.outline.set_visible(False)
    bar.ax.tick_params(length=0)
    bar.set_ticks([0, 1], labels=[scale.low, scale.high], color=MUTED, **font)
    bar.set_label(scale.label, color=MUTED, labelpad=-14, **font)
