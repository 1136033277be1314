"""AdaBoost's members as exact trees on one sorted table, and the `Model` that they make."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.classical.adaboost import Committee
from bosky.ensembles.classical.adaboost_rules import Guesses, margin_terms
from bosky.growing.exact.builder import GrownTree, TreeBuilder
from bosky.growing.exact.columns import Columns
from bosky.growing.exact.pruning import prune_tree
from bosky.model.forest import Forest
from bosky.model.model import Model
from bosky.model.predictor import Predictor


class TreeLearner:
    def __init__(
        self,
        table: Columns,
        builder: TreeBuilder,
        classes: NDArray[Any] | None,
        ccp_alpha: float,
        row_factors: NDArray[np.float64] | None,
    ) -> None:
        """`row_factors` weigh the rows for the trees only, and not in AdaBoost's errors."""
        self._table, self._builder, self._classes = table, builder, classes
        self._ccp_alpha, self._row_factors = ccp_alpha, row_factors
        self._leaves_rows_out = classes is None or not (row_factors is None or row_factors.all())

    def learn(self, weights: NDArray[np.float64], seed: int) -> tuple[GrownTree, Guesses]:
        weights = weights if self._row_factors is None else weights * self._row_factors
        grown = self._builder.grow(weights, seed, finds_leaves=not self._leaves_rows_out)
        grown = prune_tree(grown, self._ccp_alpha)
        leaves, grown = grown.leaf_of_row, grown.copy()
        tree, table = grown.forest, self._table.table
        if self._leaves_rows_out:
            leaves = Predictor(tree, table.schema).find_leaves(table, 1)[0][:, 0]
        by_leaf = tree.value[:, 0] if self._classes is None else tree.value.argmax(axis=1)
        return grown, Guesses(by_leaf, leaves)

    def make_model(self, committee: Committee[GrownTree]) -> Model:
        """A regressor takes the weighted median. A classifier's leaves hold votes."""
        forest = Forest.concatenate(grown.forest for grown in committee.members)
        shares = committee.says / committee.says.sum()
        forest = forest._replace(weight=committee.says, gain=_share_out_gains(forest, shares))
        base_margin = np.zeros(1)
        if self._classes is not None:
            n_classes = len(self._classes)
            start, scale = margin_terms(n_classes)
            votes = forest.value.argmax(axis=1, keepdims=True) == np.arange(n_classes)
            forest = forest._replace(weight=shares * scale, value=votes.astype(float))
            base_margin = np.full(n_classes, start)
        return Model(
            forest=forest,
            schema=self._table.table.schema,
            base_margin=base_margin,
            link="median" if self._classes is None else "softmax",
            classes=self._classes,
            complete_columns=self._table.complete_columns,
        )


def _share_out_gains(forest: Forest, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Trees learn under different weights, so scale each one's gains to sum to its share."""
    roots, sizes = forest.first_node[:-1], np.diff(forest.first_node)
    largest = np.maximum.reduceat(forest.gain, roots)  # The plain sums may overflow.
    gains = forest.gain / np.repeat(np.where(largest > 0, largest, 1.0), sizes)
    totals = np.maximum(np.add.reduceat(gains, roots), 1.0)
    return np.asarray(gains * np.repeat(shares / totals, sizes))
