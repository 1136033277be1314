"""Chooses `ccp_alpha` by cross-validation, or on a validation set."""

import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv

from bosky.data.matching import check_rows
from bosky.ensembles.sample import Sample
from bosky.estimators.inputs import Training
from bosky.growing.exact.builder import GrownTree, TreeBuilder
from bosky.growing.exact.pruning import Links, find_links, trace_path
from bosky.growing.exact.pruning_errors import Loss, sum_errors
from bosky.runtime.arguments import check_integer

TIE = 1e-10  # Errors that differ by less than this share differ by rounding.

# How often each training row is learnt from, and the rows that are held out.
Fold = tuple[NDArray[Any], NDArray[np.int64]]


class Candidates:
    """The distinct subtrees on a tree's pruning path, and the errors found for them so far."""

    def __init__(self, grown: GrownTree, training: Training, criterion: str) -> None:
        self._tree, self._training = grown.forest, training
        self.links = find_links(grown.forest)
        path = trace_path(grown, self.links)
        is_last = np.append(path.alphas[1:] > path.alphas[:-1], True)
        self._alphas, self._n_leaves = path.alphas[is_last], path.n_leaves[is_last]
        self._impurities = path.impurities[is_last]

        n_classes, targets = training.n_classes, training.sample.targets
        is_poisson = criterion == "poisson"
        unit = 1.0 if n_classes else float(targets.max() if is_poisson else np.ptp(targets)) or 1.0
        first_slot = np.cumsum([0, *n_classes] if n_classes else [], dtype=np.int64)
        self._loss = Loss(is_poisson, unit, first_slot)
        self._sums, self._weight = np.zeros((2, len(self._alphas))), 0.0
        self._n_effective_rows = 1.0

    def score_on(self, held_out: Sample) -> None:
        weights = _weights_of(held_out)
        self._add(self._tree, self.links, self._alphas, held_out, weights)
        self._n_effective_rows = _count_effective_rows(weights)

    def score_by_folds(self, builder: TreeBuilder, folds: Iterator[Fold], seed: int) -> None:
        """A subtree is best over a range of alphas. Folds are pruned at its geometric middle."""
        roots, sample = np.sqrt(self._alphas), self._training.sample
        middles = np.append(roots[:-1] * roots[1:], np.inf)
        weights = _weights_of(sample)
        was_held_out = np.zeros(len(weights), np.bool_)
        for counts, rows in folds:
            if len(rows) and counts.any():
                tree = builder.grow(counts * weights, seed).forest
                self._add(tree, find_links(tree), middles, sample.take(rows), weights[rows])
                was_held_out[rows] = True
        if was_held_out.any():
            self._n_effective_rows = _count_effective_rows(weights[was_held_out])
        elif len(weights) > 1:
            raise ValueError("cv has no split with weighted rows both to learn from and to test.")

    def choose(self, allows_one_se: bool) -> tuple[float, dict[str, NDArray[Any]]]:
        """The alpha of the smallest subtree that is as good as the best, and the table of all."""
        errors, squares = np.maximum(self._sums / (self._weight or 1.0), 0.0)
        standard_errors = np.sqrt(np.maximum(squares - errors**2, 0.0) / self._n_effective_rows)
        best = _find_last_within(errors, errors.min())
        if allows_one_se:
            best = _find_last_within(errors, errors[best] + standard_errors[best])
        unit = self._loss.unit
        with np.errstate(over="ignore"):
            errors, standard_errors = (
                column * unit * (1.0 if self._loss.is_poisson else unit)
                for column in (errors, standard_errors)
            )
        return float(self._alphas[best]), {
            "alpha": self._alphas,
            "n_leaves": self._n_leaves,
            "impurity": self._impurities,
            "validation_error": errors,
            "standard_error": standard_errors,
        }

    def _add(
        self,
        tree: Any,
        links: Links,
        alphas: NDArray[np.float64],
        held_out: Sample,
        weights: NDArray[np.float64],
    ) -> None:
        targets = held_out.targets.reshape(len(weights), -1)
        self._sums += sum_errors(tree, links, alphas, self._loss, held_out.table, targets, weights)
        self._weight += weights.sum()


def deal_folds(n_folds: Any, training: Training, seed: int) -> Iterator[Fold]:
    """Shuffled folds, each with its share of every class of the first output."""
    n_rows = training.sample.table.n_rows
    n_folds = min(check_integer("cv", n_folds, 2), n_rows)
    order = np.random.default_rng(seed).permutation(n_rows)
    if training.classes is not None:
        order = order[np.argsort(training.target_columns[order, 0], kind="stable")]
    fold_of = np.empty(n_rows, np.int64)
    fold_of[order] = np.arange(n_rows) % n_folds
    return ((fold_of != fold, np.flatnonzero(fold_of == fold)) for fold in range(n_folds))


def read_folds(
    cv: Any, training: Training, X: Any, y: Any, groups: Any, seed: int
) -> Iterator[Fold]:
    """`cv` is a number of folds, a splitter, or pairs of row numbers to learn from and to test."""
    if groups is not None and not hasattr(cv, "split"):
        raise ValueError("groups needs a splitter that takes them, such as cv=GroupKFold().")
    if isinstance(cv, numbers.Number | str | None):
        return deal_folds(cv, training, seed)
    n_rows, kept = training.n_given_rows, training.kept_rows

    def count(rows: Any) -> NDArray[np.int64]:
        try:
            counts = np.bincount(check_rows(rows, n_rows), minlength=n_rows)
        except (TypeError, ValueError) as error:
            raise type(error)(f"In cv: {error}") from None
        return counts if kept is None else counts[kept]

    splits = check_cv(cv).split(X, y, groups)
    return ((count(train), np.flatnonzero(count(test))) for train, test in splits)


def _weights_of(sample: Sample) -> NDArray[np.float64]:
    weights = sample.relative_weights
    return np.ones(sample.table.n_rows) if weights is None else weights


def _count_effective_rows(weights: NDArray[np.float64]) -> float:
    """As many rows of equal weight would give a mean of the same precision."""
    shares = weights / weights.sum()
    return float(1 / (shares * shares).sum())


def _find_last_within(errors: NDArray[np.float64], limit: float) -> int:
    return int(np.flatnonzero(errors <= limit * (1 + TIE))[-1])
