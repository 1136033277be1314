"""`AdaBoostClassifier` (SAMME) and `AdaBoostRegressor` (AdaBoost.R2)."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import has_fit_parameter

from bosky.ensembles.classical.adaboost_rules import R2, R2_LOSSES, Rule, Samme, margin_terms
from bosky.estimators.checks import check_choice
from bosky.estimators.classical.adaboost_base import AdaBoost
from bosky.estimators.classical.adaboost_members import Trees
from bosky.estimators.classical.base import LogProbabilityMixin
from bosky.estimators.classical.decision_trees import DecisionTreeClassifier, DecisionTreeRegressor
from bosky.estimators.classical.ensemble_base import (
    read_base,
)
from bosky.estimators.inputs import Training
from bosky.model.links import softmax
from bosky.model.median import weighted_median

_PARAMETERS = """

    Parameters:
        estimator: What to boost. None is a decision tree of depth 1 for classes and 3 for numbers.
            bosky's decision trees share one sorted table; any other estimator is cloned.
        n_estimators: The most members. A perfect one, or one that does not beat chance, ends a fit.
        learning_rate: A factor on each member's weight.
        loss: For a regressor: "linear", "square" or "exponential", of an error over the largest.
        random_state: The seed for the members and the bootstraps. None means 0.
        categorical_features: "auto", or names or positions of more columns to treat as categories.

    Attributes:
        model_: The fitted `bosky.Model`, if the members are bosky's decision trees.
        estimators_: The fitted members.
        estimator_weights_: The weight of each member, and 0 for each round that was not needed.
        estimator_errors_: Its weighted training error, and 1 for those rounds.
    """


class AdaBoostClassifier(ClassifierMixin, LogProbabilityMixin, AdaBoost):
    __doc__ = "SAMME: classifiers vote, each fitted to the rows that others missed." + _PARAMETERS

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        categorical_features: str | Sequence[str | int] | None = "auto",
    ) -> None:
        self._store(locals())

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most weight of votes (the first, in a tie)."""
        return self._to_labels(self._margins(X))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """(rows, classes). They rank well, but stay much closer to equal than the truth."""
        if isinstance(self._members, Trees):
            return np.asarray(self.model_.predict_proba(X))
        return softmax(self._margins(X))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The mean vote: 1 for a class, and -1 / (classes - 1) against it.

        That is (rows, classes). For two classes it is (rows,): the second's less the first's.
        """
        return _to_decisions(self._margins(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each member."""
        yield from map(self._to_labels, self._staged_margins(X))

    def staged_predict_proba(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """`predict_proba` after each member."""
        yield from map(softmax, self._staged_margins(X))

    def staged_decision_function(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """`decision_function` after each member."""
        yield from map(_to_decisions, self._staged_margins(X))

    def _read_base(self) -> Any:
        if self.estimator is None:
            return DecisionTreeClassifier(max_depth=1)
        base = read_base(self.estimator, "classifier")
        if not has_fit_parameter(base, "sample_weight"):
            name = type(base).__name__
            raise ValueError(f"{name} doesn't support sample_weight, which SAMME needs.")
        return base

    def _make_rule(self, training: Training) -> Rule:
        return Samme(training.sample, len(training.classes))

    def _to_labels(self, margins: NDArray[np.float64]) -> NDArray[Any]:
        return np.asarray(self.classes_.take(margins.argmax(axis=1)))

    def _margins(self, X: Any) -> NDArray[np.float64]:
        if isinstance(self._members, Trees):
            return self.model_.predict_margin(X).reshape(-1, self.n_classes_)
        return deque(self._staged_margins(X), maxlen=1)[0]

    def _staged_margins(self, X: Any) -> Iterator[NDArray[np.float64]]:
        members, votes, total = self._members, np.zeros(1), 0.0
        base_margin, scale = margin_terms(self.n_classes_)
        for say, guesses in zip(members.committee.says, members.guess(X)):
            votes = votes + say * (guesses[:, None] == np.arange(self.n_classes_))
            total += say
            yield base_margin + votes * (scale / total)


def _to_decisions(margins: NDArray[np.float64]) -> NDArray[np.float64]:
    n_classes = margins.shape[1]
    return margins[:, 1] - margins[:, 0] if n_classes == 2 else margins * (n_classes - 1)


class AdaBoostRegressor(RegressorMixin, AdaBoost):
    __doc__ = "AdaBoost.R2: the weighted median of regressors, each of a bootstrap." + _PARAMETERS

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: Literal["linear", "square", "exponential"] = "linear",
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        categorical_features: str | Sequence[str | int] | None = "auto",
    ) -> None:
        self._store(locals())

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The lowest of the members' predictions at which their weights reach half the total."""
        members = self._members
        if isinstance(members, Trees):
            return members.model.predict(X)
        return weighted_median(np.column_stack(list(members.guess(X))), members.committee.says)

    def staged_predict(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """`predict` after each member."""
        says, guesses = self._members.committee.says, np.column_stack(list(self._members.guess(X)))
        for count in range(1, len(says) + 1):
            yield weighted_median(guesses[:, :count], says[:count])

    def _read_base(self) -> Any:
        if self.estimator is None:
            return DecisionTreeRegressor(max_depth=3)
        return read_base(self.estimator, "regressor")

    def _make_rule(self, training: Training) -> Rule:
        return R2(training.sample, check_choice("loss", self.loss, R2_LOSSES))
