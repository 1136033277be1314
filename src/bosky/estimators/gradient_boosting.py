"""`GradientBoostingClassifier` and `GradientBoostingRegressor`: Friedman's gradient boosting."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor

from bosky.data.table import read_table
from bosky.ensembles.boosting import History, boost, record
from bosky.ensembles.callbacks import Round
from bosky.ensembles.friedman import FriedmanBooster
from bosky.estimators.base import TreeEstimator
from bosky.estimators.decision_trees import DecisionTreeRegressor
from bosky.estimators.friedman_parameters import (
    read_loss,
    read_schedule,
    read_settings,
    read_stopping,
)
from bosky.estimators.inputs import read_categorical, read_training
from bosky.estimators.tree_parameters import read_limits
from bosky.estimators.warm_start import read_again
from bosky.growing.exact.builder import GrownTree
from bosky.model.forest import Forest
from bosky.model.links import logistic, softmax
from bosky.model.model import Model
from bosky.model.predictor import Predictor
from bosky.objectives.exponential_loss import ExponentialLoss
from bosky.objectives.line_search import Floats

Monitor = Callable[[int, Any, dict[str, Any]], bool | None]

_TREE_PARAMETERS = [
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "min_impurity_decrease",
    "max_features",
    "max_leaf_nodes",
    "ccp_alpha",
]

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


class _Trace(NamedTuple):
    """What training found beside the model, for all of its rounds."""

    tree_parameters: dict[str, Any]
    # Per node.
    n_rows: NDArray[np.int64] = np.empty(0, np.int64)
    impurity: Floats = np.empty(0)
    # Per round. Out of bag, NaN stands for a round without a subsample.
    losses: Floats = np.empty(0)
    out_of_bag_losses: Floats = np.empty(0)
    improvements: Floats = np.empty(0)

    def extended(self, booster: FriedmanBooster, history: History) -> "_Trace":
        losses = history.get("training", {"loss": []})["loss"]
        unknown = [np.nan] * len(losses)
        out_of_bag = history.get("out_of_bag", {"loss": unknown, "improvement": unknown})
        return self._replace(
            n_rows=np.concatenate([self.n_rows, *booster.node_rows]),
            impurity=np.concatenate([self.impurity, *booster.node_impurities]),
            losses=np.append(self.losses, losses),
            out_of_bag_losses=np.append(self.out_of_bag_losses, out_of_bag["loss"]),
            improvements=np.append(self.improvements, out_of_bag["improvement"]),
        )


class _GradientBoosting(TreeEstimator):
    _trace_: _Trace

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, monitor: Monitor | None = None
    ) -> Self:
        """Learn from a table. If that fails or is interrupted, an earlier model is kept.

        Args:
            sample_weight: One for each row. A row of weight 0 is as good as absent.
            monitor: Called after each round with its index, a copy of this estimator fitted up
                to there, and the attributes of its `bosky.Round` as a dict. True ends training.
        """
        if not (monitor is None or callable(monitor)):
            raise TypeError(f"monitor must be a function, not {monitor!r}.")
        settings, has_classes = read_settings(self), isinstance(self, ClassifierMixin)
        is_warm = self.warm_start and hasattr(self, "model_")
        columns = read_categorical(self.categorical_features)
        given = read_training(
            X, y, sample_weight, has_classes=has_classes, categorical_features=columns
        )
        if is_warm:
            given = read_again(given, X, y, self.model_)
        loss = read_loss(self, len(given.classes) if has_classes else None)
        trace = (self._trace_ if is_warm else _Trace({}))._replace(
            tree_parameters={name: getattr(self, name) for name in _TREE_PARAMETERS}
        )
        history: History = {}

        def ask_monitor(finished: Round) -> bool:
            record(finished.scores, history)
            so_far = copy.copy(self)
            so_far._adopt(finished.to_model(), trace.extended(booster, history))
            return bool(monitor and monitor(finished.number - 1, so_far, dict(vars(finished))))

        schedule = read_schedule(self, loss, len(trace.losses), [ask_monitor] if monitor else [])
        samples, stopper = read_stopping(self, schedule, given.sample, has_classes, settings.seed)
        limits = read_limits(self, samples[0].table.n_rows, samples[0].table.n_columns)
        booster = FriedmanBooster(loss, settings, limits, samples[0], samples[1:])
        if is_warm:
            booster.resume(self.model_)
            booster.out_of_bag_score = float(trace.out_of_bag_losses[-1])
        outcome = boost(booster, schedule, stopper, given.classes)
        self._adopt(outcome.model, trace.extended(booster, outcome.history))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """A number for each row, or the label of its likeliest class."""
        return self._model.predict(X)

    @cached_property
    def estimators_(self) -> NDArray[np.object_]:
        """The trees, (rounds, trees in a round), without the learning rate. Made on first use."""
        model, trace = self._model, self._trace_
        forest, trees = model.forest, np.empty(model.n_trees, object)
        for index in range(model.n_trees):
            tree, nodes = forest.tree(index), slice(*forest.first_node[index : index + 2])
            tree = tree._replace(value=tree.value * self._decision_scale)
            grown = GrownTree(tree, trace.n_rows[nodes], trace.impurity[nodes], np.empty(0, "i4"))
            trees[index] = DecisionTreeRegressor(**trace.tree_parameters).adopt(
                grown, model.schema, None, model.complete_columns
            )
        return trees.reshape(model.n_rounds, model.trees_per_round)

    @cached_property
    def init_(self) -> Any:
        """An estimator that predicts as the model does before any tree, or "zero"."""
        model, start = self._model, self._model.base_margin
        if model.details["settings"]["starts_at_zero"]:
            return "zero"
        if model.classes is None:
            return DummyRegressor().fit([[0]], start)
        shares = _to_probabilities(model, start[None])[0]
        return DummyClassifier().fit(shares[:, None], np.arange(len(shares)), shares)

    def __len__(self) -> int:
        return self._model.n_rounds

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def _store(self, parameters: dict[str, Any]) -> None:
        self.__dict__.update(item for item in parameters.items() if item[0] != "self")

    @property
    def _decision_scale(self) -> float:
        """From the model's margins to scikit-learn's."""
        return 0.5 if self._model.details["objective"] == ExponentialLoss.name else 1.0

    def _adopt(self, model: Model, trace: _Trace) -> None:
        fitted = {
            "_trace_": trace,
            "n_estimators_": model.n_rounds,
            "n_trees_per_iteration_": model.trees_per_round,
            "max_features_": model.details["settings"]["max_columns"],
            "train_score_": trace.losses.copy(),
        }
        if model.classes is not None:
            fitted["n_classes_"] = len(model.classes)
        if model.details["settings"]["subsample"] < 1 or np.isfinite(trace.improvements).any():
            fitted["oob_scores_"] = trace.out_of_bag_losses.copy()
            fitted["oob_score_"] = float(trace.out_of_bag_losses[-1])
            fitted["oob_improvement_"] = trace.improvements.copy()
        self._keep(model, **fitted)

    def _staged_margins(self, X: Any) -> Iterator[Floats]:
        """(rows, outputs) after each round."""
        model = self._model
        last, table = model.predict_margin(X), read_table(X, model.schema)  # The first warns.
        margins, width = np.tile(model.base_margin, (table.n_rows, 1)), model.trees_per_round
        for first in range(0, model.n_trees - width, width):
            trees = Forest.concatenate(map(model.forest.tree, range(first, first + width)))
            Predictor(trees, model.schema).add_trees(table, margins, None)
            yield margins.copy()
        yield last.reshape(margins.shape)


def _to_probabilities(model: Model, margins: Floats) -> Floats:
    return logistic(margins) if model.link == "logistic" else softmax(margins)


class GradientBoostingClassifier(ClassifierMixin, _GradientBoosting):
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

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Raw scores after each round: (rows, 1) for two classes, or else (rows, classes)."""
        scale = self._decision_scale
        return (margins * scale for margins in self._staged_margins(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        model = self._model
        return (_to_probabilities(model, margins) for margins in self._staged_margins(X))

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


class GradientBoostingRegressor(RegressorMixin, _GradientBoosting):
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
