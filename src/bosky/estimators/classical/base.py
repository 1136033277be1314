"""What the estimators that have scikit-learn's names share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from bosky.estimators.base import TreeEstimator


class ClassicalEstimator(TreeEstimator):
    @property
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """Which columns are categories, or None if none is."""
        mask = np.array([column.is_category for column in self._model.schema.columns])
        return mask if mask.any() else None

    @property
    def _has_classes(self) -> bool:
        return isinstance(self, ClassifierMixin)

    def _store(self, parameters: dict[str, Any]) -> None:
        """For `__init__`, given its `locals()`."""
        self.__dict__.update(item for item in parameters.items() if item[0] != "self")


class ClassicalEnsemble(ClassicalEstimator):
    """A sequence of its `estimators_`."""

    def __len__(self) -> int:
        self._check_fitted()
        return self.model_.n_rounds if hasattr(self, "model_") else len(self.estimators_)

    def __bool__(self) -> bool:
        return True  # Otherwise `if estimator` would ask an unfitted one for its length.

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        yield from self.estimators_


class LogProbabilityMixin:
    predict_proba: Any

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithms of `predict_proba`: -inf for a class that gets no share."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)
