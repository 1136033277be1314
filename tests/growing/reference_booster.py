"""Boosting by the textbook: every split of every node is tried on the raw rows, in float64."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit, softmax

CLOSE = 1e-5  # Gains nearer than this, as a share, may rank either way in float32.


class NearTieError(Exception):
    """Rounding could change the tree, so the reference has no one answer."""


@dataclass
class Node:
    rows: np.ndarray
    depth: int
    bounds: tuple = (-np.inf, np.inf)
    path: frozenset = frozenset()
    gain: float = 0.0
    column: int = -1
    goes_left: np.ndarray | None = None  # Its best split, if that is worth trying.
    children: tuple = ()


def derivatives(objective, y, margins):
    if objective == "reg:squarederror":
        return margins - y[:, None], np.ones_like(margins)
    if objective == "binary:logistic":
        p = expit(margins)
        return p - y[:, None], p * (1 - p)
    p = softmax(margins, axis=1)
    return p - np.eye(margins.shape[1])[y], 2 * p * (1 - p)


def all_splits(column, is_category):
    """One row of booleans for each way to divide the column."""
    missing = np.isnan(column)
    values = np.unique(column[~missing])
    if is_category:
        subsets = product([False, True], repeat=len(values))
        splits = np.array([np.isin(column, values[list(subset)]) for subset in subsets if subset])
        return splits.reshape(-1, len(column)).astype(bool)
    splits = column <= values[:, None]
    return np.vstack([splits, splits[:-1] | missing]) if missing.any() else splits


@dataclass
class Reference:
    """The fields mean what the estimators' parameters do."""

    objective: str = "reg:squarederror"
    n_estimators: int = 2
    learning_rate: float = 0.3
    max_depth: int = 3
    max_leaves: int = 0
    grow_policy: str = "depthwise"
    min_child_weight: float = 0.0
    gamma: float = 0.0
    reg_lambda: float = 1.0
    reg_alpha: float = 0.0
    max_delta_step: float = 0.0
    pruning: str = "post"
    categorical_features: tuple = ()
    monotone_constraints: dict | None = None
    interaction_constraints: list | None = None

    def fit(self, X, y, weights, margins):
        """The final margins, and each tree's leaves as arrays of rows."""
        margins, trees = margins.copy(), []
        for _ in range(self.n_estimators):
            gradients, hessians = derivatives(self.objective, y, margins)
            for output in range(margins.shape[1]):
                g, h = gradients[:, output] * weights, hessians[:, output] * weights
                leaves = self.prune(self.grow(X, g, h))
                trees.append([leaf.rows for leaf in leaves])
                for leaf in leaves:
                    step = self.step(g[leaf.rows].sum(), h[leaf.rows].sum(), leaf.bounds)
                    margins[leaf.rows, output] += self.learning_rate * step
        return margins, trees

    def step(self, g, h, bounds):
        step = -np.sign(g) * np.maximum(abs(g) - self.reg_alpha, 0) / (h + self.reg_lambda)
        limit = self.max_delta_step or np.inf
        return np.clip(np.clip(step, -limit, limit), *bounds)

    def loss(self, g, h, bounds):
        w = self.step(g, h, bounds)
        return g * w + (h + self.reg_lambda) * w**2 / 2 + self.reg_alpha * abs(w)

    def grow(self, X, g, h):
        root = self.search(X, g, h, Node(np.arange(len(X)), 0))
        leaves = [root]
        while len(leaves) != self.max_leaves:
            waiting = [leaf for leaf in leaves if leaf.goes_left is not None]
            if not waiting:
                break
            if self.grow_policy == "lossguide":
                waiting.sort(key=lambda leaf: -leaf.gain)
                if len(waiting) > 1 and waiting[1].gain > waiting[0].gain * (1 - CLOSE):
                    raise NearTieError
            node = waiting[0]
            node.children = tuple(self.search(X, g, h, child) for child in self.divide(g, h, node))
            leaves = [leaf for leaf in leaves if leaf is not node] + list(node.children)
        return root

    def direction(self, column):
        return (self.monotone_constraints or {}).get(column, 0)

    def may_use(self, path):
        groups = self.interaction_constraints
        return not groups or len(path) == 1 or any(path <= set(group) for group in groups)

    def divide(self, g, h, node):
        sides = node.rows[node.goes_left], node.rows[~node.goes_left]
        middle = sum(self.step(g[rows].sum(), h[rows].sum(), node.bounds) for rows in sides) / 2
        halves = [(node.bounds[0], middle), (middle, node.bounds[1])]
        bounds = {0: [node.bounds] * 2, 1: halves, -1: halves[::-1]}[self.direction(node.column)]
        path = node.path | {node.column}
        return [Node(rows, node.depth + 1, own, path) for rows, own in zip(sides, bounds)]

    def search(self, X, g, h, node):
        rows, bounds, g, h = node.rows, node.bounds, g[node.rows], h[node.rows]
        if self.max_depth and node.depth == self.max_depth:
            return node
        categories = self.categorical_features
        splits, columns = [], []
        for column, x in enumerate(X[rows].T):
            own = all_splits(x, column in categories)
            own = own[own.any(axis=1) & ~own.all(axis=1) & self.may_use(node.path | {column})]
            own = own[np.minimum(own @ h, ~own @ h) >= self.min_child_weight]
            rise = self.step(~own @ g, ~own @ h, bounds) - self.step(own @ g, own @ h, bounds)
            splits.append(own[rise * self.direction(column) >= 0])
            columns += [column] * len(splits[-1])
        splits = np.vstack(splits)
        if not len(splits):
            return node
        children = sum(self.loss(side @ g, side @ h, bounds) for side in (splits, ~splits))
        gains = 2 * (self.loss(g.sum(), h.sum(), bounds) - children)
        best = gains.argmax()
        gain, blur = gains[best], CLOSE * abs(children[best])
        if gain < -blur or (self.pruning == "pre" and gain < self.gamma - blur):
            return node
        rivals = splits[gains >= gain - blur]
        is_same = (rivals == splits[best]).all(axis=1)
        if not self.max_leaves or self.grow_policy == "lossguide":  # Else left goes before right.
            is_same |= (rivals != splits[best]).all(axis=1)
        if gain <= blur or abs(gain - self.gamma) <= blur or not is_same.all():
            raise NearTieError
        is_constrained = self.monotone_constraints or self.interaction_constraints
        if is_constrained and len(rivals) > 1:
            raise NearTieError
        node.gain, node.goes_left, node.column = gain, splits[best], columns[best]
        return node

    def prune(self, node):
        leaves = [leaf for child in node.children for leaf in self.prune(child)]
        is_kept = len(leaves) > 2 or (leaves and node.gain >= self.gamma)
        return leaves if is_kept else [node]
