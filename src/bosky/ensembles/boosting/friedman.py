"""Friedman's boosting: exact trees fit the negative gradient, and a line search sets each leaf."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.boosting.booster import Booster
from bosky.ensembles.boosting.callbacks import Scores
from bosky.ensembles.boosting.subsample import Subsampler
from bosky.ensembles.sample import Sample
from bosky.growing.exact.builder import GrownTree, TreeBuilder
from bosky.growing.exact.columns import Columns
from bosky.growing.exact.limits import Limits
from bosky.growing.exact.pruning import prune_tree
from bosky.model.forest import Forest
from bosky.model.predictor import Predictor
from bosky.objectives.line_search import Floats, make_leaves
from bosky.objectives.loss import Loss, Slopes
from bosky.objectives.metrics import score_losses
from bosky.runtime.compiler import task
from bosky.runtime.team import Call
from bosky.runtime.vectors import maximum, select

_SEED_MODULUS = 2**63 - 25  # A prime, so that every bit of the seed counts.


@dataclass(frozen=True, kw_only=True)
class FriedmanSettings:
    learning_rate: float
    subsample: float
    ccp_alpha: float
    starts_at_zero: bool
    seed: int


class FriedmanBooster(Booster):
    """A tree's values are the line search's steps, and its weight is the learning rate."""

    cure_for_divergence = "lower learning_rate"
    _loss: Loss

    def __init__(
        self,
        loss: Loss,
        settings: FriedmanSettings,
        limits: Limits,
        training: Sample,
        validation: Sequence[Sample] = (),
    ) -> None:
        table, n_rows = Columns(training.table), training.table.n_rows
        self._settings, self._weights = settings, training.relative_weights
        super().__init__(
            loss,
            [training, *validation],
            np.zeros(loss.n_outputs)
            if settings.starts_at_zero
            else loss.best_constant(training.targets, self._weights),
            training.table.schema,
            table.complete_columns,
            asdict(settings) | limits._asdict(),
        )
        self._builder = TreeBuilder(table, np.zeros((n_rows, 1)), None, "squared_error", limits)
        self._subsampler = None
        if settings.subsample < 1:
            self._subsampler = Subsampler(n_rows, settings.subsample, settings.seed)
        self._trees: list[Forest] = []
        # What a Forest does not hold, for the nodes of each new tree.
        self.node_rows: list[NDArray[np.int32]] = []
        self.node_impurities: list[Floats] = []
        self.out_of_bag_score = math.nan  # Of the last round.

    def _add_trees(self) -> Scores:
        training = self._samples[0]
        weights: NDArray[Any] | None = training.weights
        bag = self._subsampler.draw(self.n_rounds) if self._subsampler else None
        with np.errstate(over="ignore", invalid="ignore"):  # `check_finite` speaks instead.
            slopes = self._loss.slopes(training.targets, self._training_margins(), self._weights)
            if bag:
                weights = bag.has_row if weights is None else weights * bag.has_row
                if math.isnan(self.out_of_bag_score):
                    self.out_of_bag_score = self._score_rows(self._row_losses(), bag.left_out)
            trees = [self._add_tree(output, own, weights) for output, own in enumerate(slopes)]
            self._trees += trees
            self._add_to_other_rows(trees, bag.left_out if bag else None)
            losses = self._row_losses()
            scores = {"training": {"loss": self._score_rows(losses, bag.rows if bag else None)}}
            if bag:
                before, after = self.out_of_bag_score, self._score_rows(losses, bag.left_out)
                scores["out_of_bag"] = {"loss": after, "improvement": before - after}
                self.out_of_bag_score = after
        return scores

    def _add_tree(self, output: int, slopes: Slopes, weights: Floats | None) -> Forest:
        settings, margins = self._settings, self.margins[0][output]
        grown = self._grow(output, slopes.descent, weights)
        tree, rate, steps = grown.forest, settings.learning_rate, grown.forest.value.ravel()
        leaves = make_leaves(len(steps), grown.leaf_of_row, self._weights)
        if self._loss.needs_line_search:
            steps = self._loss.search_leaves(leaves, self._samples[0].targets, margins, slopes)
        Call(_take_steps, Steps(rate, steps, tree.left, tree.cover, leaves.of_row, margins))()
        self.node_rows.append(grown.n_rows)
        self.node_impurities.append(grown.impurity)
        return tree._replace(
            output=np.array([output], np.int32), weight=np.array([rate]), value=steps[:, None]
        )

    def _grow(self, output: int, descent: Floats, weights: Floats | None) -> GrownTree:
        self.check_finite(descent)
        self._builder.set_targets(descent[:, None])
        index, settings = self.n_rounds * self._loss.n_outputs + output, self._settings
        seed = ((settings.seed << 32) + index) % _SEED_MODULUS
        grown = prune_tree(self._builder.grow(weights, seed, finds_leaves=True), settings.ccp_alpha)
        return grown.copy()._replace(leaf_of_row=grown.leaf_of_row)

    def _add_to_other_rows(self, trees: list[Forest], left_out: NDArray[np.int64] | None) -> None:
        """Walk the rows that the builder did not see down the round's trees."""
        if left_out is None and not self.n_validation_sets:
            return
        forest = trees[0] if len(trees) == 1 else Forest.concatenate(trees)
        predictor, tables = Predictor(forest, self._schema), [one.table for one in self._samples]
        if left_out is not None and len(left_out):
            steps = np.zeros((len(left_out), len(trees)))
            predictor.add_trees(tables[0].take(left_out), steps, 1)
            self.margins[0][:, left_out] += steps.T
        for table, margins in zip(tables[1:], self.margins[1:], strict=True):
            steps = np.zeros((table.n_rows, len(trees)))
            predictor.add_trees(table, steps, 1)
            margins += steps.T

    def _training_margins(self) -> Floats:
        return np.ascontiguousarray(self.margins[0])

    def _row_losses(self) -> Floats:
        return self._loss.row_losses(self._samples[0].targets, self._training_margins())

    def _score_rows(self, losses: Floats, rows: NDArray[np.int64] | None) -> float:
        weights = self._weights
        if rows is not None:
            losses, weights = losses.take(rows), None if weights is None else weights.take(rows)
        return score_losses(self._loss, losses, weights)

    def _new_trees(self) -> Forest:
        self._trees = [Forest.concatenate(self._trees)]  # A callback may ask at every round.
        self.check_finite(self._all_margins)
        return self._trees[0]


class Steps(NamedTuple):
    rate: float
    # Per node.
    values: Floats
    left: NDArray[np.int32]
    cover: Floats
    # Per row.
    leaf: NDArray[np.int32]
    margins: Floats


@task
def _take_steps(_: int, __: int, steps: Steps) -> None:
    """Move the rows that are in a leaf, and give each inner node the mean of its children."""
    values = steps.values
    for row in range(len(steps.leaf)):
        leaf = steps.leaf[row]
        steps.margins[row] += select(leaf < 0, 0.0, steps.rate * values[maximum(leaf, 0)])
    for node in range(len(values) - 1, -1, -1):
        left = steps.left[node]
        if left > 0:
            share = steps.cover[left] / steps.cover[node]
            values[node] = share * values[left] + (1 - share) * values[left + 1]
