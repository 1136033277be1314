"""The parameters of XGBoost's scikit-learn estimators."""

import inspect
import math
from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from bosky.xgb.conventions import prefers_keywords
from bosky.xgb.core import Booster
from bosky.xgb.wrapper_functions import split_metrics

DEFAULT_ROUNDS = 100
# The estimator acts on these itself, and passes all the others to its booster.
_OWN = {
    *("n_estimators", "early_stopping_rounds", "callbacks", "importance_type"),
    *("missing", "enable_categorical", "feature_types", "feature_weights"),
}
# These describe the next fit, and must not change the model of the last one.
_OF_THE_MODEL = {"objective", "base_score", "num_class", "random_state"}


class Parameterised(BaseEstimator):
    _Booster: Booster

    @prefers_keywords
    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        learning_rate: float | None = None,
        n_estimators: int | None = None,
        verbosity: int | None = None,
        objective: Any = None,
        booster: str | None = None,
        tree_method: str | None = None,
        n_jobs: int | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: float | list[float] | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        missing: float = math.nan,
        num_parallel_tree: int | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str | None = None,
        device: str | None = None,
        validate_parameters: bool | None = None,
        enable_categorical: bool = True,
        feature_types: list[str] | None = None,
        feature_weights: Any = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        multi_strategy: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Any = None,
        **kwargs: Any,
    ) -> None:
        given = dict(locals())
        for name in _list_parameters(Parameterised.__mro__):
            setattr(self, name, given[name])
        if kwargs:
            self.kwargs = kwargs

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return _list_parameters(cls.__mro__)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With those that were given as `**kwargs`."""
        return dict(super().get_params(deep), **vars(self).get("kwargs", {}))

    def set_params(self, **params: Any) -> Self:
        """A name that is not in the signature joins the `kwargs`."""
        for name, value in params.items():
            if name in self._get_param_names():
                setattr(self, name, value)
            else:
                self.kwargs = vars(self).get("kwargs", {}) | {name: value}
        if self.__sklearn_is_fitted__():
            passed = {k: v for k, v in params.items() if k not in _OWN | _OF_THE_MODEL}
            names = split_metrics(params.get("eval_metric"), by_query=False)[0]
            self._Booster.set_param(passed | {"eval_metric": names or None})
        return self

    def get_xgb_params(self) -> dict[str, Any]:
        """The parameters for `train`. A random generator is drawn from, for a seed."""
        params = self.get_params(deep=False)
        params = {k: v for k, v in params.items() if k not in _OWN and not callable(v)}
        if isinstance(self.random_state, np.random.RandomState | np.random.Generator):
            params["random_state"] = int.from_bytes(self.random_state.bytes(4)) >> 1
        return params

    def get_num_boosting_rounds(self) -> int:
        return DEFAULT_ROUNDS if self.n_estimators is None else int(self.n_estimators)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_Booster")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.no_validation = tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.input_tags.categorical = tags.input_tags.string = self.enable_categorical
        return tags


@cache
def _list_parameters(ancestry: tuple[type, ...]) -> list[str]:
    """Those of every constructor, since a subclass passes the rest up as `**kwargs`."""
    classes = [cls for cls in ancestry if issubclass(cls, Parameterised)]
    signatures = [inspect.signature(cls.__init__).parameters.values() for cls in classes]
    named = {x.name for own in signatures for x in own if "VAR" not in x.kind.name}
    return sorted(named - {"self"})
