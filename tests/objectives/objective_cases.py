"""Each objective's parameters, and a small table that suits it."""

import numpy as np
from scipy.special import expit

from bosky import BoskyClassifier, BoskyRanker, BoskyRegressor

AFT = {"objective": "survival:aft", "aft_loss_distribution_scale": 0.7}
QUERY_ROWS = 12


def squared_error(y, margins, **_):
    return margins - y, np.ones_like(margins)


def _bounds(signal, random):
    """Exact times, and times censored on the right, on the left and on both sides."""
    times, kind = np.exp(signal + random.normal(size=len(signal)) / 2), np.arange(len(signal)) % 5
    lower = times * np.array([1, 1, 0.8, 0, 0.7])[kind]
    return np.stack([lower, times * np.array([1, 1, np.inf, 1.2, 1.5])[kind]], axis=1)


def _signed_times(signal, random):
    times = np.ceil(20 * random.exponential(np.exp(-signal)))
    return times * random.choice([1, 1, -1], len(signal))


def _noisy(signal, random):
    return signal + random.normal(size=len(signal)) / 2


def _amounts(signal, random):
    return random.gamma(3, np.exp(signal))


def _claims(signal, random):
    return random.gamma(random.poisson(np.exp(signal)))


def _labels(signal, random):
    return 1 * (_noisy(signal, random) > 0)


def _grades(signal, random):
    return np.digitize(_noisy(signal, random), [-0.5, 0.5])


def _twice(draw):
    return lambda *arguments: np.stack([draw(*arguments), draw(*arguments)], axis=1)


def _regressor(objective, draw, **parameters):
    return BoskyRegressor, {"objective": objective, **parameters}, draw


# The estimator, its parameters, and how to draw targets whose margins rise with a signal.
CASES = {
    "squared": _regressor("reg:squarederror", _noisy),
    "squared log": _regressor("reg:squaredlogerror", _amounts),
    "pseudo-Huber": _regressor("reg:pseudohubererror", _noisy),
    "absolute": _regressor("reg:absoluteerror", _noisy),
    "quantiles": _regressor("reg:quantileerror", _noisy, quantile_alpha=[0.2, 0.7]),
    "shares": _regressor("reg:logistic", lambda *arguments: expit(_noisy(*arguments))),
    "Poisson": _regressor("count:poisson", lambda signal, random: random.poisson(np.exp(signal))),
    "gamma": _regressor("reg:gamma", _amounts),
    "Tweedie": _regressor("reg:tweedie", _claims, tweedie_variance_power=1.3),
    "Cox": _regressor("survival:cox", _signed_times),
    "AFT normal": (BoskyRegressor, AFT, _bounds),
    "AFT logistic": (BoskyRegressor, AFT | {"aft_loss_distribution": "logistic"}, _bounds),
    "AFT extreme": (BoskyRegressor, AFT | {"aft_loss_distribution": "extreme"}, _bounds),
    "two targets": _regressor(None, _twice(_noisy)),
    "two medians": _regressor("reg:absoluteerror", _twice(_noisy)),
    "function": _regressor(squared_error, _noisy, eval_metric="rmse"),
    "logitraw": (BoskyClassifier, {"objective": "binary:logitraw"}, _labels),
    "hinge": (BoskyClassifier, {"objective": "binary:hinge"}, _labels),
    "two labels": (BoskyClassifier, {}, _twice(_labels)),
    "pairwise": (BoskyRanker, {"objective": "rank:pairwise"}, _grades),
    "NDCG": (BoskyRanker, {"objective": "rank:ndcg"}, _grades),
    "MAP": (BoskyRanker, {"objective": "rank:map"}, _labels),
}


def make_case(name, n_rows=300, seed=0, **parameters):
    """An estimator, X, y, and any other arguments of `fit`."""
    kind, own, draw = CASES[name]
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 3))
    y = draw(0.7 * X[:, 0] + np.sin(3 * X[:, 0]) / 2 + X[:, 1] / 2, random)
    others = (
        {"qid": np.arange(n_rows) % max(1, n_rows // QUERY_ROWS)} if kind is BoskyRanker else {}
    )
    return kind(**own | parameters), X, y, others
