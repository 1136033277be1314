import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics

from bosky.objectives.aft import AcceleratedFailure
from bosky.objectives.cox import Cox
from bosky.objectives.lambdarank import LambdaRank
from bosky.objectives.logistic import Logistic
from bosky.objectives.metric_names import find_metric
from bosky.objectives.metrics import Scored
from bosky.objectives.pinball import Quantiles
from bosky.objectives.pseudo_huber import PseudoHuber
from bosky.objectives.softmax import Softmax
from bosky.objectives.squared_error import SquaredError
from bosky.objectives.tweedie import Poisson
from bosky.runtime.team import Team

RANKER = LambdaRank("rank:ndcg", 32, True, True, True)
OBJECTIVES = {
    "identity": SquaredError(),
    "exp": Poisson(1, None),
    "logistic": Logistic(),
    "softmax": Softmax(3),
}


def error(y, shares, sample_weight):
    labels = shares > 0.5 if shares.ndim == 1 else shares.argmax(axis=1)
    return metrics.zero_one_loss(y, labels, sample_weight=sample_weight)


def area(y, shares, sample_weight):
    options = {"multi_class": "ovr", "average": "weighted"}
    return metrics.roc_auc_score(y, shares, sample_weight=sample_weight, **options)


def precision_area(y, shares, sample_weight):
    """By many small steps along the straight lines between the counts at each threshold."""
    if shares.ndim == 2:
        return np.mean([precision_area(y == k, p, sample_weight) for k, p in enumerate(shares.T)])
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    is_above = shares >= np.append(np.inf, np.unique(shares)[::-1])[:, None]
    true, both = is_above @ (weights * y), is_above @ weights
    steps = (np.arange(4000)[:, None] + 0.5) / 4000
    precision = (true[:-1] + steps * np.diff(true)) / (both[:-1] + steps * np.diff(both))
    return precision.mean(axis=0) @ np.diff(true) / true[-1]


def mean_of(loss):
    return lambda y, predicted, sample_weight: np.average(loss(y, predicted), weights=sample_weight)


ERRORS = {
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "rmsle": mean_of(lambda y, p: (np.log1p(y) - np.log1p(p.clip(-1 + 1e-6))) ** 2),
}
CURVES = {"auc": area, "aucpr": precision_area}
TRUTH = {
    "identity": ERRORS,
    "exp": {
        **ERRORS,
        "poisson-nloglik": mean_of(lambda y, p: -stats.poisson.logpmf(y, p)),
        "gamma-nloglik": mean_of(lambda y, p: -stats.expon.logpdf(y, scale=p)),
        "gamma-deviance": metrics.mean_gamma_deviance,
        "tweedie-nloglik@1.2": mean_of(lambda y, p: p**0.8 / 0.8 + y * p**-0.2 / 0.2),
    },
    "logistic": {
        **CURVES,
        "logloss": metrics.log_loss,
        "error": error,
        "error@0.7": mean_of(lambda y, p: (p > 0.7) != y),
        "rmse": metrics.root_mean_squared_error,
    },
    "softmax": {**CURVES, "mlogloss": metrics.log_loss, "merror": error},
}
ALL = [(link, name) for link in TRUTH for name in TRUTH[link]]


def make_rows(link):
    """Targets, margins with ties, predictions and weights."""
    random = np.random.default_rng(0)
    margins = random.normal(size=(3 if link == "softmax" else 1, 100)).repeat(2, axis=1)
    weights = random.uniform(0.1, 1, 200)
    if link in ("identity", "exp"):
        predictions = np.exp(margins[0]) if link == "exp" else margins[0]
        return 1.0 + random.poisson(2, size=200), margins, predictions, weights
    labels = random.integers(max(2, len(margins)), size=200, dtype=np.int32)
    shares = expit(margins[0]) if link == "logistic" else softmax(margins.T, axis=1)
    return labels, margins, shares, weights


