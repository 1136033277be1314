"""Each peer's fastest way to predict, beside bosky's on the same trees.

bosky loads the file of XGBoost and that of LightGBM, and ONNX Runtime gets bosky's export of the
first. CatBoost has to grow its own, which are symmetric: as many, and as deep.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import bosky
from benchmarks.serving.cases import LEVELS, N_TREES, Case

Predict = Callable[[Any], Any]


class Entrant(NamedTuple):
    on_threads: Callable[[int], Predict]
    model: bosky.Model | None  # With the same trees, if bosky can have them.


def train_xgboost(case: Case, X: Any, y: np.ndarray, folder: Path) -> Entrant:
    import xgboost

    has_codes = case.has_categories and case.container == "array"
    types = ["c" if i < len(LEVELS) else "q" for i in range(X.shape[1])] if has_codes else None
    rows = xgboost.DMatrix(X, y, feature_types=types, enable_categorical=True)
    settings = {"max_depth": case.depth, "eta": 0.1}
    if case.container == "sparse":  # Its histograms of so many columns would take minutes.
        settings |= {"tree_method": "exact", "colsample_bytree": 0.1}
    booster = xgboost.train(settings, rows, N_TREES)
    booster.save_model(folder / "xgboost.ubj")

    def on_threads(n_threads: int) -> Predict:
        booster.set_param("nthread", n_threads)
        if case.container == "sparse":  # It predicts in place from CSR alone.
            return lambda X: booster.inplace_predict(X.tocsr())
        return booster.inplace_predict

    # To XGBoost, an absent entry is missing.
    missing = 0 if case.container == "sparse" else None
    return Entrant(on_threads, bosky.load(folder / "xgboost.ubj", missing=missing))


def train_lightgbm(case: Case, X: Any, y: np.ndarray, folder: Path) -> Entrant:
    import lightgbm

    has_codes = case.has_categories and case.container == "array"
    rows = lightgbm.Dataset(
        X, y, categorical_feature=[*range(len(LEVELS))] if has_codes else "auto"
    )
    settings = {"max_depth": case.depth, "num_leaves": 2**case.depth, "min_data_in_leaf": 5}
    if case.container == "sparse":
        settings |= {"feature_fraction": 0.1, "max_bin": 15, "enable_bundle": False}
    booster = lightgbm.train(settings | {"verbose": -1, "force_col_wise": True}, rows, N_TREES)
    booster.save_model(folder / "lightgbm.txt")

    def on_threads(n_threads: int) -> Predict:
        if case.container == "sparse":  # From CSC, it takes time for every cell.
            return lambda X: booster.predict(X.tocsr(), num_threads=n_threads)
        return lambda X: booster.predict(X, num_threads=n_threads)

    return Entrant(on_threads, bosky.load(folder / "lightgbm.txt"))


def train_catboost(case: Case, X: Any, y: np.ndarray, folder: Path) -> Entrant | None:
    """Only where it takes the table as it is, and grows its trees in seconds."""
    import catboost

    if case.has_categories or case.container == "sparse" or case.depth > 8:
        return None
    settings = {"depth": case.depth, "learning_rate": 0.1, "allow_writing_files": False}
    booster = catboost.CatBoostRegressor(N_TREES, verbose=0, **settings).fit(X, y)
    return Entrant(lambda n_threads: lambda X: booster.predict(X, thread_count=n_threads), None)


def export_to_onnx(model: bosky.Model, folder: Path) -> Entrant:
    import onnxruntime

    model.export(folder / "model.onnx")

    def on_threads(n_threads: int) -> Predict:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = n_threads
        session = onnxruntime.InferenceSession(folder / "model.onnx", options)
        (name,) = (one.name for one in session.get_inputs())
        return lambda X: session.run(None, {name: X.astype(np.float64)})[0]

    return Entrant(on_threads, model)


def to_numbers(X: Any) -> np.ndarray:
    """A frame as the array of numbers and codes that LightGBM reads fastest."""
    if not isinstance(X, pd.DataFrame):
        return X
    codes = {name: X[name].cat.codes.where(X[name].notna()) for name in X.select_dtypes("category")}
    return np.ascontiguousarray(X.assign(**codes), np.float32)


TRAINERS = {"xgboost": train_xgboost, "lightgbm": train_lightgbm, "catboost": train_catboost}
