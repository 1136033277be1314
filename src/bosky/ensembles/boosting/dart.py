"""DART: each round boosts a model from which some trees are dropped, and then rescales those."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.boosting.callbacks import Scores
from bosky.ensembles.boosting.newton_booster import NewtonBooster
from bosky.ensembles.boosting.settings import Dropout
from bosky.ensembles.draws import generator
from bosky.model.forest import Forest
from bosky.model.links import Floats
from bosky.model.predictor import Predictor
from bosky.runtime.spill import is_spilling

# Each row's leaf is remembered until they fill this. Later trees must route the rows again.
MAX_REMEMBERED_BYTES = 2**26


class Drop(NamedTuple):
    round: int
    trees: NDArray[np.int64]
    factor: float  # On their weights.


class DartBooster(NewtonBooster):
    """The grower keeps each tree's first weight, from which the drops lead to any later one."""

    _drops: tuple[Drop, ...] = ()
    _weights: Floats | None = None  # Of all the trees, as they stand.
    _n_remembered_bytes = 0

    @cached_property
    def _leaves(self) -> dict[int, NDArray[np.integer]]:
        """Of all the rows, by the number of the tree."""
        return {}

    def _add_tree(self, number: int, weight: float) -> None:
        super()._add_tree(number, weight)
        if self._n_remembered_bytes < MAX_REMEMBERED_BYTES and not is_spilling():
            leaves = self._grower.leaf_of_row
            leaves = leaves.astype(np.min_scalar_type(leaves.max()))
            self._leaves[self._earlier_trees.n_trees + self._grower.forest.n_trees - 1] = leaves
            self._n_remembered_bytes += leaves.nbytes

    def _add_trees(self, weight: float = 1.0) -> Scores:
        dropout = self._settings.dropout
        assert dropout
        weights = self._earlier_trees.weight.copy() if self._weights is None else self._weights
        dropped = self._draw(dropout, weights)
        if n_dropped := len(dropped):
            rate = self._settings.learning_rate / self.trees_per_round
            if dropout.normalize_type == "tree":
                factor, weight = n_dropped / (n_dropped + rate), 1 / (n_dropped + rate)
            else:
                factor = weight = 1 / (1 + rate)
            is_remembered = all(tree in self._leaves for tree in dropped.tolist())
            withheld = (self._recall if is_remembered else self._predict)(dropped, weights[dropped])
            self._all_margins -= withheld
            super()._add_trees(weight)
            withheld *= factor
            self._all_margins += withheld
            weights[dropped] *= factor
            self._drops += (Drop(self.n_rounds, dropped, factor),)
        else:
            super()._add_trees(weight)
        self._weights = np.append(weights, np.full(self.trees_per_round, weight))
        return {}

    def _draw(self, dropout: Dropout, weights: Floats) -> NDArray[np.int64]:
        random = generator(self._settings.seed, "drops", self.n_rounds)
        if not len(weights) or random.random() < dropout.skip_drop:
            return np.empty(0, np.int64)
        is_weighted = dropout.sample_type == "weighted"
        odds = weights / weights.mean() if is_weighted else np.ones(len(weights))
        dropped = np.flatnonzero(random.random(len(odds)) < dropout.rate_drop * odds)
        if dropout.one_drop and not len(dropped):
            return random.choice(len(odds), 1, p=odds / odds.sum())
        return dropped

    def _recall(self, trees: NDArray[np.int64], weights: Floats) -> Floats:
        """What `_predict` gives, to the bit."""
        new, steps = self._grower.forest.arrays, np.zeros(self._all_margins.shape)
        for tree, weight in zip(trees.tolist(), weights.tolist(), strict=True):
            own = tree - self._earlier_trees.n_trees
            values = weight * new.value[new.first_node[own] : new.first_node[own + 1], 0]
            steps[new.output[own]] += values.take(self._leaves[tree])
        return steps

    def _predict(self, trees: NDArray[np.int64], weights: Floats) -> Floats:
        """What these trees add to the margins of all the rows."""
        earlier, new = self._earlier_trees, self._grower.forest.arrays
        forest = new.take(trees[trees >= earlier.n_trees] - earlier.n_trees)
        if trees[0] < earlier.n_trees:
            forest = Forest.concatenate([earlier.take(trees[trees < earlier.n_trees]), forest])
        predictor, start = Predictor(forest._replace(weight=weights), self._tables[0].schema), 0
        steps = np.zeros(self._all_margins.T.shape)
        for table in self._tables:
            predictor.add_trees(table, steps[start : start + table.n_rows], self._team.size)
            start += table.n_rows
        return steps.T

    def forest_after(self, n_rounds: int) -> Forest:
        forest = super().forest_after(n_rounds)
        weights = forest.weight.copy()
        for drop in self._drops:
            if drop.round < n_rounds:
                weights[drop.trees] *= drop.factor
        return forest._replace(weight=weights)