@pytest.mark.parametrize("weight_scale", [None, 1.0, 1e-300, 1e308])
@pytest.mark.parametrize(("link", "name"), ALL)
def test_against_the_definitions(link, name, weight_scale):
    targets, margins, predictions, weights = make_rows(link)
    expected = TRUTH[link][name](targets, predictions, sample_weight=weight_scale and weights)
    metric = find_metric(name, OBJECTIVES[link])
    score = metric.score(targets, margins, weight_scale and weights * weight_scale)
    score = score**2 if name == "rmsle" else score
    assert score == pytest.approx(expected, rel=1e-7 if name == "aucpr" else 1e-12)
    assert metric.higher_is_better == (name in CURVES)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_rmse_of_errors_whose_squares_do_not_fit(scale):
    margins = scale * np.array([[1.0, 7.0]])
    score = find_metric("rmse", SquaredError()).score(np.zeros(2), margins, None)
    assert score / scale == pytest.approx(5)


def test_log_loss_of_a_confident_mistake_is_not_clipped():
    labels = np.zeros(1, np.int32)
    assert find_metric("logloss", Logistic()).score(labels, np.array([[900.0]]), None) == 900
    margins = np.array([[0.0], [900.0]])
    assert find_metric("mlogloss", Softmax(2)).score(labels, margins, None) == 900


@pytest.mark.parametrize("link", OBJECTIVES)
def test_a_function_gets_copies_of_targets_predictions_and_weights(link):
    targets, margins, predictions, weights = make_rows(link)

    def vandal_score(y, predicted, sample_weight):
        for given, expected in (y, targets), (predicted, predictions), (sample_weight, weights):
            np.testing.assert_allclose(given, expected)
            given[:] = 0
        return 3

    metric = find_metric(vandal_score, OBJECTIVES[link])
    assert metric.score(targets, margins, weights) == 3
    assert (metric.name, metric.higher_is_better) == ("vandal_score", True)
    assert targets.any() and margins.all() and weights.all()


@pytest.mark.parametrize("name", ["mlogloss", "merror", "auc"])
def test_a_bound_metric_follows_its_margins_on_any_number_of_threads(name):
    random, metric = np.random.default_rng(0), find_metric(name, Softmax(3))
    labels, weights = random.integers(3, size=9001, dtype=np.int32), random.random(9001)
    margins = np.zeros((3, 10_000))[:, 999:]
    with Team(3) as team:
        score = metric.bind(team, Scored(labels, margins, weights))
        margins += random.normal(size=margins.shape)
        assert score() == metric.score(labels, margins, weights)
    expected = TRUTH["softmax"][name](labels, softmax(margins.T, axis=1), sample_weight=weights)
    assert metric.score(labels, margins, weights) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["logloss", "error", "auc", "aucpr"])
def test_several_labels_are_averaged(name):
    labels, margins, _, weights = make_rows("softmax")
    each = [1 * (labels == k) for k in range(3)]
    scores = [
        find_metric(name, Logistic()).score(y, m[None], weights) for y, m in zip(each, margins)
    ]
    score = find_metric(name, Logistic(3)).score(np.stack(each, axis=1), margins, weights)
    assert score == pytest.approx(np.mean(scores))


def test_quantiles_are_scored_in_rising_order():
    metric = find_metric("quantile", Quantiles(1, [0.1, 0.8]))
    expected = (0.1 * (5 - 2) + 0.2 * (9 - 5)) / 2
    assert metric.score(np.array([5.0]), np.array([[9.0], [2.0]]), None) == pytest.approx(expected)


def test_the_pseudo_huber_error_has_the_slope_of_the_objective():
    metric = find_metric("mphe", PseudoHuber(np.zeros(1), None, 3.0))
    assert metric.score(np.zeros(1), np.array([[4.0]]), None) == pytest.approx(3 * (5 - 3))


