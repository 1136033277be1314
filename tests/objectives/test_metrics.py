import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from bosky.objectives.metrics import METRICS, find_metric


def error(y, shares, sample_weight):
    labels = shares > 0.5 if shares.ndim == 1 else shares.argmax(axis=1)
    return metrics.zero_one_loss(y, labels, sample_weight=sample_weight)


def area(y, shares, sample_weight):
    options = {"multi_class": "ovr", "average": "weighted"}
    return metrics.roc_auc_score(y, shares, sample_weight=sample_weight, **options)


TRUTH = {
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "logloss": metrics.log_loss,
    "mlogloss": metrics.log_loss,
    "error": error,
    "merror": error,
    "auc": area,
}
ALL = [(link, metric.name) for link in METRICS for metric in METRICS[link]]


def make_rows(link):
    """Targets, margins with ties, predictions and weights."""
    random = np.random.default_rng(0)
    margins = random.normal(size=(3 if link == "softmax" else 1, 100)).repeat(2, axis=1)
    weights = random.uniform(0.1, 1, 200)
    if link == "identity":
        return random.normal(size=200), margins, margins[0], weights
    labels = random.integers(max(2, len(margins)), size=200, dtype=np.int32)
    shares = expit(margins[0]) if link == "logistic" else softmax(margins.T, axis=1)
    return labels, margins, shares, weights


@pytest.mark.parametrize("weight_scale", [None, 1.0, 1e-300, 1e308])
@pytest.mark.parametrize(("link", "name"), ALL)
def test_against_scikit_learn(link, name, weight_scale):
    targets, margins, predictions, weights = make_rows(link)
    expected = TRUTH[name](targets, predictions, sample_weight=weight_scale and weights)
    metric = find_metric(name, link)
    score = metric.score(targets, margins, weight_scale and weights * weight_scale)
    assert score == pytest.approx(expected, rel=1e-12)
    assert metric.higher_is_better == (name == "auc")


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_rmse_of_errors_whose_squares_do_not_fit(scale):
    margins = scale * np.array([[1.0, 7.0]])
    score = find_metric("rmse", "identity").score(np.zeros(2), margins, None)
    assert score / scale == pytest.approx(5)


def test_log_loss_of_a_confident_mistake_is_not_clipped():
    labels = np.zeros(1, np.int32)
    assert find_metric("logloss", "logistic").score(labels, np.array([[900.0]]), None) == 900
    margins = np.array([[0.0], [900.0]])
    assert find_metric("mlogloss", "softmax").score(labels, margins, None) == 900


@pytest.mark.parametrize("link", METRICS)
def test_a_function_gets_copies_of_targets_predictions_and_weights(link):
    targets, margins, predictions, weights = make_rows(link)

    def vandal_score(y, predicted, sample_weight):
        for given, expected in (y, targets), (predicted, predictions), (sample_weight, weights):
            np.testing.assert_allclose(given, expected)
            given[:] = 0
        return 3

    metric = find_metric(vandal_score, link)
    assert metric.score(targets, margins, weights) == 3
    assert (metric.name, metric.higher_is_better) == ("vandal_score", True)
    assert targets.any() and margins.all() and weights.all()
