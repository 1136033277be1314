"""`BaggingClassifier` and `BaggingRegressor`: any estimator, fitted to many bags and averaged."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from bosky.ensembles.classical.bags import Draw
from bosky.estimators.classical.bagged import BaggedClassifier, BaggedEstimator, count_draws
from bosky.estimators.classical.cloned_members import ClonedMembers
from bosky.estimators.classical.decision_trees import DecisionTreeClassifier, DecisionTreeRegressor
from bosky.estimators.classical.ensemble_base import (
    choose_categorical,
    is_estimator,
    is_plain_tree,
    read_base,
    take_input_tags,
)
from bosky.estimators.classical.tree_members import TreeMembers
from bosky.estimators.inputs import Training, read_training

_PARAMETERS = """

    Parameters:
        estimator: What to bag. None is a full decision tree.
        n_estimators: The number of members.
        max_samples: The rows to draw for a member: a count, or a float share. None is one for each.
        max_features: The columns to draw for a member: a count, or a float share.
        bootstrap: Draw the rows with replacement.
        bootstrap_features: Draw the columns with replacement. One drawn twice is used once.
        oob_score: Score each row by the members that never saw it. True for accuracy or R², or a
            function of (targets, predictions).
        warm_start: Keep the members of the last fit, and add until there are `n_estimators`.
        n_jobs: For bosky's decision trees, the most threads; None for all. For any other
            estimator, joblib's processes; None for one. It never changes the model.
        random_state: The seed for the bags and the members. None means 0.
        verbose: Above 0, show a progress bar.
        categorical_features: For bosky's decision trees: "auto", or names or positions of more
            columns to treat as categories.
        voting: For a classifier: "soft" averages the members' probabilities, "hard" their votes.

    Attributes:
        model_: The fitted `bosky.Model`, if the members are bosky's decision trees.
        oob_score_: With `oob_score`, the score.
        oob_decision_function_, oob_prediction_: With `oob_score`, each row's shares or number.
    """


class _Bagging(BaggedEstimator):
    @property
    def estimators_features_(self) -> list[NDArray[np.int64]]:
        """The positions of the columns that each member takes, in order."""
        drawn = (origin.bags[number].columns for number, origin in enumerate(self._members.origins))
        return [np.arange(self.n_features_in_) if columns is None else columns for columns in drawn]

    def _make_base(self) -> tuple[Any, Any]:
        base = read_base(self._base, "classifier" if self._has_classes else "regressor")
        return base, TreeMembers if is_plain_tree(base) else ClonedMembers

    def _read_training(self, X: Any, y: Any, sample_weight: Any, base: Any) -> Training:
        return read_training(
            X,
            y,
            sample_weight,
            has_classes=self._has_classes,
            several_outputs=get_tags(self).target_tags.multi_output,
            categorical_features=choose_categorical(self.categorical_features, base),
        )

    def _draw_columns(self, n_columns: int) -> Draw:
        n_drawn = count_draws("max_features", self.max_features, n_columns, n_columns)
        return Draw(n_columns, n_drawn, self._read_flag("bootstrap_features"))

    @property
    def _base(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        return DecisionTreeClassifier() if self._has_classes else DecisionTreeRegressor()

    def __sklearn_tags__(self) -> Any:
        base = self._base
        tags = take_input_tags(super().__sklearn_tags__(), base)
        can_average = is_estimator(base) and (is_plain_tree(base) or not self._has_classes)
        tags.target_tags.multi_output = can_average and get_tags(base).target_tags.multi_output
        return tags


class BaggingClassifier(BaggedClassifier, _Bagging):
    __doc__ = "The vote of classifiers that each learn from drawn rows and columns." + _PARAMETERS

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool | Callable[..., float] = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        verbose: int = 0,
        categorical_features: str | Sequence[str | int] | None = "auto",
        voting: Literal["soft", "hard"] = "soft",
    ) -> None:
        self._store(locals())

    @available_if(
        lambda self: hasattr(getattr(self, "estimator_", self._base), "decision_function")
    )
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The mean of the members' `decision_function`."""
        return cast(ClonedMembers, self._members).decision_function(X)


class BaggingRegressor(RegressorMixin, _Bagging):
    __doc__ = "The mean of regressors that each learn from drawn rows and columns." + _PARAMETERS

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool | Callable[..., float] = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        verbose: int = 0,
        categorical_features: str | Sequence[str | int] | None = "auto",
    ) -> None:
        self._store(locals())
