"""What each family of objectives promises, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from objective_cases import make_case, squared_error
from scipy.special import expit, softmax

from bosky import BoskyClassifier, BoskyRegressor

SCALED = ["pseudo-Huber", "absolute", "quantiles", "Poisson", "gamma", "Tweedie", "AFT normal"]
X = np.arange(8.0)[:, None]
Y = np.arange(8.0)


@pytest.mark.parametrize("name", SCALED)
@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_default_predictions_scale_with_the_target(name, scale):
    estimator, X, y, _ = make_case(name, max_depth=1, learning_rate=0.4)
    expected, n_rounds = estimator.fit(X, y).predict(X), estimator.n_estimators_
    assert estimator.fit(X, scale * y).n_estimators_ == n_rounds
    np.testing.assert_allclose(estimator.predict(X) / scale, expected, rtol=1e-4)


@pytest.mark.parametrize(
    "objective", ["count:poisson", "reg:gamma", "reg:tweedie", "reg:squaredlogerror"]
)
def test_large_means_are_learnt(objective):
    random = np.random.default_rng(0)
    X = random.integers(2, size=(400, 1))
    fitted = BoskyRegressor(100, objective=objective).fit(X, random.poisson(2000 + 2000 * X[:, 0]))
    np.testing.assert_allclose(fitted.predict([[0], [1]]), [2000, 4000], rtol=0.01)


@pytest.mark.parametrize("objective", ["count:poisson", "reg:gamma", "reg:tweedie"])
def test_means_a_million_apart_are_reached_without_overshooting(objective):
    X = np.arange(4000)[:, None] % 2
    fitted = BoskyRegressor(150, objective=objective, learning_rate=0.5).fit(X, 1e6 ** X[:, 0])
    np.testing.assert_allclose(fitted.predict([[0], [1]]), [1, 1e6], rtol=0.01)


@pytest.mark.parametrize(
    "parameters",
    [
        {"objective": "reg:pseudohubererror"},
        {"objective": "reg:squaredlogerror"},
        {
            "objective": "survival:aft",
            "aft_loss_distribution": "logistic",
            "aft_loss_distribution_scale": 0.2,
        },
        {
            "objective": "survival:aft",
            "aft_loss_distribution": "extreme",
            "aft_loss_distribution_scale": 0.2,
        },
    ],
)
def test_a_far_group_is_split_off_though_its_loss_has_little_curvature(parameters):
    X = np.arange(2000)[:, None] % 10 == 0
    y = 1e5 ** X[:, 0] * np.random.default_rng(0).uniform(0.9, 1.1, 2000)
    fitted = BoskyRegressor(200, learning_rate=0.5, **parameters).fit(X, y)
    np.testing.assert_allclose(fitted.predict([[False], [True]]), [1, 1e5], rtol=0.05)


def test_exposure_enters_through_the_base_margin():
    random = np.random.default_rng(0)
    X, exposure = random.integers(2, size=(4000, 1)), random.uniform(0.1, 1, 4000)
    y = random.poisson(exposure * (0.2 + X[:, 0]))
    fitted = BoskyRegressor(200, objective="count:poisson").fit(X, y, base_margin=np.log(exposure))
    rates = np.bincount(X[:, 0], y) / np.bincount(X[:, 0], exposure)
    predicted = fitted.predict([[0], [1]], base_margin=np.log([3, 3]))
    np.testing.assert_allclose(predicted, 3 * rates, rtol=1e-3)


def test_counts_that_are_all_zero_predict_nearly_zero():
    assert 0 < BoskyRegressor(5, objective="count:poisson").fit(X, 0 * Y).predict(X).max() < 1e-3


@pytest.mark.parametrize("objective", ["reg:absoluteerror", "reg:pseudohubererror"])
def test_robust_losses_shrug_off_outliers(objective):
    X = np.arange(400)[:, None] % 2
    y = 10.0 * X[:, 0] + np.where(np.arange(400) < 4, 1e9, 0)
    fitted = BoskyRegressor(100, objective=objective).fit(X, y)
    np.testing.assert_allclose(fitted.predict([[0], [1]]), [0, 10], atol=0.2)


def test_a_leaf_is_the_weighted_quantile_of_its_rows():
    estimator, X, y, _ = make_case("quantiles", n_estimators=1, learning_rate=1.0, max_depth=3)
    weights = 1 + np.arange(len(y)) % 3
    leaves, margins = estimator.fit(X, y, weights).apply(X), estimator.predict_margin(X)
    for alpha, leaf_of, own in zip([0.2, 0.7], leaves.T, margins.T):
        for rows in leaf_of == np.unique(leaf_of)[:, None]:
            quantile = np.quantile(y[rows].repeat(weights[rows]), alpha, method="inverted_cdf")
            np.testing.assert_allclose(own[rows], quantile)


def test_quantiles_cover_their_share_and_never_cross():
    alphas = [0.1, 0.45, 0.5, 0.55, 0.9]
    estimator, X, y, _ = make_case(
        "quantiles", 3000, n_estimators=60, max_depth=3, quantile_alpha=alphas
    )
    _, X_new, y_new, _ = make_case("quantiles", 3000, seed=1)
    predictions = estimator.fit(X, y).predict(X_new)
    assert (np.diff(estimator.predict_margin(X_new)) < 0).any()
    assert (np.diff(predictions) >= 0).all()
    np.testing.assert_allclose((y_new[:, None] <= predictions).mean(axis=0), alphas, atol=0.04)


def test_quantiles_of_a_target_with_two_values():
    estimator = BoskyRegressor(100, objective="reg:quantileerror", quantile_alpha=0.5)
    np.testing.assert_allclose(estimator.fit(X, 1 * (Y > 1)).predict(X), Y > 1, atol=1e-3)


@pytest.mark.parametrize("name", ["two targets", "two medians", "two labels"])
def test_each_column_of_y_gets_the_trees_that_it_would_get_alone(name):
    estimator, X, y, _ = make_case(name, n_estimators=3, max_depth=3)
    together = estimator.fit(X, pd.DataFrame(y)).predict_margin(X)
    assert estimator.predict(X).shape == y.shape
    alone = [estimator.fit(X, column).predict_margin(X) for column in y.T]
    np.testing.assert_allclose(together.T, alone, atol=1e-6)


def test_a_label_that_no_row_has_is_still_a_label():
    y = np.stack([Y > 3, Y > 99, Y > -1], axis=1)
    fitted = BoskyClassifier(20).fit(X, y)
    np.testing.assert_array_equal(fitted.predict(X), y)
    np.testing.assert_array_equal(fitted.predict_proba(X).round(), y)


def test_plain_times_are_equal_bounds():
    estimator = BoskyRegressor(3, objective="survival:aft")
    expected = estimator.fit(X, 1 + Y).predict(X)
    frame = pd.DataFrame({"lower": 1 + Y, "upper": 1 + Y})
    np.testing.assert_array_equal(estimator.fit(X, frame).predict(X), expected)


def test_base_score_is_a_prediction_except_under_logitraw():
    assert BoskyRegressor(0, objective="reg:gamma", base_score=7).fit(X, 1 + Y).predict(X)[
        0
    ] == pytest.approx(7)
    raw = BoskyClassifier(0, objective="binary:logitraw", base_score=7).fit(X, Y > 3)
    assert raw.predict_margin(X)[0] == 7


def logistic(y, margins):
    return expit(margins) - y, expit(margins) * expit(-margins)


def multinomial(y, margins):
    shares = softmax(margins, axis=1)
    return shares - np.eye(3)[y], 2 * shares * (1 - shares)


@pytest.mark.parametrize(
    ("kind", "function", "n_classes"),
    [
        (BoskyRegressor, squared_error, 9),
        (BoskyClassifier, logistic, 2),
        (BoskyClassifier, multinomial, 3),
    ],
)
def test_a_function_gives_the_model_of_the_loss_that_it_states(kind, function, n_classes):
    _, X, y, _ = make_case("squared")
    y, weights = np.floor(y).astype(int) % n_classes, 1 + np.arange(len(y)) % 3
    own, built_in = (
        kind(4, max_depth=2, objective=objective, base_score=0.5).fit(X, y, weights)
        for objective in (function, None)
    )
    np.testing.assert_allclose(own.predict_margin(X), built_in.predict_margin(X), atol=1e-5)


def test_a_function_without_a_metric_warns_if_rounds_must_be_chosen():
    with pytest.warns(UserWarning, match="eval_metric"):
        BoskyRegressor(objective=squared_error).fit(X, Y)


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"objective": "count:poisson"}, Y - 1, "not be negative, but holds -1"),
        ({"objective": "reg:tweedie"}, Y - 1, "not be negative"),
        ({"objective": "reg:gamma"}, Y, "above 0"),
        ({"objective": "reg:squaredlogerror"}, Y - 1, "above -1"),
        ({"objective": "reg:logistic"}, Y, "from 0 to 1"),
        ({"objective": "survival:cox"}, -Y, "needs an event"),
        ({"objective": "survival:cox"}, np.c_[Y, Y], "one column"),
        ({"objective": "survival:aft"}, Y, "above 0"),
        ({"objective": "survival:aft"}, np.c_[2 + Y, 1 + Y], "no lower bound above"),
        ({"objective": "survival:aft"}, np.c_[Y, Y + np.nan], "NaN"),
        ({"objective": "survival:aft"}, np.c_[Y, Y, Y], "two columns"),
        ({"objective": "survival:aft"}, Y + np.inf, "finite"),
        ({"objective": "reg:quantileerror"}, Y, "needs quantile_alpha"),
        ({"objective": "reg:quantileerror", "quantile_alpha": [0.9, 0.1]}, Y, "must rise"),
        ({"objective": "reg:quantileerror", "quantile_alpha": 1}, Y, "between 0 and 1"),
        (
            {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]},
            np.c_[Y, Y],
            "one column",
        ),
        ({"objective": "reg:tweedie", "tweedie_variance_power": 2}, Y, "below 2"),
        ({"objective": "reg:pseudohubererror", "huber_slope": 0}, Y, "huber_slope"),
        ({"objective": "survival:aft", "aft_loss_distribution": "weibull"}, 1 + Y, "extreme"),
        ({"objective": "count:poisson", "base_score": 0}, Y, "base_score"),
        ({"objective": "rank:ndcg"}, Y, "objective"),
        ({"quantile_alpha": 0.5}, Y, "only for objective 'reg:quantileerror'"),
        ({"objective": "reg:gamma", "tweedie_variance_power": 1.5}, 1 + Y, "only for"),
        ({"objective": squared_error, "huber_slope": 1}, Y, "only for"),
        ({"ndcg_exp_gain": False}, Y, "only for"),
        ({"eval_metric": "mape"}, Y, "holds 0"),
        ({"objective": lambda y, m: (m[1:], m[1:])}, Y, "of shape"),
        ({"objective": lambda y, m: (m + np.nan, m)}, Y, "NaN"),
        ({"objective": lambda y, m: (m - y, 0 * m)}, Y, "no hessian above 0"),
    ],
)
def test_refusals(parameters, y, message):
    with pytest.raises(ValueError, match=message):
        BoskyRegressor(1, **parameters).fit(X, y)


def test_validation_targets_are_checked_too():
    with pytest.raises(ValueError, match=r"y of eval_set\[0\] must not be negative"):
        BoskyRegressor(1, objective="count:poisson").fit(X, Y, eval_set=[(X, -Y)])


def test_several_columns_of_many_classes_are_refused():
    with pytest.raises(ValueError, match="each must have two classes"):
        BoskyClassifier(1).fit(X, np.c_[Y, Y > 3])
