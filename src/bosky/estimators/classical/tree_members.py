"""Bagged members that are our own trees: one sorted table, and one `Model`."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from bosky.data.table import read_table
from bosky.ensembles.classical.bagging import (
    Recipe,
    balance_classes,
    count_useful_threads,
    grow_on_bags,
    renumber_columns,
)
from bosky.ensembles.classical.pile import Pile
from bosky.estimators.class_weights import apply_class_weights, read_class_weights
from bosky.estimators.classical.members import AskMember, Floats, Members, Order
from bosky.estimators.classical.tree_parameters import make_builder, read_member_tree
from bosky.growing.exact.builder import GrownTree
from bosky.growing.exact.columns import Columns, select_schema
from bosky.growing.exact.nodes import Trees
from bosky.model.model import Model
from bosky.model.predictor import Predictor
from bosky.runtime.team import count_threads


class TreeMembers(Members):
    model: Model
    _n_rows: NDArray[Any]
    _impurity: Floats

    def __init__(self, order: Order, earlier: "TreeMembers | None") -> None:
        super().__init__(order, earlier)
        recipe, n_threads = _read_recipe(order), count_threads(order.n_jobs)
        table, pile = Columns(order.training.sample.table, n_threads), Pile(len(self.origins))
        if earlier:
            pile.add(0, earlier._trees)
        grow_on_bags(
            table, recipe, order.origin.bags, order.numbers, n_threads, pile, order.on_member
        )
        complete_columns = table.complete_columns
        if earlier:
            complete_columns = complete_columns & earlier.model.complete_columns
        self._finish(pile, complete_columns)

    @property
    def _trees(self) -> Trees:
        return Trees(self.model.forest, self._n_rows, self._impurity)

    def _take_from(self, parts: Sequence[Self]) -> None:
        pile = Pile(len(self.origins))
        for part in parts:
            pile.add(pile.n_placed, part._trees)
        self._finish(pile, np.logical_and.reduce([part.model.complete_columns for part in parts]))

    def _finish(self, pile: Pile, complete_columns: NDArray[np.bool_]) -> None:
        forest, self._n_rows, self._impurity = pile.finish()
        self.model = Model(
            forest=forest,
            schema=self.schema,
            base_margin=np.zeros(self.width),
            link="identity",
            classes=self.classes,
            complete_columns=complete_columns,
        )

    @cached_property
    def estimators(self) -> list[Any]:
        return list(map(self._make_estimator, range(self.model.n_trees)))

    def predict(self, X: Any, n_jobs: int | None) -> NDArray[Any]:
        return self.model.predict(X, n_jobs=n_jobs)

    def predict_proba(self, X: Any, n_jobs: int | None) -> Any:
        return self.model.predict_proba(X, n_jobs=n_jobs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "estimators"}

    def _prepare_to_ask(self, X: Any, n_jobs: int | None) -> tuple[AskMember, int]:
        table = read_table(X, self.schema)

        def ask(number: int, rows: NDArray[np.int64]) -> Floats:
            tree = self.model.forest.tree(number)
            leaves, _ = Predictor(tree, self.schema).find_leaves(table.take(rows), 1)
            return tree.value[leaves[:, 0]]

        return ask, count_useful_threads(table, count_threads(n_jobs))

    def _make_estimator(self, number: int) -> Any:
        forest, origin = self.model.forest, self.origins[number]
        tree, bag = forest.tree(number), origin.bags[number]
        schema, complete_columns = self.schema, self.model.complete_columns
        if bag.columns is not None:
            tree = renumber_columns(tree, np.searchsorted(bag.columns, np.arange(len(schema))))
            schema, complete_columns = (
                select_schema(schema, bag.columns),
                complete_columns[bag.columns],
            )
        nodes = slice(*forest.first_node[number : number + 2])
        grown = GrownTree(tree, self._n_rows[nodes], self._impurity[nodes])
        estimator = clone(origin.base).set_params(random_state=bag.seed)
        return estimator._adopt(grown, schema, self.classes, complete_columns)


def _read_recipe(order: Order) -> Recipe:
    base, training = order.origin.base, order.training
    cuts_at_random, ccp_alpha = read_member_tree(base)
    targets, reweigh = training.target_columns, None
    if order.balances_bags:
        reweigh = partial(balance_classes, targets)
    elif (class_weight := getattr(base, "class_weight", None)) is not None:
        by_class = read_class_weights(class_weight, training.classes, targets)
        reweigh = partial(apply_class_weights, by_class, targets)
    return Recipe(
        make_builder=lambda table: make_builder(
            base, training, table, cuts_at_random, is_member=True
        ),
        reweigh=reweigh,
        ccp_alpha=ccp_alpha,
        vote_among=training.n_classes if order.votes_hard else None,
    )
