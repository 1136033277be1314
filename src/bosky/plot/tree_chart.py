"""One tree as a diagram. The root is on the left, so that long rules have room."""

import itertools
import textwrap
from collections.abc import Iterator

import numpy as np

from bosky.model.parts import Parts
from bosky.model.text import Rule, holds_shares, list_rules
from bosky.plot.chart import (
    BLUE,
    FAINT,
    INK,
    LINE_HEIGHT,
    MUTED,
    RED,
    SERIES,
    Axis,
    Box,
    Chart,
    Line,
    Mark,
    Note,
    measure,
    name_output,
    shade,
)

MAX_NODES = 511

_DIGITS = 3
_LINE_CHARACTERS, _MAX_LINES = 26, 4
_PADDING, _GAP_ACROSS, _GAP_DOWN = 7, 46, 10
_WHITE = "#ffffff"
_STRONGEST_TINT = 0.35  # Text stays readable on it.


def chart_tree(model: Parts, index: int, max_depth: int | None) -> Chart:
    every_rule = list_rules(model, index, max_depth, _DIGITS, is_brief=True)
    rules = {rule.node: rule for rule in itertools.islice(every_rule, MAX_NODES + 1)}
    if len(rules) > MAX_NODES:
        raise ValueError(f"A picture holds {MAX_NODES} nodes at most: give a smaller max_depth.")
    texts = {node: _write_lines(rule) for node, rule in rules.items()}
    heights = {node: len(lines) * LINE_HEIGHT + _PADDING for node, lines in texts.items()}
    widths = np.zeros(1 + max(rule.depth for rule in rules.values()))
    for node, rule in rules.items():
        widths[rule.depth] = max(widths[rule.depth], *map(measure, texts[node]))
    widths += 2 * _PADDING
    lefts = np.cumsum(widths + _GAP_ACROSS) - widths - _GAP_ACROSS
    middles = _place_rows(rules, heights)

    marks: list[Mark] = []
    for (node, rule), fill in zip(rules.items(), _choose_fills(model, index, list(rules))):
        left, right, y = lefts[rule.depth], lefts[rule.depth] + widths[rule.depth], middles[node]
        if rule.depth:
            start, turn, above = left - _GAP_ACROSS, left - _GAP_ACROSS + 12, middles[rule.parent]
            marks.append(Line([start, turn, turn, left], [above, above, y, y], FAINT, width=1))
            marks.append(Note(turn, y - 8, "yes" if y < above else "no"))
        top, bottom = y - heights[node] / 2, y + heights[node] / 2
        marks.append(Box(left, right, bottom, top, _WHITE if rule.question else fill, FAINT))
        for place, line in enumerate(texts[node], start=1):
            colour = MUTED if place == len(texts[node]) else INK
            down = top + _PADDING / 2 + (place - 0.5) * LINE_HEIGHT
            marks.append(Note((left + right) / 2, down, line, 0, colour))

    width = lefts[-1] + widths[-1] + 2
    top = min(middles[node] - heights[node] / 2 for node in rules) - 2
    bottom = max(middles[node] + heights[node] / 2 for node in rules) + 2
    axes = Axis("", -2, width, {}, False), Axis("", bottom, top, {}, False)
    return Chart(_write_title(model, index), *axes, marks, width + 2, bottom - top)


def _write_lines(rule: Rule) -> list[str]:
    text = rule.question.replace(" <= ", " ≤ ") or rule.prediction
    lines = textwrap.wrap(
        text, _LINE_CHARACTERS, max_lines=_MAX_LINES, placeholder=" …", break_on_hyphens=False
    )
    return [*lines, f"weight {rule.weight}" + ", splits further" * rule.is_cut]


def _place_rows(rules: dict[int, Rule], heights: dict[int, int]) -> dict[int, float]:
    """Each end has a row of its own. A split lies between its children, with two rows of room."""
    middles: dict[int, float] = {}
    used = 0
    for node, rule in rules.items():
        if not rule.question:
            middles[node] = used + heights[node] / 2
            used += heights[node] + _GAP_DOWN
    for node, rule in reversed(rules.items()):
        middles[rule.parent] = middles.get(rule.parent, 0) + middles[node] / 2
    return middles


def _choose_fills(model: Parts, index: int, nodes: list[int]) -> Iterator[str]:
    """The colour of the likeliest class; or red above the root's value and blue below it."""
    values = model.forest.tree(index).value[nodes]
    if holds_shares(model) and not isinstance(model.classes, list):
        colours = [SERIES[code % len(SERIES)] for code in values.argmax(axis=1)]
        strengths = np.ptp(values, axis=1)
    else:
        rises = (values - values[0])[:, 0] * (model.forest.width == 1)
        colours = [RED if rise > 0 else BLUE for rise in rises]
        strengths = np.abs(rises) / (np.abs(rises).max() or 1)
    for colour, strength in zip(colours, strengths):
        yield shade([_STRONGEST_TINT * (0.1 + 0.9 * strength)], (_WHITE, colour))[0]


def _write_title(model: Parts, index: int) -> str:
    title = "Tree" if model.n_trees == 1 else f"Tree {index} of {model.n_trees:,}"
    if model.forest.width == 1 and (model.n_outputs > 1 or model.classes is not None):
        title += f", for {name_output(model, model.forest.output[index])}"
    return title
