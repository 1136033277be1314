"""What all of bosky's estimators share: they keep a `Model`, and forward to it."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from bosky.data.schema import Schema
from bosky.model.model import Model

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _forward(
    method: Callable[Concatenate[Model, Arguments], Result],
) -> Callable[Concatenate["TreeEstimator", Arguments], Result]:
    """The same method for an estimator, whose `n_jobs` is then the default."""
    takes_threads = "n_jobs" in inspect.signature(method).parameters

    @functools.wraps(method)
    def call(self: "TreeEstimator", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if takes_threads:
            kwargs.setdefault("n_jobs", self.n_jobs)
        return method(self._model, *args, **kwargs)

    return call


class TreeEstimator(BaseEstimator):
    model_: Model
    n_jobs: int | None = None  # For predicting, in the estimators that have no such parameter.

    predict_interval = _forward(Model.predict_interval)
    shap_values = _forward(Model.shap_values)
    shap_interaction_values = _forward(Model.shap_interaction_values)
    explain = _forward(Model.explain)
    importance = _forward(Model.importance)
    partial_dependence = _forward(Model.partial_dependence)
    describe = _forward(Model.describe)
    to_text = _forward(Model.to_text)
    to_dot = _forward(Model.to_dot)
    to_frame = _forward(Model.to_frame)
    save = _forward(Model.save)
    export = _forward(Model.export)

    # These two are spelt out, since passing on *args would add a tenth to their time.

    def predict_one(self, row: Any) -> Any:
        """What `predict` gives for a dict from column names to values, or for a 1-D array."""
        return self._model.predict_one(row)

    def predict_proba_one(self, row: Any) -> Any:
        """What `predict_proba` gives for a dict from column names to values, or a 1-D array."""
        return self._model.predict_proba_one(row)

    def predict_margin(self, X: Any, *, base_margin: Any = None) -> NDArray[np.float64]:
        """Raw scores, before the link: (rows,) for one output, or else (rows, outputs)."""
        return self._model.predict_margin(X, base_margin=base_margin, n_jobs=self.n_jobs)

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf that each row reaches, as a node number within its tree: (rows, trees)."""
        return self._model.apply(X, n_jobs=self.n_jobs)

    def calibrate(
        self, X: Any, y: Any, sample_weight: Any = None, *, base_margin: Any = None
    ) -> Self:
        """Calibrate `predict_interval` on rows that training did not see. It replaces `model_`."""
        self.model_ = self._model.calibrate(
            X, y, sample_weight, base_margin=base_margin, n_jobs=self.n_jobs
        )
        return self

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
        self._keep_fit(model.schema, model.classes, model_=model, **attributes)

    def _keep_fit(self, schema: Schema, classes: Any, /, **attributes: Any) -> None:
        """Replace all that an earlier fit left, in one step, so that an interrupt loses nothing."""
        fitted = {"n_features_in_": len(schema), **attributes}
        if schema.named:
            fitted["feature_names_in_"] = np.array(schema.names, dtype=object)
        if classes is not None:
            fitted["classes_"] = copy.deepcopy(classes)
        others = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        self.__dict__ = others | fitted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
