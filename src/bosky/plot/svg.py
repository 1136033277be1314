"""Draws a chart as SVG, to stand in an HTML page."""

import math
from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np

from bosky.plot.chart import (
    FAINT,
    FONT,
    GRID,
    INK,
    MUTED,
    SCALE_WIDTH,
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
    shade,
    write_amount,
)

_TICK_SPACING = 80, 44  # Across and up.
_SCALE_STEPS = 32


def write_svg(chart: Chart) -> str:
    """The origin is the top left corner of the area between the axes."""
    left, right, top, bottom = chart.margins
    width, height = left + chart.width + right, top + chart.height + bottom
    parts = [*_write_axes(chart), *(_write_mark(chart, mark) for mark in chart.marks)]
    for place, (text, colour) in enumerate(chart.legend):
        parts.append(_rectangle(chart.width + 14, 18 * place + 3, 10, 10, colour))
        parts.append(_text(chart.width + 30, 18 * place + 8, text, INK, side=1))
    if chart.scale:
        parts += _write_scale(chart, chart.scale)
    parts.append(_text(4 - left, 12 - top, chart.title, INK, 1, 'font-size="14" font-weight="600"'))
    return (
        f'<svg role="img" aria-label="{escape(chart.title)}" width="{width:.0f}" '
        f'viewBox="{-left:.0f} {-top:.0f} {width:.0f} {height:.0f}" font-size="{FONT}">'
        f"{''.join(parts)}</svg>"
    )


def choose_ticks(axis: Axis, n_wanted: float) -> dict[float, str]:
    """About so many multiples of 1, 2 or 5 times a power of ten."""
    low, high = sorted((axis.low, axis.high))
    rough = (high - low) / max(n_wanted, 2)
    power = math.floor(math.log10(rough))
    step = min((k * 10.0**power for k in (1, 2, 5, 10)), key=lambda x: abs(math.log(x / rough)))
    ticks = [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
    decimals, size = max(0, -math.floor(math.log10(step * 1.01))), max(abs(low), abs(high))
    if decimals > 5 or size >= 1e5:
        digits = 2 + math.floor(math.log10(size / step))
        return {tick: write_amount(tick, digits) for tick in ticks}
    return {tick: f"{tick:.{decimals}f}" for tick in ticks}


def _write_axes(chart: Chart) -> Iterator[str]:
    width, height, (left, _, _, bottom) = chart.width, chart.height, chart.margins
    x_ticks, y_ticks = (
        choose_ticks(axis, size / spacing) if axis.ticks is None else axis.ticks
        for axis, size, spacing in zip((chart.x, chart.y), (width, height), _TICK_SPACING)
    )
    for tick, text in x_ticks.items():
        x = _across(chart, tick)
        yield f'<path d="M{x:.1f} 0V{height}" stroke="{GRID}"/>' * chart.x.has_grid
        yield _text(x, height + 14, text, MUTED)
    for tick, text in y_ticks.items():
        y = _down(chart, tick)
        yield f'<path d="M0 {y:.1f}H{width}" stroke="{GRID}"/>' * chart.y.has_grid
        yield _text(-8, y, text, MUTED if chart.y.has_grid else INK, side=-1)
    yield f'<path d="M0 {height}H{width}" stroke="{FAINT}"/>' * bool(x_ticks)
    yield _text(width / 2, height + bottom - 12, chart.x.label, MUTED)
    yield _text(-height / 2, 12 - left, chart.y.label, MUTED, 0, 'transform="rotate(-90)"')


def _write_mark(chart: Chart, mark: Mark) -> str:
    match mark:
        case Line(x, y, colour, has_dots, is_guide, width):
            stroke = '"1" stroke-dasharray="4 3"' if is_guide else f'"{width}"'
            return (
                f'<polyline points="{_list_points(chart, x, y)}" fill="none" stroke="{colour}" '
                f'stroke-linejoin="round" stroke-width={stroke}/>'
            ) + (_write_mark(chart, Dots(x, y, [colour] * len(x), 3, 1)) if has_dots else "")
        case Band(x, low, high, colour):
            outline = _list_points(chart, [*x, *x[::-1]], [*low, *high[::-1]])
            return f'<polygon points="{outline}" fill="{colour}" opacity=".15"/>'
        case Dots(x, y, colours, radius, opacity):
            circles = [
                f'<circle cx="{cx:.1f}" cy="{cy:.1f}" r="{radius}" fill="{colour}"/>'
                for cx, cy, colour in zip(_across(chart, x), _down(chart, y), colours)
                if math.isfinite(cx + cy)
            ]
            return f'<g fill-opacity="{opacity}">{"".join(circles)}</g>'
        case Box(left, right, bottom, top, colour, outline):
            x, y = np.sort(_across(chart, [left, right])), np.sort(_down(chart, [bottom, top]))
            return _rectangle(x[0], y[0], x[1] - x[0], y[1] - y[0], colour, outline)
        case Note(x, y, text, side, colour):
            return _text(_across(chart, x) + 5 * side, _down(chart, y), text, colour, side)


def _write_scale(chart: Chart, scale: Scale) -> Iterator[str]:
    x, step = chart.width + 14, chart.height / _SCALE_STEPS
    for place, colour in enumerate(shade(np.linspace(1, 0, _SCALE_STEPS), scale.colours)):
        yield _rectangle(x, place * step, SCALE_WIDTH, step + 0.5, colour)
    x += SCALE_WIDTH + 5
    yield _text(x, 6, scale.high, MUTED, side=1)
    yield _text(x, chart.height - 6, scale.low, MUTED, side=1)
    if measure(scale.label) < chart.height - 30:
        yield _text(-chart.height / 2, x + 8, scale.label, MUTED, 0, 'transform="rotate(-90)"')


def _across(chart: Chart, x: Any) -> Any:
    return (np.asarray(x, float) - chart.x.low) / (chart.x.high - chart.x.low) * chart.width


def _down(chart: Chart, y: Any) -> Any:
    return (chart.y.high - np.asarray(y, float)) / (chart.y.high - chart.y.low) * chart.height


def _list_points(chart: Chart, x: Any, y: Any) -> str:
    points = zip(_across(chart, x), _down(chart, y))
    return " ".join(f"{cx:.1f},{cy:.1f}" for cx, cy in points if math.isfinite(cx + cy))


def _rectangle(
    x: float, y: float, width: float, height: float, colour: str, outline: str = "none"
) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'fill="{colour}" stroke="{outline}"/>'
    )


def _text(x: float, y: float, text: str, colour: str, side: int = 0, more: str = "") -> str:
    anchor = ("end", "middle", "start")[side + 1]
    return (
        f'<text x="{x:.1f}" y="{y:.1f}" dy=".35em" text-anchor="{anchor}" fill="{colour}" {more}>'
        f"{escape(text)}</text>"
    ) * bool(text)
