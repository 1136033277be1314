"""`BoskyClassifier` and `BoskyRegressor`: second-order gradient boosting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from bosky.data.targets import read_bounds
from bosky.estimators.booster.base import BoosterEstimator
from bosky.estimators.booster.objective_parameters import (
    choose_for_classifier,
    choose_for_regressor,
)
from bosky.estimators.booster.signature import PARAMETERS
from bosky.estimators.inputs import Training
from bosky.estimators.targets import TargetReader
from bosky.objectives.aft import AcceleratedFailure
from bosky.objectives.objective import Objective


class BoskyClassifier(ClassifierMixin, BoosterEstimator):
    __doc__ = "Gradient-boosted trees for two or more classes." + PARAMETERS

    def predict_proba(self, X: Any, *, base_margin: Any = None) -> NDArray[np.float64]:
        """Probabilities of shape (rows, classes), in the order of `classes_`.

        With several labels a row, each label's probability: (rows, labels).
        """
        return np.asarray(self._model.predict_proba(X, base_margin=base_margin, n_jobs=self.n_jobs))

    def _choose_objective(self, training: Training) -> Objective:
        return choose_for_classifier(vars(self), training.n_classes or [])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class BoskyRegressor(RegressorMixin, BoosterEstimator):
    __doc__ = "Gradient-boosted trees for a numeric target." + PARAMETERS

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of the predictions. It is refused under a survival objective."""
        if (objective := str(self._model.details["objective"])).startswith("survival:"):
            raise ValueError(
                f"R² means nothing under {objective!r}. Use bosky.cv, or a scorer of your own."
            )
        return float(super().score(X, y, sample_weight))

    def _target_reader(self) -> TargetReader | None:
        return read_bounds if self.objective == AcceleratedFailure.name else None

    def _choose_objective(self, training: Training) -> Objective:
        return choose_for_regressor(vars(self), training.sample)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
