"""A tree as rules that a person can read."""

import math
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from bosky.data.derived import LOOKUP
from bosky.data.schema import Column, Kind, list_some
from bosky.model.forest import LEAF, Forest
from bosky.model.outputs import classes_by_output
from bosky.model.parts import Parts

EXACT = 15  # Digits that round away nothing but the noise of a midpoint.

_INDENT = "|   "
_MAX_INDENT = 40  # Deeper lines give their depth as a number, or a chain's text would be quadratic.
_BRIEF_DIGITS, _BRIEF_LEVELS = 5, 3
_EPOCH = datetime(1970, 1, 1)


class Rule(NamedTuple):
    """One node, in words."""

    node: int
    parent: int  # -1 at the root.
    depth: int
    condition: str  # That leads here from the parent.
    question: str  # The condition of the left child. Empty if no children are shown.
    prediction: str
    weight: str
    is_cut: bool  # Whether it has children that are not shown.


def list_rules(
    model: Parts, index: int, max_depth: int | None, digits: int, is_brief: bool = False
) -> Iterator[Rule]:
    """Depth first, left first. Brief rules round their thresholds and shorten lists of levels."""
    tree, labels = model.forest.tree(index), None
    if holds_shares(model):
        labels = [list(map(plain, classes)) for classes in classes_by_output(model.classes)]
    waiting = [(0, -1, 0, "all rows")]
    while waiting:
        node, parent, depth, condition = waiting.pop()
        is_split, sides = bool(tree.feature[node] != LEAF), [""]
        if is_split and depth != max_depth:
            sides, left = write_sides(model, tree, node, is_brief), int(tree.left[node])
            waiting += [(left + side, node, depth + 1, sides[side]) for side in (1, 0)]
        prediction = _write_prediction(tree.value[node].tolist(), labels, digits)
        weight = write_number(tree.cover[node], digits)
        is_cut = is_split and depth == max_depth
        yield Rule(node, parent, depth, condition, sides[0], prediction, weight, is_cut)


def write_rules(rules: Iterator[Rule]) -> str:
    """A line for each branch."""
    lines = []
    for rule in rules:
        line = rule.condition
        if not rule.question:
            line += f": {rule.prediction}, weight {rule.weight}{' ...' * rule.is_cut}"
        if rule.depth or not rule.question:
            deeper = f"[depth {rule.depth}] " if rule.depth - 1 > _MAX_INDENT else ""
            lines.append(_INDENT * min(rule.depth - 1, _MAX_INDENT) + deeper + line)
    return "\n".join(lines)


def holds_shares(model: Parts) -> bool:
    """Whether each leaf holds the shares of all the classes."""
    is_whole = model.forest.width == model.n_outputs
    return model.classes is not None and model.link == "identity" and is_whole


def plain(name: object) -> str:
    """A name or a label as it is; or, if it has line breaks or control characters, escaped."""
    text = str(name)
    return text if text.isprintable() else repr(text)[1:-1]


def write_sides(model: Parts, forest: Forest, node: int, is_brief: bool = False) -> list[str]:
    """The conditions of a split's left and right child."""
    feature, threshold = forest.feature[node], float(forest.threshold[node])
    column = model.extended_schema.columns[feature]
    name, missing_side = plain(column.name), 0 if forest.missing_left[node] else 1
    if threshold == math.inf and missing_side == 1 and not _has_set(forest, node):
        return [f"{name} is present", f"{name} is missing"]
    if column.is_category:
        levels = list_left_levels(forest, node, column)
        is_long = is_brief and len(levels) > _BRIEF_LEVELS + 1
        listed = list_some(levels, _BRIEF_LEVELS if is_long else len(levels))
        sides = [f"{name} in {{{listed}}}", f"{name} not in {{{listed}}}"]
    else:
        cut = write_cell(threshold, column, _BRIEF_DIGITS if is_brief else EXACT)
        sides = [f"{name} <= {cut}", f"{name} > {cut}"]
    if not _is_complete(model, feature):
        sides[missing_side] += " or missing"
    return sides


def list_left_levels(forest: Forest, node: int, column: Column) -> list[Any]:
    if not _has_set(forest, node):
        return [level for code, level in enumerate(column.levels) if code <= forest.threshold[node]]
    words = forest.words[forest.first_word[node] : forest.first_word[node + 1]].astype("<u8")
    bits = np.unpackbits(words.view(np.uint8), bitorder="little")[: len(column.levels)]
    return [column.levels[code] for code in np.flatnonzero(bits).tolist()]


def write_cell(cell: float, column: Column, digits: int) -> str:
    """What a table's cell stands for: a level, a number, a date or a duration."""
    if math.isnan(cell):
        return "missing"
    if column.is_category:
        return plain(column.levels[int(cell)])
    # The first decimal always stays: 20240104.5 must not read as 2.02401e+07.
    number = write_number(cell, min(max(digits, len(f"{abs(cell):.0f}") + 1), EXACT))
    if column.origin and math.isfinite(cell):
        number = str(column.origin + Decimal(number))
    if column.kind is Kind.NUMBER:
        return number
    try:
        span = timedelta(seconds=column.origin) + timedelta(seconds=cell)
        if column.kind is Kind.DATETIME:
            text = str(_EPOCH + span)
        else:
            text = f"-{-span}" if span.days < 0 else str(span)
        return text.rstrip("0") if span.microseconds and digits < EXACT else text
    except OverflowError:  # Beyond the years 1 to 9999.
        return f"{number} s"


def write_number(number: float, digits: int) -> str:
    """Rounded to `digits` digits, except that 24421 is no longer than 2.44e+04, and so stays."""
    whole = f"{number:.0f}"
    return whole if digits < len(whole.lstrip("-")) < digits + 6 else f"{number:.{digits}g}"


def _write_prediction(values: list[float], labels: list[list[str]] | None, digits: int) -> str:
    if labels is None:
        numbers = ", ".join(write_number(value, digits) for value in values)
        return numbers if len(values) == 1 else f"[{numbers}]"
    parts, start = [], 0
    for names in labels:
        shares = values[start : start + len(names)]
        parts.append(f"{names[shares.index(max(shares))]} ({100 * max(shares):.3g}%)")
        start += len(names)
    return " / ".join(parts)


def _has_set(forest: Forest, node: int) -> bool:
    return bool(forest.first_word[node + 1] > forest.first_word[node])


def _is_complete(model: Parts, feature: int) -> bool:
    if feature < len(model.schema):
        return bool(model.complete_columns[feature])
    derived = model.derived[feature - len(model.schema)]
    return derived.operation == LOOKUP or all(model.complete_columns[list(derived.columns)])
