"""What is timed. A script takes a module with XGBoost's interface, and returns the call to time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

import bosky
from benchmarks.datasets import Dataset

Call = Callable[[], object]


def parameters(threads: int) -> dict[str, Any]:
    return {"objective": "binary:logistic", "learning_rate": 0.1, "n_jobs": threads}


def native_estimator(threads: int, rounds: int) -> Any:
    """With XGBoost's defaults."""
    same = {"max_depth": 6, "min_child_weight": 1, "reg_lambda": 1, "pruning": "pre"}
    return bosky.BoskyClassifier(rounds, **parameters(threads), **same, verbose=0)


def with_categories(data: Dataset) -> Dataset:
    """Every fourth column becomes a category of about 25 levels."""

    def convert(X: np.ndarray) -> pd.DataFrame:
        frame = pd.DataFrame(X).add_prefix("x")
        for name in frame.columns[::4]:
            frame[name] = pd.Categorical((frame[name] * 5).clip(-12, 12).astype(int))
        return frame

    return replace(data, X_train=convert(data.X_train), X_test=convert(data.X_test))


def fit(xgb: Any, data: Dataset, threads: int, rounds: int) -> Call:
    if xgb is bosky:
        estimator = native_estimator(threads, rounds)
        if issparse(data.X_train):  # To XGBoost an absent entry is missing.
            estimator.set_params(missing=0)
    else:
        estimator = xgb.XGBClassifier(n_estimators=rounds, **parameters(threads))
    return lambda: estimator.fit(data.X_train, data.y_train)


def train_and_score(xgb: Any, data: Dataset, threads: int, rounds: int) -> Call:
    n_scored = len(data.y_train) // 4
    X, y = data.X_test[:n_scored], data.y_test[:n_scored]
    if xgb is bosky:
        estimator = native_estimator(threads, rounds)
        return lambda: estimator.fit(data.X_train, data.y_train, eval_set=[(X, y)])

    def call() -> object:
        dtrain = xgb.QuantileDMatrix(data.X_train, data.y_train, nthread=threads)
        evals = [(xgb.QuantileDMatrix(X, y, ref=dtrain, nthread=threads), "test")]
        return xgb.train(parameters(threads), dtrain, rounds, evals=evals, verbose_eval=False)

    return call


def update(xgb: Any, data: Dataset, threads: int, rounds: int) -> Call:
    if xgb is bosky:
        return fit(xgb, data, threads, rounds)

    def call() -> object:
        dtrain = xgb.QuantileDMatrix(data.X_train, data.y_train, nthread=threads)
        booster = xgb.Booster(parameters(threads), [dtrain])
        for number in range(rounds):
            booster.set_param("learning_rate", 0.1 * 0.999**number)
            booster.update(dtrain, number)
        return booster.reset()

    return call


def fit_custom(xgb: Any, data: Dataset, threads: int, rounds: int) -> Call:
    def objective(labels: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = 1 / (1 + np.exp(-margins))
        return shares - labels, shares * (1 - shares)

    estimator = fit(xgb, data, threads, 1)()
    estimator.set_params(objective=objective, n_estimators=rounds)
    return lambda: estimator.fit(data.X_train, data.y_train)


def cv(xgb: Any, data: Dataset, threads: int, rounds: int) -> Call:
    X, y = data.X_train, data.y_train
    if xgb is bosky:
        return lambda: bosky.cv(native_estimator(threads, rounds), X, y, 3)
    return lambda: xgb.cv(parameters(threads), xgb.DMatrix(X, y, nthread=threads), rounds, nfold=3)


def predict_proba(xgb: Any, data: Dataset, threads: int, rounds: int) -> Call:
    fitted = fit(xgb, data, threads, rounds)()
    return lambda: fitted.predict_proba(data.X_test)


def predict_matrix(xgb: Any, data: Dataset, threads: int, rounds: int) -> Call:
    if xgb is bosky:
        return predict_proba(xgb, data, threads, rounds)
    booster = fit(xgb, data, threads, rounds)().get_booster()
    return lambda: booster.predict(xgb.DMatrix(data.X_test, nthread=threads))


def predict_rows(xgb: Any, data: Dataset, threads: int, rounds: int) -> Call:
    """A thousand calls of one row each."""
    fitted, rows = fit(xgb, data, threads, rounds)(), data.X_test[:1000, None]
    predict = fitted.predict_proba if xgb is bosky else fitted.get_booster().inplace_predict
    return lambda: list(map(predict, rows))


def explain(xgb: Any, data: Dataset, threads: int, rounds: int) -> Call:
    fitted, X = fit(xgb, data, threads, rounds)(), data.X_test[:1000]
    if xgb is bosky:
        return lambda: fitted.model_.shap_values(X, n_jobs=threads)
    return lambda: fitted.get_booster().predict(xgb.DMatrix(X, nthread=threads), pred_contribs=True)
