"""The fit and the attributes that both kinds of `GradientBoosting*` share."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor

from bosky.data.table import read_table
from bosky.ensembles.boosting.callbacks import Round
from bosky.ensembles.boosting.friedman import FriedmanBooster
from bosky.ensembles.boosting.loop import History, boost, record
from bosky.estimators.checks import check_flag
from bosky.estimators.classical.base import ClassicalEnsemble
from bosky.estimators.classical.decision_trees import DecisionTreeRegressor
from bosky.estimators.classical.friedman_parameters import (
    read_loss,
    read_schedule,
    read_settings,
    read_stopping,
)
from bosky.estimators.classical.tree_parameters import read_limits
from bosky.estimators.classical.warm_start import read_again
from bosky.estimators.inputs import read_categorical, read_training
from bosky.growing.exact.builder import GrownTree
from bosky.model.forest import Forest
from bosky.model.links import logistic, softmax
from bosky.model.model import Model
from bosky.model.predictor import Predictor
from bosky.objectives.friedman.exponential_loss import ExponentialLoss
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


class Trace(NamedTuple):
    """What training found beside the model, for all of its rounds."""

    tree_parameters: dict[str, Any]
    # Per node.
    n_rows: NDArray[np.int32] = np.empty(0, np.int32)
    impurity: Floats = np.empty(0)
    # Per round. Out of bag, NaN stands for a round without a subsample.
    losses: Floats = np.empty(0)
    out_of_bag_losses: Floats = np.empty(0)
    improvements: Floats = np.empty(0)

    def extended(self, booster: FriedmanBooster, history: History) -> "Trace":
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


class GradientBoosting(ClassicalEnsemble):
    _trace_: Trace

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
        settings, has_classes = read_settings(self), self._has_classes
        is_warm = check_flag("warm_start", self.warm_start) and hasattr(self, "model_")
        columns = read_categorical(self.categorical_features)
        given = read_training(
            X, y, sample_weight, has_classes=has_classes, categorical_features=columns
        )
        if is_warm:
            given = read_again(given, X, y, self.model_)
        loss = read_loss(self, len(given.classes) if has_classes else None)
        trace = (self._trace_ if is_warm else Trace({}))._replace(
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
        shape = samples[0].table.n_rows, samples[0].table.n_columns
        limits = read_limits(self, *shape, cuts_at_random=False, is_member=True)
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
            grown = GrownTree(tree, trace.n_rows[nodes], trace.impurity[nodes])
            trees[index] = DecisionTreeRegressor(**trace.tree_parameters)._adopt(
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
        shares = margins_to_shares(model, start[None])[0]
        return DummyClassifier().fit(shares[:, None], np.arange(len(shares)), shares)

    @property
    def _decision_scale(self) -> float:
        """From the model's margins to scikit-learn's."""
        return 0.5 if self._model.details["objective"] == ExponentialLoss.name else 1.0

    def _adopt(self, model: Model, trace: Trace) -> None:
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


def margins_to_shares(model: Model, margins: Floats) -> Floats:
    return logistic(margins) if model.link == "logistic" else softmax(margins)
