"""The least that each peer needs done to a frame with text. It is done on the clock."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.classical.inputs import to_numbers

FILLER = -1.0  # For a library that takes no missing value. It lies below every other value.


class Conversions:
    """Learns the levels of the training table. Arrays and sparse matrices pass unchanged."""

    def __init__(self, has_categories: bool, has_gaps: bool = True) -> None:
        self._has_categories, self._has_gaps = has_categories, has_gaps
        self._dtypes: dict[str, Any] = {}

    def learn(self, X: Any) -> Any:
        if not isinstance(X, pd.DataFrame):
            return X
        X = X.astype(dict.fromkeys(X.select_dtypes("str"), "category"))
        self._dtypes = X.select_dtypes("category").dtypes.to_dict()
        return self._finish(X)

    def table(self, X: Any) -> Any:
        if not isinstance(X, pd.DataFrame):
            return X
        # Looking up only the distinct words is several times as fast as `astype` with the levels.
        known = {
            name: X[name].astype("category").cat.set_categories(dtype.categories)
            for name, dtype in self._dtypes.items()
        }
        return self._finish(X.assign(**known))

    def row_reader(self) -> Callable[[Any], Any]:
        """From what `predict_one` takes to a table of one row, with no frame in between."""
        codes = {
            name: {level: code for code, level in enumerate(dtype.categories)}
            for name, dtype in self._dtypes.items()
        }

        def read(row: Any) -> Any:
            if not isinstance(row, dict):
                return row[None] if row.ndim == 1 else row
            cells = [codes[key].get(x, np.nan) if key in codes else x for key, x in row.items()]
            return self._fill(np.array([cells], np.float32))

        return read

    def _finish(self, X: pd.DataFrame) -> Any:
        return X if self._has_categories else self._fill(to_numbers(X))

    def _fill(self, numbers: np.ndarray) -> np.ndarray:
        return numbers if self._has_gaps else np.where(np.isnan(numbers), FILLER, numbers)
