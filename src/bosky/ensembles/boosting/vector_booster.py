"""Boosting for many classes with one tree a round, whose leaves hold a step for every class.

The tree is grown on one random mix of the classes' gradients, so it costs what a binary one does.
Sharing splits also lets the classes learn from each other.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.boosting.callbacks import Scores
from bosky.ensembles.boosting.newton_booster import NewtonBooster
from bosky.ensembles.draws import generator
from bosky.growing.newton.rules import Rules, best_step
from bosky.model.forest import Forest
from bosky.objectives.gradients import CHUNK_ROWS, Gradients
from bosky.objectives.softmax import Labels, Mix, class_derivatives
from bosky.runtime.compiler import task
from bosky.runtime.team import Job


class Leaves(NamedTuple):
    of_row: NDArray[np.int32]
    n_nodes: NDArray[np.int64]  # One number.
    left: NDArray[np.int32]
    sums: NDArray[np.float64]  # (classes, nodes, 2): of gradients and of hessians.
    values: NDArray[np.float64]  # (classes, nodes)
    terms: NDArray[np.float32]  # (workers, 2, CHUNK_ROWS): those of some rows.


class VectorBooster(NewtonBooster):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.trees_per_round = 1
        self._values: list[NDArray[np.float64]] = []
        self._stepping: tuple[Leaves, Job] | None = None

    @cached_property
    def _mix(self) -> Mix:
        return Mix(self._team, self._gradients, self._samples[0].targets)

    def _add_trees(self, weight: float = 1.0) -> Scores:
        n_classes = self._loss.n_outputs
        random = generator(self._settings.seed, "mix", self.n_rounds)
        self._mix.differentiate(random.standard_normal(n_classes))
        self._grower.add_tree(self.n_rounds, 0.0)  # Its own leaf values are of no use.
        forest = self._grower.forest
        start, stop = forest.arrays.first_node[forest.n_trees - 1 : forest.n_trees + 1].tolist()
        leaves, job = self._make_room(stop - start)
        leaves.n_nodes[0] = stop - start
        leaves.left[: stop - start] = forest.arrays.left[start:stop]
        job.run(n_classes)
        self._values.append(leaves.values[:, : stop - start].T.copy())
        return {}

    def _make_room(self, n_nodes: int) -> tuple[Leaves, Job]:
        of_row, held = self._grower.leaf_of_row, self._stepping
        if held is None or held[0].of_row is not of_row or len(held[0].left) < n_nodes:
            shape = self._loss.n_outputs, 2 * n_nodes
            arrays = np.empty(shape[1], np.int32), np.empty((*shape, 2)), np.empty(shape)
            terms = np.empty((self._team.size, 2, CHUNK_ROWS), np.float32)
            leaves = Leaves(of_row, np.zeros(1, np.int64), *arrays, terms)
            records = leaves, self._mix.labels, self._gradients, self._grower.rules
            held = self._stepping = leaves, self._team.bind(_step_class, *records)
        return held

    def _new_trees(self) -> Forest:
        forest = super()._new_trees()
        value = np.concatenate([np.empty((0, self._loss.n_outputs)), *self._values])
        return forest._replace(weight=np.ones(forest.n_trees), value=value)


@task
def _step_class(
    output: int, worker: int, leaves: Leaves, labels: Labels, gradients: Gradients, rules: Rules
) -> None:
    """Give each node Newton's step for one class, and move that class's margins."""
    sums, values, of_row = leaves.sums[output], leaves.values[output], leaves.of_row
    for node in range(leaves.n_nodes[0]):
        sums[node, 0] = sums[node, 1] = 0.0
    for first in range(0, gradients.n_rows, CHUNK_ROWS):  # All loops but the last are vectorised.
        terms, n_rows = leaves.terms[worker], min(CHUNK_ROWS, gradients.n_rows - first)
        for row in range(first, first + n_rows):
            terms[0, row - first], terms[1, row - first] = class_derivatives(labels, output, row)
        for i in range(n_rows if len(gradients.weights) else 0):
            terms[0, i] *= gradients.weights[first + i]
            terms[1, i] *= gradients.weights[first + i]
        for i in range(n_rows):
            node, gradient, hessian = of_row[first + i], terms[0, i], terms[1, i]
            sums[node, 0] += gradient
            sums[node, 1] += hessian
    for node in range(leaves.n_nodes[0] - 1, -1, -1):
        left = leaves.left[node]
        for part in range(2 if left else 0):
            sums[node, part] = sums[left, part] + sums[left + 1, part]
        step = best_step(rules, sums[node, 0], sums[node, 1], -rules.max_step, rules.max_step)
        values[node] = rules.learning_rate * step
    margins = gradients.margins[output]
    for row in range(len(margins)):
        margins[row] += values[np.uint32(of_row[row])]
