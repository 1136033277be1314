"""`XGBModel`: what XGBoost's scikit-learn estimators share."""

import json
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from bosky.data.values import Array
from bosky.xgb.booster_files import FileName
from bosky.xgb.callback import EvalsLog
from bosky.xgb.conventions import XGBoostError, prefers_keywords
from bosky.xgb.core import Booster
from bosky.xgb.features import CATEGORY, read_features
from bosky.xgb.matrix import DMatrix
from bosky.xgb.quantile_matrix import QuantileDMatrix
from bosky.xgb.tables import default_names
from bosky.xgb.training import train
from bosky.xgb.wrapper_functions import adapt_objective, split_metrics
from bosky.xgb.wrapper_parameters import Parameterised

Range = tuple[int, int] | None


class XGBModel(Parameterised):
    """Boosted trees, with XGBoost's parameters. None leaves one at XGBoost's default.

    After early stopping, predictions use the rounds up to `best_iteration`.
    """

    _estimator_type: ClassVar[str | None] = None
    evals_result_: EvalsLog

    @prefers_keywords
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        verbose: bool | int | None = True,
        xgb_model: Any = None,
        sample_weight_eval_set: Any = None,
        base_margin_eval_set: Any = None,
        feature_weights: Any = None,
    ) -> Self:
        """Learn from a table, after the rounds of `xgb_model` if it is given."""
        fields = {
            "weight": (sample_weight, sample_weight_eval_set),
            "base_margin": (base_margin, base_margin_eval_set),
        }
        return self._fit(X, y, eval_set, fields, verbose, xgb_model, feature_weights)

    @prefers_keywords
    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: Range = None,
    ) -> Array:
        values = self._predict(X, output_margin, validate_features, base_margin, iteration_range)
        return values if output_margin else self._decide(values)

    def apply(self, X: Any, iteration_range: Range = None) -> Array:
        """The leaf that each row reaches in each tree."""
        rounds = self._choose_rounds(iteration_range)
        return self._Booster.predict(self._read(X), pred_leaf=True, iteration_range=rounds)

    def get_booster(self) -> Booster:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted: fit it, or load a model."
            )
        return self._Booster

    def evals_result(self) -> EvalsLog:
        if not getattr(self, "evals_result_", None):
            raise XGBoostError("There are no scores, since fit had no `eval_set`.")
        return self.evals_result_

    def save_model(self, fname: FileName) -> None:
        """Write a file that XGBoost loads too. It has the model, but not the parameters."""
        booster = self.get_booster().copy()
        booster.set_attr(scikit_learn=json.dumps({"_estimator_type": self._estimator_type}))
        booster.save_model(fname)

    def load_model(self, fname: FileName | bytearray) -> None:
        booster = Booster({"n_jobs": self.n_jobs}, model_file=fname)
        kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
        if kind not in (None, self._estimator_type):
            raise TypeError(f"The file holds a {kind}, which {type(self).__name__} is not.")
        booster.set_attr(scikit_learn=None)
        learner = json.loads(booster.save_config())["learner"]
        self._Booster, self.feature_types = booster, booster.feature_types
        self.objective = learner["objective"]["name"]
        self.booster = learner["gradient_booster"]["name"]
        self.base_score = self.intercept_.tolist()
        if CATEGORY in (self.feature_types or ()):
            self.enable_categorical = True

    @property
    def n_features_in_(self) -> int:
        return self.get_booster().num_features()

    @property
    def feature_names_in_(self) -> Array:
        if (names := self.get_booster().feature_names) is None:
            raise AttributeError("There is no `feature_names_in_`, since X had no column names.")
        return np.array(names)

    @property
    def best_iteration(self) -> int:
        return self.get_booster().best_iteration

    @property
    def best_score(self) -> float:
        return self.get_booster().best_score

    @property
    def feature_importances_(self) -> Array:
        """Shares of the `importance_type`, which by default is the mean gain of a split."""
        booster = self.get_booster()
        found = booster.get_score(importance_type=self.importance_type or "gain")
        names = booster.feature_names or default_names(self.n_features_in_)
        scores = np.array([found.get(name, 0) for name in names], np.float32)
        return scores / (scores.sum() or 1)

    @property
    def intercept_(self) -> Array:
        """The base score of each output."""
        return np.array(json.loads(self._model_shape()["base_score"]), np.float32)

    def _model_shape(self) -> dict[str, str]:
        return dict(json.loads(self.get_booster().save_config())["learner"]["learner_model_param"])

    def _fit(
        self,
        X: Any,
        y: Any,
        eval_set: Any,
        fields: dict[str, tuple[Any, Any]],
        verbose: bool | int | None,
        earlier: Any,
        feature_weights: Any,
    ) -> Self:
        """`fields` has arguments of DMatrix: a value for training, and a list for `eval_set`."""
        if feature_weights is not None or self.feature_weights is not None:
            raise XGBoostError("bosky.xgb does not support feature_weights.")
        pairs, own = list(eval_set or ()), {name: value for name, (value, _) in fields.items()}
        for name, (_, values) in fields.items():
            if values is not None and len(values) != len(pairs):
                raise ValueError(f"eval_set has {len(pairs)} pairs, but {len(values)} of {name}.")
        dtrain, evals = self._read(X, label=y, **own), []
        for i, (other_X, other_y) in enumerate(pairs):
            info = {name: None if x is None else x[i] for name, (_, x) in fields.items()}
            is_same = other_X is X and other_y is y and all(info[k] is own[k] for k in own)
            matrix = dtrain if is_same else self._read(other_X, label=other_y, **info)
            evals.append((matrix, f"validation_{i}"))
        names, metric = split_metrics(self.eval_metric, self._estimator_type == "ranker")
        params = self.get_xgb_params() | {"eval_metric": names} | self._choose_objective(dtrain)
        log: EvalsLog = {}
        self._Booster = train(
            params,
            dtrain,
            self.get_num_boosting_rounds(),
            evals=evals,
            obj=adapt_objective(self.objective) if callable(self.objective) else None,
            early_stopping_rounds=self.early_stopping_rounds,
            evals_result=log,
            verbose_eval=verbose,
            xgb_model=earlier.get_booster() if isinstance(earlier, XGBModel) else earlier,
            callbacks=self.callbacks,
            custom_metric=metric,
        )
        self.evals_result_ = log
        return self

    def _read(self, X: Any, **info: Any) -> DMatrix:
        # The matrix does not outlive the call, so it need not copy X.
        features = read_features(X, self.missing, self.enable_categorical)
        return QuantileDMatrix(data=features, feature_types=self.feature_types, **info)

    def _choose_objective(self, dtrain: DMatrix) -> dict[str, Any]:
        """The parameters that follow from the labels."""
        return {}

    def _choose_rounds(self, iteration_range: Range) -> tuple[int, int]:
        best = self.get_booster().attr("best_iteration")
        start, stop = iteration_range or (0, 0)
        return start, stop or (0 if best is None else int(best) + 1)

    def _predict(
        self, X: Any, output_margin: bool, validate_features: bool, base_margin: Any, rounds: Range
    ) -> Array:
        return self.get_booster().inplace_predict(
            X,
            iteration_range=self._choose_rounds(rounds),
            predict_type="margin" if output_margin else "value",
            missing=self.missing,
            validate_features=validate_features,
            base_margin=base_margin,
        )

    def _decide(self, predictions: Array) -> Array:
        return predictions
