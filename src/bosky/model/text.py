"""A tree as rules that a person can read."""

import math
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from bosky.data.schema import Column, Kind, Schema
from bosky.model.forest import LEAF, Forest
from bosky.model.outputs import classes_by_output

_INDENT = "|   "
_MAX_INDENT = 40  # Deeper lines give their depth as a number, or a chain's text would be quadratic.
_EPOCH = datetime(1970, 1, 1)


def write_rules(
    tree: Forest,
    schema: Schema,
    classes: Any,
    complete_columns: Any,
    max_depth: int | None,
    digits: int,
) -> str:
    """A line for each branch. `classes` is None unless the leaves hold their shares."""
    labels = None if classes is None else [list(map(str, c)) for c in classes_by_output(classes)]
    lines, waiting = [], [(0, 0, "all rows")]
    while waiting:
        node, depth, condition = waiting.pop()
        is_split = tree.feature[node] != LEAF
        is_last = not is_split or depth == max_depth
        if is_last:
            prediction = _write_prediction(tree.value[node].tolist(), labels, digits)
            condition += f": {prediction}, weight {tree.cover[node]:.{digits}g}"
            condition += " ..." if is_split else ""
        if depth or is_last:
            deeper = f"[depth {depth}] " if depth - 1 > _MAX_INDENT else ""
            lines.append(_INDENT * min(depth - 1, _MAX_INDENT) + deeper + condition)
        if not is_last:
            feature, left = tree.feature[node], int(tree.left[node])
            sides = _write_sides(tree, node, schema.columns[feature], complete_columns[feature])
            waiting += [(left + 1, depth + 1, sides[1]), (left, depth + 1, sides[0])]
    return "\n".join(lines)


def _write_prediction(values: list[float], labels: list[list[str]] | None, digits: int) -> str:
    if labels is None:
        numbers = ", ".join(f"{value:.{digits}g}" for value in values)
        return numbers if len(values) == 1 else f"[{numbers}]"
    parts, start = [], 0
    for names in labels:
        shares = values[start : start + len(names)]
        parts.append(f"{names[shares.index(max(shares))]} ({100 * max(shares):.3g}%)")
        start += len(names)
    return " / ".join(parts)


def _write_sides(tree: Forest, node: int, column: Column, is_complete: bool) -> list[str]:
    name, threshold = column.name, float(tree.threshold[node])
    missing_side = 0 if tree.missing_left[node] else 1
    if threshold == math.inf and missing_side == 1 and not _has_set(tree, node):
        return [f"{name} is present", f"{name} is missing"]
    if column.is_category:
        levels = ", ".join(repr(column.levels[code]) for code in _left_codes(tree, node, column))
        sides = [f"{name} in {{{levels}}}", f"{name} not in {{{levels}}}"]
    else:
        cut = _write_threshold(threshold, column)
        sides = [f"{name} <= {cut}", f"{name} > {cut}"]
    if not is_complete:
        sides[missing_side] += " or missing"
    return sides


def _has_set(tree: Forest, node: int) -> bool:
    return bool(tree.first_word[node + 1] > tree.first_word[node])


def _left_codes(tree: Forest, node: int, column: Column) -> list[int]:
    if not _has_set(tree, node):
        return [code for code in range(len(column.levels)) if code <= tree.threshold[node]]
    words = tree.words[tree.first_word[node] : tree.first_word[node + 1]].astype("<u8")
    bits = np.unpackbits(words.view(np.uint8), bitorder="little")[: len(column.levels)]
    return list(np.flatnonzero(bits).tolist())


def _write_threshold(threshold: float, column: Column) -> str:
    """Never rounded beyond the noise of a midpoint: 20240104.5 must not read as 2.02401e+07."""
    number = f"{threshold:.15g}"
    if column.origin and math.isfinite(threshold):
        number = str(column.origin + Decimal(number))
    if column.kind is Kind.NUMBER:
        return number
    try:
        span = timedelta(seconds=column.origin) + timedelta(seconds=threshold)
        if column.kind is Kind.DATETIME:
            return str(_EPOCH + span)
        return f"-{-span}" if span.days < 0 else str(span)
    except OverflowError:  # Beyond the years 1 to 9999.
        return f"{number} s"
