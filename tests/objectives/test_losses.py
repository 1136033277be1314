"""The float64 losses of Friedman's boosting, against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from bosky.objectives.friedman.exponential_loss import ExponentialLoss
from bosky.objectives.friedman.huber import Huber
from bosky.objectives.friedman.quantile import AbsoluteError, Quantile
from bosky.objectives.line_search import make_leaves, quantile_of
from bosky.objectives.logistic import Logistic
from bosky.objectives.softmax import Softmax
from bosky.objectives.squared_error import SquaredError
from bosky.runtime.precise import exponentiate

N_ROWS, STEP = 60, 1e-4


def huber(loss, errors):
    return np.where(errors <= loss.delta, errors**2 / 2, loss.delta * (errors - loss.delta / 2))


# Each loss, and the score that it reports for a row.
CASES = {
    "squared": (SquaredError(), lambda _, y, m: (y - m[0]) ** 2),
    "absolute": (AbsoluteError(), lambda _, y, m: abs(y - m[0])),
    "quantile": (Quantile(0.8), lambda _, y, m: np.maximum(0.8 * (y - m[0]), 0.2 * (m[0] - y))),
    "huber": (Huber(0.7), lambda loss, y, m: huber(loss, abs(y - m[0]))),
    "logistic": (Logistic(), lambda _, y, m: 2 * np.logaddexp(0, (1 - 2 * y) * m[0])),
    "exponential": (ExponentialLoss(), lambda _, y, m: np.exp((1 - 2 * y) * m[0] / 2)),
    "softmax": (Softmax(3), lambda _, y, m: logsumexp(m, axis=0) - m[y, np.arange(len(y))]),
}


def make_rows(loss):
    random = np.random.default_rng(0)
    labels = (np.arange(N_ROWS) % max(2, loss.n_outputs)).astype(np.int32)
    targets = random.normal(size=N_ROWS) if loss.link == "identity" else labels
    return targets, random.uniform(-3, 3, (loss.n_outputs, N_ROWS)), random.uniform(1, 9, N_ROWS)


@pytest.mark.parametrize("name", CASES)
def test_values_and_numerical_derivatives(name):
    loss, definition = CASES[name]
    targets, margins, _ = make_rows(loss)
    all_slopes = loss.slopes(targets, margins, None)
    scores = loss.score_factor * loss.row_losses(targets, margins)
    np.testing.assert_allclose(scores, definition(loss, targets, margins), rtol=1e-12)

    for slopes, step in zip(all_slopes, STEP * np.eye(loss.n_outputs)[..., None], strict=True):
        below, at, above = (loss.row_losses(targets, margins + i * step) for i in (-1, 0, 1))
        np.testing.assert_allclose(slopes.descent, (below - above) / (2 * STEP), atol=STEP / 2)
        if loss.link != "identity":
            curvature = (above - 2 * at + below) / STEP**2
            np.testing.assert_allclose(slopes.curvature, curvature, atol=1e-6)


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"huber"}))
def test_no_nearby_constant_beats_the_best(name):
    loss, _ = CASES[name]
    targets, margins, weights = make_rows(loss)
    best = np.zeros_like(margins) + loss.best_constant(targets, weights)[:, None]
    for step in 0.01 * np.vstack([np.eye(loss.n_outputs), -np.eye(loss.n_outputs)])[..., None]:
        costs = [weights @ loss.row_losses(targets, each) for each in (best, best + step)]
        assert costs[0] < costs[1]


@pytest.mark.parametrize("name", ["squared", "absolute", "quantile"])
def test_the_line_search_finds_the_minimum_in_each_leaf(name):
    loss, _ = CASES[name]
    targets, margins, weights = make_rows(loss)
    leaf = np.resize(np.int32([-1, 1, 2]), N_ROWS)
    (slopes,) = loss.slopes(targets, margins, weights)
    steps = loss.search_leaves(make_leaves(3, leaf, weights), targets, margins[0], slopes)
    for node in 1, 2:
        tried = [steps[node], *np.linspace(-4, 4, 801)]
        costs = [weights * (leaf == node) @ loss.row_losses(targets, margins + s) for s in tried]
        assert np.argmin(costs) == 0


@given(
    st.lists(st.tuples(st.integers(-1, 2), st.integers(-9, 9), st.integers(1, 4)), min_size=1),
    st.sampled_from([1e-9, 0.125, 0.5, 0.75, 1 - 1e-9]),
)
def test_a_weighted_quantile_is_that_of_repeated_rows(rows, share):
    leaf, values, counts = np.array(rows).T
    leaves = make_leaves(4, leaf.astype(np.int32), counts.astype(float))
    for node, found in enumerate(leaves.quantiles(values.astype(float), share)):
        own = np.repeat(values, counts * (leaf == node))
        assert found == (np.quantile(own, share, method="inverted_cdf") if len(own) else 0)


@pytest.mark.parametrize("values", [np.arange(1e5), -np.arange(1e5), np.arange(1e5) % 2])
def test_quantiles_of_ordered_rows(values):
    assert quantile_of(values, None, 0.75) == np.quantile(values, 0.75, method="inverted_cdf")


def test_exp_is_precise_and_overflows_to_infinity():
    powers = np.append(np.linspace(-700, 709, 9999), np.linspace(-1, 1, 999))
    np.testing.assert_allclose(exponentiate(powers.copy()), np.exp(powers), rtol=1e-15)
    lowest, highest = exponentiate(np.array([-np.inf, 1e300]))
    assert 0 <= lowest < 1e-300
    assert highest == np.inf


def test_a_small_log_loss_keeps_its_precision():
    margins = np.linspace(-600, 600, 12_001)
    losses = Logistic().row_losses(np.zeros(len(margins), np.int32), margins[None])
    np.testing.assert_allclose(losses, np.logaddexp(0, margins), rtol=2e-15)
