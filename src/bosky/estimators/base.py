"""What all of bosky's estimators share: they keep a `Model`, and forward to it."""

import copy
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from bosky.model.model import Model


class TreeEstimator(BaseEstimator):
    model_: Model
    n_jobs: int | None = None  # For predicting, in the estimators that have no such parameter.

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf that each row reaches, as a node number within its tree: (rows, trees)."""
        return self._model.apply(X, n_jobs=self.n_jobs)

    def importance(self, kind: str = "gain") -> dict[str, float]:
        """Each column's total "gain", "cover" or number of "splits"."""
        return self._model.importance(kind)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `bosky.load`."""
        self._model.save(path)

    def to_text(self, tree: int = 0, *, max_depth: int | None = None, digits: int = 6) -> str:
        """One tree's rules, with the names of columns, levels and classes."""
        return self._model.to_text(tree, max_depth=max_depth, digits=digits)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the total gain."""
        gains = np.maximum(list(self.importance().values()), 0.0)
        return np.asarray(gains / (gains.sum() or 1.0))

    @property
    def _model(self) -> Model:
        self._check_fitted()
        return self.model_

    def _check_fitted(self) -> None:
        if not hasattr(self, "model_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")

    def _keep(self, model: Model, **attributes: Any) -> None:
        """Replace all that an earlier fit left, in one step, so that an interrupt loses nothing."""
        fitted = {"model_": model, "n_features_in_": len(model.schema), **attributes}
        if model.schema.named:
            fitted["feature_names_in_"] = np.array(model.schema.names, dtype=object)
        if model.classes is not None:
            fitted["classes_"] = copy.deepcopy(model.classes)
        others = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = others | fitted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
