"""AdaBoost's members: bosky's trees, which make one `Model`, or clones of any other estimator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing, indexable

from bosky.data.schema import Schema
from bosky.data.table import read_table
from bosky.data.targets import encode_labels, read_numbers
from bosky.ensembles.classical.adaboost import Committee
from bosky.ensembles.classical.adaboost_rules import Guesses
from bosky.ensembles.classical.adaboost_trees import TreeLearner
from bosky.estimators.class_weights import apply_class_weights, read_class_weights
from bosky.estimators.classical.ensemble_base import clone_with_seed
from bosky.estimators.classical.tree_parameters import make_builder, read_member_tree
from bosky.estimators.inputs import Training
from bosky.growing.exact.builder import GrownTree
from bosky.growing.exact.columns import Columns
from bosky.model.model import Model

# AdaBoost's loop, with all but the function that fits a member filled in.
Boost = Callable[[Any], Committee[Any]]


@dataclass(eq=False)
class Trees:
    base: Any
    committee: Committee[GrownTree]
    model: Model

    @classmethod
    def fit(cls, base: Any, training: Training, boost: Boost) -> "Trees":
        (cuts_at_random, ccp_alpha), targets = read_member_tree(base), training.sample.targets
        row_factors = None
        if getattr(base, "class_weight", None) is not None:
            by_class = read_class_weights(base.class_weight, training.classes, targets)
            row_factors = apply_class_weights(by_class, targets, None)
        table = Columns(training.sample.table)
        builder = make_builder(base, training, table, cuts_at_random, is_member=True)
        learner = TreeLearner(table, builder, training.classes, ccp_alpha, row_factors)
        committee = boost(learner.learn)
        return cls(base, committee, learner.make_model(committee))

    @cached_property
    def estimators(self) -> list[Any]:
        model = self.model
        return [
            clone(self.base)._adopt(grown, model.schema, model.classes, model.complete_columns)
            for grown in self.committee.members
        ]

    def guess(self, X: Any) -> Iterator[NDArray[Any]]:
        """Each member's predictions: numbers, or positions among the classes."""
        forest, leaves = self.model.forest, self.model.apply(X)
        values = forest.value[:, 0] if self.model.classes is None else forest.value.argmax(axis=1)
        return (values[root:].take(own) for root, own in zip(forest.first_node, leaves.T))


@dataclass(eq=False)
class Clones:
    committee: Committee[Any]
    schema: Schema
    classes: NDArray[Any] | None

    @classmethod
    def fit(cls, base: Any, X: Any, training: Training, boost: Boost) -> "Clones":
        """A classifier is given the weights. A regressor is given the rows of its bootstrap."""
        classes, targets = training.classes, training.sample.targets
        (X,) = indexable(X)
        X = X if training.kept_rows is None else _safe_indexing(X, training.kept_rows)
        all_rows = np.arange(len(targets), dtype=np.int32)

        def learn(weights: NDArray[np.float64], seed: int) -> tuple[Any, Guesses]:
            member = clone_with_seed(base, seed)
            if classes is None:
                rows = all_rows.repeat(weights.astype(np.int64))
                # Shuffled, for members that hold out their last rows or learn in order.
                np.random.default_rng(seed).shuffle(rows)
                member.fit(_safe_indexing(X, rows), targets[rows])
            else:
                member.fit(X, classes[targets], sample_weight=weights.copy())
            return member, Guesses(_guess(member, X, len(targets), classes), all_rows)

        return cls(boost(learn), training.sample.table.schema, classes)

    @property
    def estimators(self) -> list[Any]:
        return self.committee.members

    def guess(self, X: Any) -> Iterator[NDArray[Any]]:
        """Each member's predictions: numbers, or positions among the classes."""
        n_rows = read_table(X, self.schema).n_rows
        return (_guess(member, X, n_rows, self.classes) for member in self.estimators)


def _guess(member: Any, X: Any, n_rows: int, classes: NDArray[Any] | None) -> NDArray[Any]:
    name = f"The prediction of {type(member).__name__}"
    if classes is None:
        return read_numbers(member.predict(X), name, n_rows)
    return encode_labels(member.predict(X), classes, name, n_rows).astype(np.int64)
