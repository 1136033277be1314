"""The areas under the ROC curve and under the curve of precision against recall."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.formulas import by_column
from bosky.objectives.line_search import Floats
from bosky.objectives.metrics import Metric, Scored, Scorer, mean
from bosky.objectives.scores.means import after_link
from bosky.runtime.compiler import kernel, task
from bosky.runtime.precise import log1p
from bosky.runtime.team import Call, Team


class Curve(NamedTuple):
    is_precision: bool
    scores: Floats
    order: NDArray[np.int64]  # By falling score.
    positives: Floats  # Each row's weight as a positive one.
    shares: Floats  # Its whole weight. Empty if all are 1.
    area: Floats  # One number.


def curve_metrics(are_exclusive: bool) -> list[Metric]:
    """The outputs are the exclusive classes of one target, or else each has its own target."""
    link = "softmax" if are_exclusive else "identity"
    return [
        Metric(name, after_link(link, partial(_bind, is_precision, are_exclusive)), True)
        for name, is_precision in [("auc", False), ("aucpr", True)]
    ]


def _bind(is_precision: bool, are_exclusive: bool, _: Team, scored: Scored) -> Scorer:
    """The mean over the outputs that have a curve. As in XGBoost, ROC weighs classes by size."""
    targets, shares = by_column(scored.targets), scored.shares
    order, area = np.empty(len(scored.targets), np.int64), np.empty(1)
    positives = np.empty(len(order))
    calls = [
        Call(_find_area, Curve(is_precision, scores, order, positives, shares, area), is_long=True)
        for scores in scored.margins
    ]

    def score() -> float:
        areas, sizes = [], []
        for output, call in enumerate(calls):
            own = targets[0] == output if are_exclusive else targets[output]
            np.multiply(own, shares if len(shares) else 1, out=positives)
            order[:] = scored.margins[output].argsort()[::-1]
            call()
            if not math.isnan(area[0]):
                areas.append(area[0])
                sizes.append(positives.sum() if are_exclusive and not is_precision else 1.0)
        return mean(np.array(areas), np.array(sizes)) if areas else math.nan

    return score


@task
def _find_area(_: int, __: int, curve: Curve) -> None:
    curve.area[0] = area_under(
        curve.is_precision, curve.order, curve.scores, curve.positives, curve.shares
    )


@kernel
def area_under(
    is_precision: bool, order: NDArray[Any], scores: Floats, positives: Floats, shares: Floats
) -> float:
    """Rows that tie lie evenly along one step of the curve. NaN unless both kinds of row occur."""
    area = true = false = new_true = new_false = 0.0
    for i in range(len(order)):
        row = order[i]
        new_true += positives[row]
        new_false += (shares[row] if len(shares) else 1.0) - positives[row]
        if i + 1 < len(order) and scores[order[i + 1]] == scores[row]:
            continue
        if not is_precision:
            area += new_false * (true + new_true / 2)
        elif new_true > 0:  # The integral of precision over the new true positives.
            earlier, slope = true + false, new_true / (new_true + new_false)
            growth = log1p((new_true + new_false) / earlier) if earlier > 0 else 0.0
            area += slope * (new_true + (true - slope * earlier) * growth)
        true, false, new_true, new_false = true + new_true, false + new_false, 0.0, 0.0
    if true <= 0 or false <= 0:
        return math.nan
    return area / true / (1.0 if is_precision else false)
