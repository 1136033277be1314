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
    gain: float = 0.0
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

    def fit(self, X, y, weights, margins):
        """The final margins, and each tree's leaves as arrays of rows."""
        margins, trees = margins.copy(), []
        for _ in range(self.n_estimators):
            gradients, hessians = derivatives(self.objective, y, margins)
            for output in range(margins.shape[1]):
                g, h = gradients[:, output] * weights, hessians[:, output] * weights
                trees.append(self.prune(self.grow(X, g, h)))
                for rows in trees[-1]:
                    step = self.step(g[rows].sum(), h[rows].sum())
                    margins[rows, output] += self.learning_rate * step
        return margins, trees

    def step(self, g, h):
        step = -np.sign(g) * np.maximum(abs(g) - self.reg_alpha, 0) / (h + self.reg_lambda)
        limit = self.max_delta_step or np.inf
        return np.clip(step, -limit, limit)

    def loss(self, g, h):
        w = self.step(g, h)
        return g * w + (h + self.reg_lambda) * w**2 / 2 + self.reg_alpha * abs(w)

    def grow(self, X, g, h):
        root = self.search(X, g, h, np.arange(len(X)), 0)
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
            node.children = tuple(
                self.search(X, g, h, node.rows[side], node.depth + 1)
                for side in (node.goes_left, ~node.goes_left)
            )
            leaves = [leaf for leaf in leaves if leaf is not node] + list(node.children)
        return root

    def search(self, X, g, h, rows, depth):
        node, g, h = Node(rows, depth), g[rows], h[rows]
        if self.max_depth and depth == self.max_depth:
            return node
        categories = self.categorical_features
        splits = np.vstack([all_splits(x, i in categories) for i, x in enumerate(X[rows].T)])
        splits = splits[splits.any(axis=1) & ~splits.all(axis=1)]
        splits = splits[np.minimum(splits @ h, ~splits @ h) >= self.min_child_weight]
        if not len(splits):
            return node
        children = self.loss(splits @ g, splits @ h) + self.loss(~splits @ g, ~splits @ h)
        gains = 2 * (self.loss(g.sum(), h.sum()) - children)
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
        node.gain, node.goes_left = gain, splits[best]
        return node

    def prune(self, node):
        leaves = [rows for child in node.children for rows in self.prune(child)]
        is_kept = len(leaves) > 2 or (leaves and node.gain >= self.gamma)
        return leaves if is_kept else [node.rows]
