"""`DecisionTreeClassifier` and `DecisionTreeRegressor`: CART, on exact splits."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from bosky.estimators.classical.base import LogProbabilityMixin
from bosky.estimators.classical.tree_base import DecisionTree
from bosky.estimators.classical.tree_parameters import (
    DEFAULT_FOLDS,
)

_PARAMETERS = """

    Parameters:
        criterion: "gini", "entropy" or "log_loss" for classes; "squared_error" or "poisson" for
            numbers.
        splitter: "best" tries every cut of a column, and "random" tries one.
        max_depth: None for no limit.
        min_samples_split: The fewest rows in a node that is split, or their share of all rows.
        min_samples_leaf: The fewest rows in a leaf, or their share of all rows.
        min_weight_fraction_leaf: The least share of the total weight in a leaf.
        max_features: The columns to draw at each node: a count, a share, "sqrt", "log2" or None.
        random_state: The seed for those draws, for ties and for the folds. None means 0.
        max_leaf_nodes: With a limit, the splits that gain most come first.
        min_impurity_decrease: The least gain of a split, for a unit of the total weight.
        class_weight: For a classifier: "balanced", a dict by label, or a dict for each output.
        ccp_alpha: The cost of a leaf in pruning. "cv" takes the one with the least validation
            error, and "cv-1se" the highest that is within a standard error of that.
        monotonic_cst: Not supported.
        categorical_features: "auto", or names or positions of more columns to treat as categories.
        cv: For "cv" and "cv-1se": a number of folds, a splitter, or pairs of row numbers.

    Attributes:
        model_: The fitted `bosky.Model`.
        tree_: Its arrays, under scikit-learn's names.
        ccp_alpha_: The alpha that the tree was pruned with.
        pruning_table_: If validation chose it, the "alpha", "n_leaves", "impurity",
            "validation_error" and "standard_error" of every candidate; or else None.
    """


class DecisionTreeClassifier(ClassifierMixin, LogProbabilityMixin, DecisionTree):
    __doc__ = "A classification tree, for one target or several." + _PARAMETERS

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: Literal["best", "random"] = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float | Literal["cv", "cv-1se"] = 0.0,
        monotonic_cst: None = None,
        categorical_features: str | Sequence[str | int] | None = "auto",
        cv: Any = DEFAULT_FOLDS,
    ) -> None:
        self._store(locals())

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """The shares of `classes_` in each row's leaf: (rows, classes), or a list by output."""
        return self._model.predict_proba(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class DecisionTreeRegressor(RegressorMixin, DecisionTree):
    __doc__ = "A regression tree, for one target or several." + _PARAMETERS

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: Literal["best", "random"] = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float | Literal["cv", "cv-1se"] = 0.0,
        monotonic_cst: None = None,
        categorical_features: str | Sequence[str | int] | None = "auto",
        cv: Any = DEFAULT_FOLDS,
    ) -> None:
        self._store(locals())
