"""How SAMME and AdaBoost.R2 score a member and reweigh the rows.

Both multiply a row's weight by exp(say * loss). That factor is formed as a logarithm and shifted so
that the largest is 0, so no rate can overflow it. The weights then sum to 1, and none is below
LEAST_WEIGHT, so no row is lost for good.
"""

import math
import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.sample import Sample
from bosky.runtime.compiler import task
from bosky.runtime.team import Call
from bosky.runtime.vectors import maximum, select

LEAST_WEIGHT = sys.float_info.epsilon
R2_LOSSES = ("linear", "square", "exponential")


class Guesses(NamedTuple):
    """A member's predictions for the training rows: numbers, or positions among the classes."""

    by_leaf: NDArray[np.float64] | NDArray[np.int64]
    leaf_of_row: NDArray[np.int32]


class _Marks(NamedTuple):
    labels: NDArray[np.int32]
    weights: NDArray[np.float64]
    is_wrong: NDArray[np.bool_]
    # Each holds two numbers: for the rows that were guessed right, and for the others.
    totals: NDArray[np.float64]
    factors: NDArray[np.float64]


class Samme:
    """For classes. Members learn from the weights, and a row's loss is 1 if its label is missed."""

    def __init__(self, sample: Sample, n_classes: int) -> None:
        self.chance_error = 1 - 1 / n_classes
        weights = _first_weights(sample)
        is_wrong = np.empty(len(weights), np.bool_)
        self._marks = _Marks(sample.targets, weights, is_wrong, np.empty(2), np.empty(2))
        self._scale = Call(_scale_weights, self._marks)

    def choose_weights(self, random: np.random.Generator) -> NDArray[np.float64]:
        return self._marks.weights

    def measure(self, guesses: Guesses) -> float:
        Call(_mark_rows, guesses, self._marks)()
        right, wrong = self._marks.totals.tolist()
        return float(wrong / (right + wrong))

    def check_first(self, error: float) -> None:
        raise ValueError(
            f"The first estimator is no better than random guessing: its weighted error is "
            f"{error:.4g}. Give AdaBoost a stronger estimator, such as a deeper tree."
        )

    def reweigh(self, say: float) -> None:
        (right, wrong), decay = self._marks.totals.tolist(), math.exp(-say)
        total = decay * right + wrong
        self._marks.factors[:] = decay / total, 1 / total
        self._scale()


def margin_terms(n_classes: int) -> tuple[float, float]:
    """A class's margin is the first of these, plus the second times its share s of the votes.

    With K classes, SAMME's decision is (K s - 1) / (K - 1), and its probabilities are the softmax
    of the decisions over K - 1.
    """
    unit = 1 / max(n_classes - 1, 1) ** 2
    return -unit, n_classes * unit


class _Draws(NamedTuple):
    weights: NDArray[np.float64]
    gaps: NDArray[np.float64]  # Exponential numbers, one more than there are rows.
    ends: NDArray[np.float64]
    counts: NDArray[np.float64]


class R2:
    """For numbers. Members learn from a bootstrap, and a row's loss is from 0 to 1."""

    chance_error = 0.5

    def __init__(self, sample: Sample, loss: str) -> None:
        self._targets, self._loss = sample.targets, loss
        self._weights = _first_weights(sample)
        n_rows = len(self._weights)
        self._losses = np.empty(n_rows)
        self._draws = _Draws(self._weights, np.empty(n_rows + 1), *np.empty((2, n_rows)))
        self._count = Call(_count_draws, self._draws)

    def choose_weights(self, random: np.random.Generator) -> NDArray[np.float64]:
        """How often each row comes up in as many draws as there are rows, by weight."""
        random.standard_exponential(out=self._draws.gaps)
        self._count()
        return self._draws.counts

    def measure(self, guesses: Guesses) -> float:
        losses = self._losses
        np.subtract(guesses.by_leaf.take(guesses.leaf_of_row), self._targets, out=losses)
        np.abs(losses, out=losses)
        losses /= losses.max() or 1.0
        if self._loss == "square":
            losses *= losses
        elif self._loss == "exponential":
            np.subtract(1, np.exp(-losses), out=losses)
        return float((self._weights * losses).sum())

    def check_first(self, error: float) -> None:
        """A poor regressor still predicts something."""

    def reweigh(self, say: float) -> None:
        powers, weights = self._losses, self._weights
        powers -= powers.max()
        powers *= say
        with np.errstate(under="ignore"):
            weights *= np.exp(powers, out=powers)
            _normalise(weights)


Rule = Samme | R2


def _first_weights(sample: Sample) -> NDArray[np.float64]:
    relative = sample.relative_weights
    weights = np.ones(len(sample.targets)) if relative is None else relative
    _normalise(weights)
    return weights


def _normalise(weights: NDArray[np.float64]) -> None:
    weights /= weights.sum()
    np.maximum(weights, LEAST_WEIGHT, out=weights)


@task
def _mark_rows(_: int, __: int, guesses: Guesses, marks: _Marks) -> None:
    right = wrong = 0.0
    for row in range(len(marks.labels)):
        is_wrong = guesses.by_leaf[guesses.leaf_of_row[row]] != marks.labels[row]
        marks.is_wrong[row] = is_wrong
        missed = marks.weights[row] * is_wrong
        right, wrong = right + (marks.weights[row] - missed), wrong + missed
    marks.totals[0], marks.totals[1] = right, wrong


@task
def _scale_weights(_: int, __: int, marks: _Marks) -> None:
    if_right, if_wrong = marks.factors[0], marks.factors[1]
    for row in range(len(marks.weights)):
        factor = select(marks.is_wrong[row], if_wrong, if_right)
        marks.weights[row] = maximum(marks.weights[row] * factor, LEAST_WEIGHT)


@task
def _count_draws(_: int, __: int, draws: _Draws) -> None:
    """Running sums of exponential gaps are uniform points in order, so one merge places them."""
    points, ends, counts, n_rows = draws.gaps, draws.ends, draws.counts, len(draws.weights)
    point = end = 0.0
    for i in range(n_rows):
        point, end = point + points[i], end + draws.weights[i]
        points[i], ends[i], counts[i] = point, end, n_rows
    stretch = (point + points[n_rows]) / end
    row = n_placed = 0
    while row < n_rows - 1 and n_placed < n_rows:
        is_inside = points[n_placed] < ends[row] * stretch
        counts[row] = n_placed + is_inside  # So far, the points up to the end of this row.
        n_placed, row = n_placed + is_inside, row + 1 - is_inside
    for i in range(n_rows - 1, 0, -1):
        counts[i] -= counts[i - 1]
