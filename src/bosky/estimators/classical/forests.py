"""`RandomForest*` and `ExtraTrees*`: bagged trees that draw columns at each node."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from bosky.ensembles.classical.bagging import balance_classes
from bosky.estimators.checks import check_choice, refuse_unsupported
from bosky.estimators.classical.bagged import BaggedClassifier, BaggedEstimator
from bosky.estimators.classical.decision_trees import DecisionTreeClassifier, DecisionTreeRegressor
from bosky.estimators.classical.tree_members import TreeMembers
from bosky.estimators.inputs import Training, read_categorical, read_training

_TREE_PARAMETERS = (
    "criterion",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
    "categorical_features",
)

_PARAMETERS = """

    Parameters:
        n_estimators: The number of trees.
        criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf,
            max_features, max_leaf_nodes, min_impurity_decrease: As for a decision tree.
        bootstrap: Grow each tree on rows drawn with replacement, and not on all.
        oob_score: Score each row by the trees that never saw it. True for accuracy or R², or a
            function of (targets, predictions).
        n_jobs: The most threads to use; None for all. It never changes the model.
        random_state: The seed for rows, columns and cuts. None means 0.
        verbose: Above 0, show a progress bar.
        warm_start: Keep the trees of the last fit, and add to them until there are `n_estimators`.
        class_weight: For a classifier: a dict by label, a dict for each output, "balanced", or
            "balanced_subsample" to balance the rows that each tree draws.
        ccp_alpha: The cost of a leaf in pruning each tree.
        max_samples: The rows to draw for a tree: a count, or a float share. None is one for each.
        monotonic_cst: Not supported.
        categorical_features: "auto", or names or positions of more columns to treat as categories.
        voting: For a classifier: "soft" averages the trees' probabilities, and "hard" their votes.

    Attributes:
        model_: The fitted `bosky.Model`.
        oob_score_: With `oob_score`, the score.
        oob_decision_function_, oob_prediction_: With `oob_score`, each row's shares or number.
    """


class _Forest(MultiOutputMixin, BaggedEstimator):
    _splitter: ClassVar[Literal["best", "random"]]

    def _make_base(self) -> tuple[Any, Any]:
        refuse_unsupported(self, monotonic_cst=None)
        if self.max_samples is not None and not self._read_flag("bootstrap"):
            raise ValueError("max_samples needs bootstrap=True.")
        tree = DecisionTreeClassifier if self._has_classes else DecisionTreeRegressor
        parameters = {name: getattr(self, name) for name in _TREE_PARAMETERS}
        return tree(splitter=self._splitter, **parameters), TreeMembers

    def _read_training(self, X: Any, y: Any, sample_weight: Any, base: Any) -> Training:
        balancing = self._read_balancing()
        training = read_training(
            X,
            y,
            sample_weight,
            has_classes=self._has_classes,
            several_outputs=True,
            class_weight=None if balancing else getattr(self, "class_weight", None),
            categorical_features=read_categorical(self.categorical_features),
            n_jobs=self.n_jobs,
        )
        if balancing != "balanced":
            return training
        # scikit-learn's forests balance the classes' weights, where its trees balance their rows.
        weights = balance_classes(training.target_columns, training.sample.weights)
        return training._replace(sample=training.sample._replace(weights=weights))

    def _balances_bags(self) -> bool:
        return self._read_balancing() == "balanced_subsample"

    def _read_balancing(self) -> str | None:
        if not isinstance(value := getattr(self, "class_weight", None), str):
            return None
        return check_choice("class_weight, if text,", value, ["balanced", "balanced_subsample"])


class RandomForestClassifier(BaggedClassifier, _Forest):
    __doc__ = "A random forest, for classes." + _PARAMETERS
    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: str | Sequence[str | int] | None = "auto",
        voting: Literal["soft", "hard"] = "soft",
    ) -> None:
        self._store(locals())


class RandomForestRegressor(RegressorMixin, _Forest):
    __doc__ = "A random forest, for numbers." + _PARAMETERS
    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: str | Sequence[str | int] | None = "auto",
    ) -> None:
        self._store(locals())


class ExtraTreesClassifier(BaggedClassifier, _Forest):
    __doc__ = "Trees of random cuts, for classes." + _PARAMETERS
    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: str | Sequence[str | int] | None = "auto",
        voting: Literal["soft", "hard"] = "soft",
    ) -> None:
        self._store(locals())


class ExtraTreesRegressor(RegressorMixin, _Forest):
    __doc__ = "Trees of random cuts, for numbers." + _PARAMETERS
    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: str | Sequence[str | int] | None = "auto",
    ) -> None:
        self._store(locals())
