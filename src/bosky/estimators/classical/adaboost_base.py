"""The fit and the attributes that both kinds of AdaBoost share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin
from sklearn.metrics import accuracy_score, r2_score

from bosky.ensembles.classical.adaboost import run_adaboost
from bosky.ensembles.classical.adaboost_rules import Rule
from bosky.estimators.checks import check_number, check_seed
from bosky.estimators.classical.adaboost_members import Clones, Trees
from bosky.estimators.classical.ensemble_base import (
    MemberEnsemble,
    choose_categorical,
    is_plain_tree,
    take_input_tags,
)
from bosky.estimators.inputs import Training, read_training
from bosky.runtime.arguments import check_integer

RATES = 1e-100, 1e100  # Within these, the members' weights and their sum are finite and above 0.


class AdaBoost(MetaEstimatorMixin, MemberEnsemble, ABC):
    _members: Trees | Clones

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table. If that fails or is interrupted, an earlier model is kept.

        Args:
            sample_weight: The first round's weights. A row of weight 0 is as good as absent.
        """
        n_rounds = check_integer("n_estimators", self.n_estimators, 1)
        rate = check_number("learning_rate", self.learning_rate, *RATES)
        seed, base = check_seed(self.random_state), self._read_base()
        training = read_training(
            X,
            y,
            sample_weight,
            has_classes=self._has_classes,
            categorical_features=choose_categorical(self.categorical_features, base),
        )
        rule = self._make_rule(training)
        boost = partial(run_adaboost, rule=rule, n_rounds=n_rounds, learning_rate=rate, seed=seed)
        members: Trees | Clones
        if is_plain_tree(base):
            members = Trees.fit(base, training, boost)
        else:
            members = Clones.fit(base, X, training, boost)

        _, says, errors = members.committee
        n_unused = n_rounds - len(says)
        fitted: dict[str, Any] = {
            "estimator_weights_": np.append(says, np.zeros(n_unused)),
            "estimator_errors_": np.append(errors, np.ones(n_unused)),
        }
        if training.classes is not None:
            fitted["n_classes_"] = len(training.classes)
        self._keep_members(members, base, **fitted)
        return self

    @abstractmethod
    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each member."""

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """The accuracy or R² after each member."""
        score = accuracy_score if self._has_classes else r2_score
        for predictions in self.staged_predict(X):
            yield float(score(y, predictions, sample_weight=sample_weight))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """The mean of the members' importances, by the members' weights."""
        members = self._members
        if isinstance(members, Trees):
            return super().feature_importances_
        importances = [member.feature_importances_ for member in members.estimators]
        return np.asarray(np.average(importances, axis=0, weights=members.committee.says))

    @abstractmethod
    def _read_base(self) -> Any: ...

    @abstractmethod
    def _make_rule(self, training: Training) -> Rule: ...

    def __sklearn_tags__(self) -> Any:
        return take_input_tags(super().__sklearn_tags__(), self.estimator)
