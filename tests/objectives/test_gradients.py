"""Each objective's derivatives, against numerical ones of a loss that is written out here."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from bosky.objectives.aft import AcceleratedFailure
from bosky.objectives.cox import Cox
from bosky.objectives.gradients import new_gradients
from bosky.objectives.hinge import Hinge
from bosky.objectives.lambdarank import LambdaRank
from bosky.objectives.logistic import Logistic, Shares
from bosky.objectives.pinball import Medians, Quantiles
from bosky.objectives.pseudo_huber import PseudoHuber
from bosky.objectives.squared_error import SquaredError
from bosky.objectives.squared_log import SquaredLogError
from bosky.objectives.tweedie import Gamma, Poisson, Tweedie
from bosky.runtime.team import Team

N_ROWS, STEP = 40, 1e-4
RANDOM = np.random.default_rng(0)
AMOUNTS, LABELS = RANDOM.gamma(2, size=N_ROWS), RANDOM.integers(2, size=N_ROWS, dtype=np.int32)
WEIGHTS, MARGINS = RANDOM.uniform(0.5, 2, N_ROWS), RANDOM.uniform(-0.6, 1.8, (2, N_ROWS))
TIMES = np.ceil(3 * AMOUNTS) * np.resize([1, 1, -1], N_ROWS)
BOUNDS = AMOUNTS[:, None] * np.resize([[1, 1], [1, np.inf], [0, 1], [1, 1.5]], (N_ROWS, 2))
NOISES = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}


def differentiate(objective, targets, margins, weights=None):
    """Gradients and hessians, each of the shape of the margins."""
    n_rows, results = len(targets), np.empty((2, *margins.shape))
    units = objective.margin_unit(targets, margins), objective.hessian_unit(targets, weights)
    with Team(1) as team:
        gradients = new_gradients(team, n_rows, margins.copy(), weights, *units)
        fill = objective.bind(team, gradients, targets)
        for output in range(len(margins)):
            gradients.output[0] = output
            fill()
            results[:, output] = gradients.gradient[:n_rows], gradients.hessian[:n_rows]
    results[0] *= gradients.margin_unit
    return results * gradients.weight_unit


def numerically(total_loss, margins):
    steps = STEP * np.eye(margins.size).reshape(-1, *margins.shape)
    below, at, above = (np.array([total_loss(margins + i * s) for s in steps]) for i in (-1, 0, 1))
    results = (above - below) / (2 * STEP), (above - 2 * at + below) / STEP**2
    return np.reshape(results, (2, *margins.shape))


def log_loss(y, m):
    return np.logaddexp(0, m) - y.T * m


def pinball(y, m, alpha=np.array([[0.2], [0.9]])):  # noqa: B008
    return np.maximum(alpha * (y - m), (alpha - 1) * (y - m))


def tweedie(y, m):
    return np.exp(0.7 * m) / 0.7 + y * np.exp(-0.3 * m) / 0.3


def cox(times, m):
    at_risk = (abs(times) >= abs(times)[:, None]) @ (WEIGHTS * np.exp(m[0]))
    return (times > 0) * (np.log(at_risk) - m[0])


def failure(name, scale=0.8):
    def loss(bounds, m):
        with np.errstate(divide="ignore"):
            lower, upper = (np.log(bounds.T) - m) / scale
            density = NOISES[name].logpdf(upper.clip(max=50)) - np.log(scale * bounds[:, 0])
            share = NOISES[name].sf(lower) - NOISES[name].sf(upper)
            return -np.where(lower == upper, density, np.log(share))

    def curvature(bounds, m, second):
        first = (loss(bounds, m + STEP) - loss(bounds, m - STEP)) / (2 * STEP)
        return np.maximum(second, abs(first) / (15 * scale))

    return AcceleratedFailure(name, scale), BOUNDS, loss, curvature


def squared_log_curvature(y, m, second):
    return np.maximum(second, (1 + m) ** -2)


# The objective, targets, each row's loss, and the hessian if it is not the second derivative.
CASES = {
    "squared": (SquaredError(2), BOUNDS[:, [0, 0]] * [1, 2], lambda y, m: (m - y.T) ** 2 / 2, None),
    "squared log": (
        SquaredLogError(AMOUNTS),
        AMOUNTS / 3,
        lambda y, m: (np.log1p(m) - np.log1p(y)) ** 2 / 2,
        squared_log_curvature,
    ),
    "pseudo-Huber": (
        PseudoHuber(AMOUNTS, None, 0.6),
        AMOUNTS,
        lambda y, m: 0.6 * np.hypot(0.6, m - y),
        lambda y, m, second: 0.6 / np.hypot(0.6, m - y),
    ),
    "absolute": (Medians(1), AMOUNTS, lambda y, m: abs(m - y), lambda *_: 1),
    "quantiles": (Quantiles(1, [0.2, 0.9]), AMOUNTS, pinball, lambda *_: 1),
    "shares": (Shares(1), expit(AMOUNTS - 2), log_loss, None),
    "two labels": (Logistic(2), np.stack([LABELS, LABELS[::-1]], axis=1), log_loss, None),
    "hinge": (
        Hinge(1),
        LABELS,
        lambda y, m: np.maximum(0, 1 - (2 * y - 1) * m),
        lambda y, m, _: (2 * y - 1) * m < 1,
    ),
    "Poisson": (Poisson(1, 0), AMOUNTS.round(), lambda y, m: np.exp(m) - y * m, None),
    "bounded Poisson": (
        Poisson(1, None),
        AMOUNTS.round(),
        lambda y, m: np.exp(m) - y * m,
        lambda y, m, second: second * np.exp(0.7),
    ),
    "gamma": (Gamma(1, 0), AMOUNTS, lambda y, m: y / np.exp(m) + m, None),
    "bounded gamma": (
        Gamma(1, None),
        AMOUNTS,
        lambda y, m: y / np.exp(m) + m,
        lambda y, m, second: second.clip(0.25),
    ),
    "Tweedie": (Tweedie(1, 1.3), AMOUNTS * LABELS, tweedie, None),
    "Cox": (Cox(), TIMES, cox, None),
    **{f"AFT {name}": failure(name) for name in NOISES},
}


@pytest.mark.parametrize("name", CASES)
def test_against_numerical_derivatives(name):
    objective, targets, loss, curvature = CASES[name]
    margins = MARGINS[: objective.n_outputs]
    first, second = numerically(lambda m: (WEIGHTS * loss(targets, m)).sum(), margins)
    if curvature:
        second = WEIGHTS * curvature(targets, margins, second / WEIGHTS) + 0 * second
    gradients, hessians = differentiate(objective, targets, margins, WEIGHTS)
    np.testing.assert_allclose(gradients, first, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(hessians, second, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"pseudo-Huber", "hinge", "Cox"}))
def test_no_nearby_constant_beats_the_best(name):
    objective, targets, loss, _ = CASES[name]
    best = objective.best_constant(targets, WEIGHTS)[:, None]
    for step in 0.01 * np.vstack([np.eye(len(best)), -np.eye(len(best))])[..., None]:
        assert (WEIGHTS * (loss(targets, best + step) - loss(targets, best))).sum() > 0


@pytest.mark.parametrize("name", NOISES)
def test_failure_times_far_from_the_margin_still_pull_towards_it(name):
    objective, bounds, _, _ = failure(name)
    for margin in -1e6, -200.0, -20.0, 20.0, 200.0, 1e6:
        (gradients,), (hessians,) = differentiate(objective, bounds, np.full((1, N_ROWS), margin))
        is_outside = bounds[:, 1] < np.inf if margin > 0 else bounds[:, 0] > 0
        assert (np.sign(margin) * gradients[is_outside] > 0.9).all()
        assert abs(gradients[~is_outside]).max() < 1e-6
        assert (hessians >= 0).all() and (hessians < 24).all()


def test_a_very_narrow_interval_is_an_exact_time():
    objective = AcceleratedFailure("normal", 1.0)
    exact, narrow = (AMOUNTS[:, None] * [1, 1 + width] for width in (0, 1e-13))
    results = [differentiate(objective, bounds, MARGINS[:1]) for bounds in (exact, narrow)]
    np.testing.assert_array_equal(*results)


def quality(name, relevance, top):
    """Of a list in this order, as far as a swap can change it."""
    ranks = 1 + np.arange(len(relevance))
    if name == "rank:map":
        return (relevance * relevance.cumsum() / ranks).sum() / relevance.sum()
    gains = (2**relevance - 1) / np.log2(1 + ranks)
    return gains.sum() / ((2 ** np.sort(relevance)[::-1] - 1) / np.log2(1 + ranks))[:top].sum()


def weigh_pairs(name, relevance, scores, top):
    """The better row, the worse one, and what swapping them would change."""
    order, pairs = np.argsort(-scores, kind="stable"), []
    for i, j in itertools.combinations(range(len(order)), 2):
        if i < top and relevance[order[i]] != relevance[order[j]]:
            swapped = order.copy()
            swapped[[i, j]] = order[[j, i]]
            change = quality(name, relevance[order], top) - quality(name, relevance[swapped], top)
            better, worse = sorted(order[[i, j]], key=lambda row: -relevance[row])
            pairs.append((better, worse, 1 if name == "rank:pairwise" else abs(change)))
    return [np.array(part) for part in zip(*pairs)]


@pytest.mark.parametrize("name", ["rank:pairwise", "rank:ndcg", "rank:map"])
@pytest.mark.parametrize(("size", "top"), [(5, 32), (19, 32), (300, 3)])
def test_ranking_against_the_numerical_derivatives_of_weighted_pairs(name, size, top):
    random = np.random.default_rng(0)
    relevance = random.permutation(np.arange(size) % (2 if name == "rank:map" else 4))
    scores = random.normal(size=(1, size)).round(1)
    better, worse, change = weigh_pairs(name, relevance, scores[0], top)
    first, second = numerically(
        lambda m: change @ np.logaddexp(0, m[0, worse] - m[0, better]), scores
    )

    # Among the rows of another query.
    targets = np.stack([relevance.repeat(2), np.resize([1.0, 0.0], 2 * size)], axis=1)
    margins = np.stack([scores, random.normal(size=(1, size))], axis=2).reshape(1, -1)
    gradients, hessians = differentiate(LambdaRank(name, top, False, False, True), targets, margins)
    np.testing.assert_allclose(gradients[:, ::2], first, rtol=1e-3, atol=1e-5)
    np.testing.assert_allclose(hessians[:, ::2], 2 * second, rtol=1e-2, atol=1e-4)
