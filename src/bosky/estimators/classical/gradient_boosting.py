"""`GradientBoostingClassifier` and `GradientBoostingRegressor`: Friedman's gradient boosting."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from bosky.estimators.classical.base import LogProbabilityMixin
from bosky.estimators.classical.friedman_base import GradientBoosting, margins_to_shares
from bosky.objectives.line_search import Floats

_PARAMETERS = """

    Parameters:
        loss: "log_loss" or "exponential" for classes; "squared_error", "absolute_error", "huber"
            or "quantile" for numbers.
        learning_rate: The factor on every tree.
        n_estimators: The number of rounds. With `warm_start`, the earlier ones count too.
        subsample: The share of the rows that a round learns from.
        criterion: Trees always split by squared error.
        min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_depth,
            min_impurity_decrease, max_features, max_leaf_nodes, ccp_alpha: As for
            `DecisionTreeRegressor`, on the negative gradient.
        init: None starts from the best constant, and "zero" from 0.
        random_state: The seed for subsamples, columns, ties and held-out rows. None means 0.
        alpha: For a regressor: the quantile to predict, or the share of the rows for which Huber's
            loss is quadratic.
        verbose: 1 prints the scores ever less often, and 2 at every round. None shows a progress
            bar on long fits in a terminal or notebook.
        warm_start: Keep the rounds of the last fit, and add to them.
        validation_fraction: The share of the rows to hold out for `n_iter_no_change`.
        n_iter_no_change: Stop at a round whose validation loss is not more than `tol` below that of
            any of this many rounds before it.
        tol: See `n_iter_no_change`.
        categorical_features: "auto", or names or positions of more columns to treat as categories.

    Attributes:
        model_: The fitted `bosky.Model`.
        n_estimators_: The rounds in it.
        n_trees_per_iteration_: One for each class if there are more than two, and else 1.
        train_score_: The loss after each round, on the rows that the round learnt from.
        oob_scores_: With `subsample`, the same on the other rows. `oob_score_` is the last.
        oob_improvement_: How far each of those is below the one before.
    """


class GradientBoostingClassifier(ClassifierMixin, LogProbabilityMixin, GradientBoosting):
    __doc__ = "Friedman's gradient boosting for two or more classes." + _PARAMETERS

    def __init__(
        self,
        *,
        loss: Literal["log_loss", "exponential"] = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Literal["zero"] | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        max_features: float | str | None = None,
        verbose: int | None = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        categorical_features: str | Sequence[str | int] | None = "auto",
    ) -> None:
        self._store(locals())

    def decision_function(self, X: Any) -> Floats:
        """Raw scores: (rows,) for two classes, or else (rows, classes)."""
        return self._model.predict_margin(X) * self._decision_scale

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        return np.asarray(self._model.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Raw scores after each round: (rows, 1) for two classes, or else (rows, classes)."""
        scale = self._decision_scale
        return (margins * scale for margins in self._staged_margins(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        model = self._model
        return (margins_to_shares(model, margins) for margins in self._staged_margins(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        model = self._model
        for margins in self._staged_margins(X):
            is_binary = model.link == "logistic"
            yield model.classes.take(margins[:, 0] > 0 if is_binary else margins.argmax(axis=1))

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf that each row reaches in each tree: (rows, rounds, trees in a round)."""
        leaves = self._model.apply(X)
        return leaves.reshape(len(leaves), self.model_.n_rounds, self.model_.trees_per_round)


class GradientBoostingRegressor(RegressorMixin, GradientBoosting):
    __doc__ = "Friedman's gradient boosting for a numeric target." + _PARAMETERS

    def __init__(
        self,
        *,
        loss: Literal["squared_error", "absolute_error", "huber", "quantile"] = "squared_error",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Literal["zero"] | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        max_features: float | str | None = None,
        alpha: float = 0.9,
        verbose: int | None = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        categorical_features: str | Sequence[str | int] | None = "auto",
    ) -> None:
        self._store(locals())

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each round."""
        return (margins[:, 0] for margins in self._staged_margins(X))
