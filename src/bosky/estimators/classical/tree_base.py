"""The fit and the methods that both decision trees share."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MultiOutputMixin
from sklearn.utils import Bunch

from bosky.data.schema import Schema
from bosky.ensembles.sample import Sample
from bosky.estimators.checks import check_choice, check_number, check_seed
from bosky.estimators.class_weights import apply_class_weights
from bosky.estimators.classical.base import ClassicalEstimator
from bosky.estimators.classical.tree_parameters import (
    DEFAULT_FOLDS,
    check_counts,
    count_columns,
    make_builder,
    read_splitter,
)
from bosky.estimators.classical.tree_pruning import Candidates, read_folds
from bosky.estimators.classical.tree_view import TreeView
from bosky.estimators.eval_sets import list_eval_sets, read_eval_set
from bosky.estimators.inputs import Training, read_categorical, read_training
from bosky.growing.exact.builder import GrownTree, TreeBuilder
from bosky.growing.exact.columns import Columns
from bosky.growing.exact.pruning import find_links, prune_tree, trace_path
from bosky.model.model import Model
from bosky.model.validation import Grown


class DecisionTree(MultiOutputMixin, ClassicalEstimator):
    tree_: TreeView

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        check_input: bool = True,
        *,
        groups: Any = None,
        eval_set: Any = None,
        sample_weight_eval_set: Any = None,
    ) -> Self:
        """Learn from a table. If that fails or is interrupted, an earlier model is kept.

        Args:
            sample_weight: One for each row. A row of weight 0 is as good as absent.
            check_input: For callers written for scikit-learn. Input is always checked.
            groups: For the splitter in `cv`.
            eval_set: A pair (X, y) to prune against, in place of cross-validation.
            sample_weight_eval_set: A list that holds the weights of its rows.
        """
        alpha, seed = self._read_alpha(eval_set, groups), check_seed(self.random_state)
        training, table, builder = self._prepare(X, y, sample_weight)
        held_out = self._read_held_out(eval_set, sample_weight_eval_set, training)
        if alpha is None and held_out is None:
            folds = read_folds(self.cv, training, X, y, groups, seed)
        grown = builder.grow(training.sample.weights, seed).copy()
        links = pruning_table = None
        if alpha is None:
            candidates = Candidates(grown, training, self.criterion)
            if held_out is None:
                candidates.score_by_folds(builder, folds, seed)
            else:
                candidates.score_on(held_out)
            alpha, pruning_table = candidates.choose(self.ccp_alpha == "cv-1se")
            links = candidates.links
        grown = prune_tree(grown, alpha, links)
        return self._adopt(
            grown._replace(forest=Grown._make(grown.forest)),
            table.table.schema,
            training.classes,
            table.complete_columns,
            ccp_alpha_=alpha,
            pruning_table_=pruning_table,
        )

    def _adopt(
        self,
        grown: GrownTree,
        schema: Schema,
        classes: Any,
        complete_columns: NDArray[np.bool_],
        **attributes: Any,
    ) -> Self:
        """Become the fitted estimator of a tree that is already grown, as in an ensemble.

        The tree's own weight and output are set aside, and `grown.leaf_of_row` is not read.
        """
        model = Model(
            forest=grown.forest._replace(weight=np.ones(1), output=np.zeros(1, np.int32)),
            schema=schema,
            base_margin=np.zeros(grown.forest.width),
            link="identity",
            classes=classes,
            complete_columns=complete_columns,
        )
        view = TreeView(model, grown.n_rows, grown.impurity)
        fitted = {
            "tree_": view,
            "n_outputs_": view.n_outputs,
            "max_features_": count_columns(self.max_features, len(schema)),
            "ccp_alpha_": self.ccp_alpha,
            "pruning_table_": None,
        }
        if classes is not None:
            fitted["n_classes_"] = view.n_classes.copy() if view.n_outputs > 1 else len(classes)
        self._keep(model, **fitted | attributes)
        return self

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """`ccp_alphas`, `impurities` and `n_leaves`, from the whole tree down to its root.

        The estimator itself is not fitted or changed.
        """
        training, _, builder = self._prepare(X, y, sample_weight)
        grown = builder.grow(training.sample.weights, check_seed(self.random_state))
        path = trace_path(grown, find_links(grown.forest))
        return Bunch(ccp_alphas=path.alphas, impurities=path.impurities, n_leaves=path.n_leaves)

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """A number or a label for each row: (rows,), or (rows, outputs) for several outputs."""
        return self._model.predict(X)

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.int32]:
        """The leaf that each row reaches, as its position in the arrays of `tree_`."""
        return self._view.apply(X)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix, (rows, nodes), with a 1 at each node that a row passes."""
        return self._view.decision_path(X)

    def get_depth(self) -> int:
        """The most splits on the way to a leaf."""
        return self._view.max_depth

    def get_n_leaves(self) -> int:
        return self._view.n_leaves

    @property
    def _view(self) -> TreeView:
        self._check_fitted()
        return self.tree_

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Training, Columns, TreeBuilder]:
        cuts_at_random = read_splitter(self)
        training = read_training(
            X,
            y,
            sample_weight,
            has_classes=self._has_classes,
            several_outputs=True,
            class_weight=getattr(self, "class_weight", None),
            categorical_features=read_categorical(self.categorical_features),
        )
        table = Columns(training.sample.table)
        return training, table, make_builder(self, training, table, cuts_at_random)

    def _read_alpha(self, eval_set: Any, groups: Any) -> float | None:
        """None if validation is to choose it."""
        alpha = None
        if isinstance(self.ccp_alpha, str):
            check_choice("ccp_alpha, if not a number,", self.ccp_alpha, ["cv", "cv-1se"])
        else:
            alpha = check_number("ccp_alpha", self.ccp_alpha)
        if alpha and eval_set is not None:
            raise ValueError(f"eval_set is for choosing ccp_alpha, which is already {alpha}.")
        has_cv = not (isinstance(self.cv, int) and self.cv == DEFAULT_FOLDS)
        if eval_set is not None and (has_cv or groups is not None):
            raise ValueError("eval_set takes the place of cv and groups: give one or the other.")
        if alpha is not None and (has_cv or groups is not None):
            # Not an error: a search over ccp_alpha sets cv once, and so do scikit-learn's checks.
            message = "cv and groups have no effect unless ccp_alpha is 'cv' or 'cv-1se'."
            warnings.warn(message, stacklevel=3)
        return alpha if eval_set is None else None

    def _read_held_out(self, eval_set: Any, weights: Any, training: Training) -> Sample | None:
        parts = list_eval_sets(eval_set, weights)
        if eval_set is None:
            return None
        if len(parts) != 1:
            raise ValueError(f"A tree is pruned against one eval_set, not {len(parts)}.")
        sample = read_eval_set(parts[0], 0, training.sample, training.classes)
        if self.criterion == "poisson":
            check_counts(sample.targets, "y of eval_set")
        if training.class_weights is None:
            return sample
        weights = apply_class_weights(training.class_weights, sample.targets, sample.weights)
        return sample._replace(weights=weights).take(np.flatnonzero(weights))
