"""For each objective: its name in every library, targets that suit it, and a loss on test rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import expit, logsumexp
from sklearn import metrics

ALPHAS = np.array([0.1, 0.5, 0.9])
QUERY_ROWS = 40


@dataclass(frozen=True)
class Task:
    objective: str  # In XGBoost and bosky.
    draw: Callable[[np.ndarray, np.random.Generator], np.ndarray]  # From three signals a row.
    loss: Callable[[Any, np.ndarray], float]  # Of test rows and their margins. Lower is better.
    lightgbm: str | None = None
    scikit_learn: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    kind: str = "Regressor"
    validates: bool = False  # Whether each round is scored on an `eval_set`.
    metric: str | None = None
    n_classes: int = 0  # Where a library needs to be told.


def noisy(signals, random):
    return signals[:, 0] + random.standard_t(3, len(signals)) / 2


def amounts(signals, random, shape=2.0):
    return random.gamma(shape, np.exp(signals[:, 0]) / shape).clip(1e-30)


def counts(signals, random):
    return random.poisson(np.exp(signals[:, 0])).astype(float)


def claims(signals, random):
    """Mostly zero, and otherwise heavy-tailed."""
    return random.poisson(np.exp(signals[:, 0] - 2)) * random.lognormal(0, 1.5, len(signals))


def labels(signals, random):
    return 1 * (random.random(signals.shape) < expit(signals))


def label(signals, random):
    return labels(signals, random)[:, 0]


def classes(signals, random):
    return np.argmax(signals + random.gumbel(size=signals.shape), axis=1)


def grades(signals, random):
    return np.digitize(noisy(signals, random), [0, 0.7, 1.3, 2])


def signed_times(signals, random):
    times, ends = random.exponential(np.exp(-signals[:, 0])), random.exponential(2, len(signals))
    return np.where(times < ends, times, -ends)


def to_bounds(times):
    return np.stack([abs(times), np.where(times > 0, times, np.inf)], axis=1)


def on_margins(score, link=lambda margins: margins, **options):
    return lambda rows, margins: score(rows.y, link(margins), **options)


def squared_log(rows, margins):
    return metrics.root_mean_squared_log_error(rows.y, margins.clip(0))


def pseudo_huber(rows, margins):
    return np.mean(np.hypot(1, margins - rows.y) - 1)


def pinball(rows, margins, alphas=ALPHAS):
    errors = rows.y[:, None] - margins.reshape(len(margins), -1)
    return np.mean(np.maximum(alphas * errors, (alphas - 1) * errors))


def log_loss(rows, margins):
    return np.mean(np.logaddexp(0, margins) - rows.y * margins)


def softmax_loss(rows, margins):
    return np.mean(logsumexp(margins, axis=1) - margins[np.arange(len(margins)), rows.y])


def hinge(rows, margins):
    return np.mean((margins > 0) != rows.y)


def cox(rows, margins):
    """The mean negative log of Breslow's partial likelihood."""
    order = np.argsort(-abs(rows.y))
    last_tie = np.searchsorted(-abs(rows.y[order]), -abs(rows.y), side="right") - 1
    return np.mean((np.logaddexp.accumulate(margins[order])[last_tie] - margins)[rows.y > 0])


def failure(rows, margins):
    u = np.log(rows.y[:, 0]) - margins
    return -np.mean(np.where(np.isinf(rows.y[:, 1]), stats.norm.logsf(u), stats.norm.logpdf(u)))


def missed_gain(rows, margins):
    """1 - NDCG@10."""
    cuts = np.flatnonzero(np.diff(rows.qid)) + 1
    queries = zip(np.split(2.0**rows.y - 1, cuts), np.split(margins, cuts), strict=True)
    scores = [metrics.ndcg_score([y], [own], k=10) for y, own in queries if len(y) > 1 and y.any()]
    return 1 - np.mean(scores)


RMSE = on_margins(metrics.root_mean_squared_error)
GAMMA = on_margins(metrics.mean_gamma_deviance, np.exp)
POISSON = on_margins(metrics.mean_poisson_deviance, np.exp)
TWEEDIE = on_margins(metrics.mean_tweedie_deviance, np.exp, power=1.5)
MAE = on_margins(metrics.mean_absolute_error)
CLASSIFIER, RANKER = {"kind": "Classifier"}, {"kind": "Ranker"}
VALIDATED = {"validates": True}

TASKS = {
    "squared-log": Task("reg:squaredlogerror", amounts, squared_log),
    "pseudo-huber": Task(
        "reg:pseudohubererror", noisy, pseudo_huber, parameters={"huber_slope": 1}
    ),
    "absolute": Task("reg:absoluteerror", noisy, MAE, "l1", "absolute_error"),
    "quantile": Task(
        "reg:quantileerror",
        noisy,
        lambda rows, margins: pinball(rows, margins, 0.9),
        "quantile",
        "quantile",
        {"quantile_alpha": 0.9},
    ),
    "3-quantiles": Task("reg:quantileerror", noisy, pinball, parameters={"quantile_alpha": ALPHAS}),
    "shares": Task("reg:logistic", lambda *given: expit(noisy(*given)), log_loss, "cross_entropy"),
    "hinge": Task("binary:hinge", label, hinge, **CLASSIFIER),
    "poisson": Task("count:poisson", counts, POISSON, "poisson", "poisson"),
    "gamma": Task("reg:gamma", lambda *given: amounts(*given, 0.3), GAMMA, "gamma", "gamma"),
    "tweedie": Task("reg:tweedie", claims, TWEEDIE, "tweedie"),
    "cox": Task("survival:cox", signed_times, cox),
    "aft": Task("survival:aft", lambda *given: to_bounds(signed_times(*given)), failure),
    "3-targets": Task("reg:squarederror", lambda signals, random: random.normal(signals), RMSE),
    "3-labels": Task("binary:logistic", labels, log_loss, **CLASSIFIER),
    "pairwise": Task("rank:pairwise", grades, missed_gain, **RANKER),
    "ndcg": Task("rank:ndcg", grades, missed_gain, "lambdarank", **RANKER),
    "map": Task("rank:map", label, missed_gain, **RANKER),
    "validated-rmse": Task("reg:squarederror", noisy, RMSE, "l2", **VALIDATED),
    "validated-logloss": Task(
        "binary:logistic", label, log_loss, "binary", **CLASSIFIER, **VALIDATED
    ),
    "validated-auc": Task(
        "binary:logistic", label, log_loss, "binary", metric="auc", **CLASSIFIER, **VALIDATED
    ),
    "validated-mlogloss": Task(
        "multi:softprob",
        classes,
        softmax_loss,
        "multiclass",
        n_classes=3,
        **CLASSIFIER,
        **VALIDATED,
    ),
    "validated-ndcg": Task("rank:ndcg", grades, missed_gain, "lambdarank", **RANKER, **VALIDATED),
}
