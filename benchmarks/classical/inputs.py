"""Each table in the form that a library needs, prepared off the clock."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.utils import get_tags

from benchmarks.datasets import Dataset


def prepare_input(library: str, estimator: Any, data: Dataset) -> Dataset:
    if library == "ydf":
        return convert(data, to_text_frame)
    if library.startswith("bosky") or not isinstance(data.X_train, pd.DataFrame):
        return data
    data = convert(data, to_numbers)
    # Given a missing value, scikit-learn-intelex would hand the work on to scikit-learn.
    if library == "intelex" or not get_tags(estimator).input_tags.allow_nan:
        data = convert(data, SimpleImputer(strategy="median").fit(data.X_train).transform)
    return data


def convert(data: Dataset, change: Callable[[Any], Any]) -> Dataset:
    return replace(data, X_train=change(data.X_train), X_test=change(data.X_test))


def to_numbers(frame: pd.DataFrame) -> np.ndarray:
    """Categories become ordinal codes, and everything float32, which scikit-learn works in."""
    categories = frame.select_dtypes("category").items()
    codes = {name: column.cat.codes.where(column.notna()) for name, column in categories}
    return np.ascontiguousarray(frame.assign(**codes).to_numpy(np.float32, na_value=np.nan))


def to_text_frame(X: Any) -> pd.DataFrame:
    """YDF takes strings as categories, and the empty string as missing."""
    frame = pd.DataFrame(X).rename(columns=str)
    categories = frame.select_dtypes("category").items()
    text = {name: column.astype("string").fillna("").astype(object) for name, column in categories}
    return frame.assign(**text)