def test_the_partial_likelihood_keeps_tied_rows_at_risk():
    times, hazards = np.array([2.0, -2, 2, 5, -1]), np.array([[1.0, 2, 3, 4, 5]])
    score = find_metric("cox-nloglik", Cox()).score(times, 1000 + np.log(hazards), None)
    assert score == pytest.approx(np.log([10 / 1, 10 / 3, 4 / 4]).mean())


@pytest.mark.parametrize(
    ("name", "lifetime"),
    [
        ("normal", stats.lognorm(0.5, scale=3)),
        ("logistic", stats.fisk(2, scale=3)),
        ("extreme", stats.weibull_min(2, scale=3)),
    ],
)
def test_the_likelihood_of_failure_times(name, lifetime):
    bounds, margins = np.array([[2, 2], [0, 1], [4, np.inf], [2, 5]]), np.full((1, 4), np.log(3))
    chances = [lifetime.pdf(2), lifetime.cdf(1), lifetime.sf(4), lifetime.sf(2) - lifetime.sf(5)]
    objective = AcceleratedFailure(name, 0.5)
    score = find_metric("aft-nloglik", objective).score(bounds, margins, None)
    assert score == pytest.approx(-np.log(chances).mean())
    assert (
        find_metric("interval-regression-accuracy", objective).score(bounds, margins, None) == 0.25
    )


def average_precision(y, scores, top):
    hits = y[np.argsort(-scores)][:top] > 0
    return (hits * hits.cumsum() / (1 + np.arange(len(hits)))).sum() / min(top, (y > 0).sum())


BY_QUERY = {
    "ndcg": lambda y, scores: metrics.ndcg_score([2**y - 1], [scores]),
    "ndcg@5": lambda y, scores: metrics.ndcg_score([2**y - 1], [scores], k=5),
    "map": lambda y, scores: average_precision(y, scores, len(y)),
    "map@5": lambda y, scores: average_precision(y, scores, 5),
    "pre@5": lambda y, scores: (y[np.argsort(-scores)][:5] > 0).mean(),
    "auc": lambda y, scores: metrics.roc_auc_score(y > 0, scores),
    "aucpr": lambda y, scores: precision_area(y > 0, scores, None),
}


@pytest.mark.parametrize("name", BY_QUERY)
def test_ranking_metrics_are_weighted_means_over_queries(name):
    random, sizes = np.random.default_rng(0), [3, 8, 128, 129, 1100]
    order = random.permutation(sum(sizes))
    y, query = np.arange(sum(sizes))[order] % 3, np.repeat(np.arange(5.0), sizes)[order]
    scores = y + 2 * random.normal(size=len(y))
    each = [BY_QUERY[name](y[query == q], scores[query == q]) for q in range(5)]
    score = find_metric(name, RANKER).score(np.stack([y, query], axis=1), scores[None], 1 + query)
    assert score == pytest.approx(np.average(each, weights=[1, 2, 3, 4, 5]))


@pytest.mark.parametrize(("name", "expected"), [("map", 0.75), ("map-", 0.25), ("ndcg@1-", 0)])
def test_ties_earn_nothing_and_a_query_without_relevant_rows_scores_by_the_name(name, expected):
    targets = np.array([[1.0, 0], [0, 0], [0, 1], [0, 1]])
    assert find_metric(name, RANKER).score(targets, np.zeros((1, 4)), None) == expected


@pytest.mark.parametrize(
    ("objective", "name"),
    [
        (RANKER, "rmse"),
        (RANKER, "ndcg@0"),
        (RANKER, "ndcg@2.5"),
        (RANKER, "auc@3"),
        (Logistic(), "error@1"),
        (Poisson(1, None), "tweedie-nloglik@2"),
        (Cox(), "mae"),
    ],
)
def test_a_metric_that_does_not_fit_is_refused(objective, name):
    with pytest.raises(ValueError, match=name.partition("@")[0]):
        find_metric(name, objective)
