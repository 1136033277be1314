"""XGBoost's scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from bosky.data.source import is_frame
from bosky.data.values import Array
from bosky.model.links import softmax
from bosky.xgb.conventions import prefers_keywords
from bosky.xgb.matrix import DMatrix
from bosky.xgb.wrapper import Range, XGBModel
from bosky.xgb.wrapper_functions import split_metrics

__all__ = [
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
]


class XGBRegressor(RegressorMixin, XGBModel):
    """Boosted trees for one or several numeric targets."""

    _estimator_type = "regressor"

    @prefers_keywords
    def __init__(self, *, objective: Any = "reg:squarederror", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class XGBClassifier(ClassifierMixin, XGBModel):
    """Boosted trees for the classes 0, 1, 2 and so on, or for several columns of 0 and 1."""

    _estimator_type = "classifier"

    @prefers_keywords
    def __init__(self, *, objective: Any = "binary:logistic", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    @property
    def n_classes_(self) -> int:
        return max(int(self._model_shape()["num_class"]), 2)

    @property
    def classes_(self) -> Array:
        return np.arange(self.n_classes_)

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Range = None,
    ) -> Array:
        """(rows, classes); or with several columns of labels, each one's chance of 1."""
        gives_labels = self.get_booster().objective == "multi:softmax"
        values = self._predict(X, gives_labels, validate_features, base_margin, iteration_range)
        if gives_labels:
            return softmax(values).astype(np.float32)
        return values if values.ndim == 2 else np.column_stack([1 - values, values])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _fit(self, X: Any, y: Any, *others: Any) -> Self:
        classes = np.unique(np.asarray(y))
        if classes.tolist() != list(range(len(classes))):
            raise ValueError(
                f"Invalid classes in y: {classes}. They must be {np.arange(len(classes))}. "
                "Encode them, or use bosky.BoskyClassifier, which takes any labels."
            )
        return super()._fit(X, y, *others)

    def _choose_objective(self, dtrain: DMatrix) -> dict[str, Any]:
        n_classes = int(dtrain.get_label().max(initial=1)) + 1
        name = self.objective if isinstance(self.objective, str) else "binary:logistic"
        if n_classes == 2 and not name.startswith("multi:"):
            return {"objective": name}
        return {
            "objective": name if name == "multi:softmax" else "multi:softprob",
            "num_class": max(n_classes, self.get_params().get("num_class") or 0),
        }

    def _decide(self, predictions: Array) -> Array:
        name = self._Booster.objective
        if name == "multi:softmax":
            return predictions.astype(np.int32)
        if name == "multi:softprob":
            return np.asarray(predictions.argmax(axis=1))
        is_second = predictions > (0 if name == "binary:logitraw" else 0.5)
        return is_second.astype(np.int64 if predictions.ndim == 1 else np.float64)


class _Forest(XGBModel):
    """One round of `n_estimators` trees."""

    @prefers_keywords
    def __init__(
        self,
        *,
        learning_rate: float = 1.0,
        subsample: float = 0.8,
        colsample_bynode: float = 0.8,
        reg_lambda: float = 1e-5,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"subsample": subsample, "colsample_bynode": colsample_bynode}
        super().__init__(learning_rate=learning_rate, reg_lambda=reg_lambda, **kwargs)

    def get_xgb_params(self) -> dict[str, Any]:
        return super().get_xgb_params() | {"num_parallel_tree": super().get_num_boosting_rounds()}

    def get_num_boosting_rounds(self) -> int:
        if self.early_stopping_rounds is not None or self.callbacks is not None:
            raise NotImplementedError(
                "A forest has one round: no early stopping, and no callbacks."
            )
        return 1


class XGBRFRegressor(_Forest, XGBRegressor):
    """A random forest for numeric targets: one round of `n_estimators` trees."""


class XGBRFClassifier(_Forest, XGBClassifier):
    """A random forest for classes: one round of `n_estimators` trees for each."""


class XGBRanker(XGBModel):
    """Boosted trees that order the rows of a query. A frame may have its queries as "qid"."""

    _estimator_type = "ranker"

    @prefers_keywords
    def __init__(self, *, objective: str = "rank:ndcg", **kwargs: Any) -> None:
        if not (isinstance(objective, str) and objective.startswith("rank:")):
            raise ValueError(f"XGBRanker takes only the objectives 'rank:...', not {objective!r}.")
        super().__init__(objective=objective, **kwargs)

    @prefers_keywords
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        eval_group: Any = None,
        eval_qid: Any = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        feature_weights: Any = None,
    ) -> Self:
        """Give each query's size as `group`, or each row's sorted `qid`. Weights are by query."""
        fields = {
            "group": (group, eval_group),
            "qid": (qid, eval_qid),
            "weight": (sample_weight, sample_weight_eval_set),
            "base_margin": (base_margin, base_margin_eval_set),
        }
        return self._fit(X, y, eval_set, fields, verbose, xgb_model, feature_weights)

    def score(self, X: Any, y: Any) -> float:
        """The last metric, for a frame with a column "qid"."""
        booster, (_, metric) = self.get_booster(), split_metrics(self.eval_metric, by_query=True)
        if stop := self._choose_rounds(None)[1]:
            booster = booster[:stop]
        return booster.score_sets([(self._read(X, label=y), "eval")], metric, True)[-1][-1]

    def _read(self, X: Any, **info: Any) -> DMatrix:
        X, queries = _split_queries(X)
        if queries is not None and info.get("qid") is not None:
            raise ValueError("X has a column `qid`, so give no `qid` beside it.")
        info["qid"] = info.get("qid") if queries is None else queries
        if "label" in info and info["qid"] is None and info.get("group") is None:
            raise ValueError("Either `group` or `qid` must be given, unless X has a column `qid`.")
        return super()._read(X, **info if "label" in info else {})

    def _predict(self, X: Any, *others: Any) -> Array:
        return super()._predict(_split_queries(X)[0], *others)


def _split_queries(X: Any) -> tuple[Any, Any]:
    if not (is_frame(X) and hasattr(X, "iloc") and "qid" in X.columns):
        return X, None
    return X.drop(columns="qid"), X["qid"]
