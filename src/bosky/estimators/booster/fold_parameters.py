"""From the user's `folds` and `groups` to rows."""

import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.matching import check_rows
from bosky.ensembles.boosting.folds import Fold
from bosky.ensembles.boosting.holdout import ENOUGH_QUERIES, N_FOLDS
from bosky.ensembles.boosting.plan import Plan
from bosky.estimators.inputs import Training
from bosky.runtime.arguments import check_integer


def read_folds(plan: Plan, training: Training, folds: Any, groups: Any) -> list[Fold]:
    """The folds count only the rows that have weight."""
    found = list(_split(plan, training, folds, groups))
    if not found:
        raise ValueError("folds has no folds.")
    return found


def hold_out_groups(plan: Plan, training: Training, groups: Any, enough_rows: int) -> list[Fold]:
    """As many of the folds as it takes to hold out enough rows, and enough groups."""
    n_groups, labels = N_FOLDS, np.asarray(groups)
    if labels.shape == (training.n_given_rows,):  # Or else `read_folds` refuses them.
        n_groups = len(set(labels[training.rows].tolist()))
    if n_groups < 2:
        raise ValueError("groups has only one label, so no rows can be held out.")
    n_folds, targets = min(N_FOLDS, n_groups), plan.training.targets
    has_strata = plan.classes is not None and targets.ndim == 1
    if has_strata and np.unique(targets, return_counts=True)[1].min() < n_folds:
        # A class cannot reach every fold, so all of them judge.
        from sklearn.model_selection import GroupKFold  # Slow to import.

        splitter = GroupKFold(n_folds, shuffle=True, random_state=plan.settings.seed % 2**32)
        return read_folds(plan, training, splitter, groups)
    folds = read_folds(plan, training, n_folds, groups)
    share = max(enough_rows / len(training.rows), ENOUGH_QUERIES / n_groups)
    return folds[: math.ceil(N_FOLDS * share)]


def _split(plan: Plan, training: Training, folds: Any, groups: Any) -> Iterator[Fold]:
    # Importing these takes longer than a small fit, and most fits do not need them.
    from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

    targets, n_given, rows = plan.training.targets, training.n_given_rows, training.rows
    if groups is not None:
        if np.shape(groups := np.asarray(groups)) != (n_given,):
            raise ValueError(f"groups must have one label for each of the {n_given} rows of X.")
        groups = groups[rows]
    queries = plan.objective.queries(targets)
    units = queries if groups is None else groups
    if isinstance(folds, numbers.Number):
        has_strata = plan.classes is not None and targets.ndim == 1
        kinds = (KFold, StratifiedKFold) if units is None else (GroupKFold, StratifiedGroupKFold)
        n_folds, seed = check_integer("folds", folds, 2), plan.settings.seed % 2**32
        folds = kinds[has_strata](n_folds, shuffle=True, random_state=seed)
    if hasattr(folds, "get_n_splits") and not hasattr(folds, "test_fold"):
        pairs = folds.split(np.empty((len(rows), 0)), targets, units)
    elif groups is not None:
        raise ValueError("groups has no effect on folds that are given row by row.")
    elif isinstance(folds, str) or not (hasattr(folds, "split") or np.iterable(folds)):
        raise TypeError(f"folds must be a number, a splitter or pairs of rows, not {folds!r}.")
    else:  # These count all the rows of X.
        position = np.full(n_given, -1)
        position[rows] = np.arange(len(rows))
        given_pairs = folds.split() if hasattr(folds, "split") else folds
        pairs = ([position[part] for part in _read_pair(pair, n_given)] for pair in given_pairs)
    for number, (kept, held_out) in enumerate(pairs):
        fold = Fold(np.sort(kept[kept >= 0]), np.sort(held_out[held_out >= 0]))
        if not (len(fold.kept) and len(fold.held_out)):
            raise ValueError(f"Fold {number} has no rows to learn from, or none to hold out.")
        if np.isin(fold.held_out, fold.kept).any():
            raise ValueError(f"Fold {number} learns from rows that it holds out.")
        if queries is not None and np.isin(queries[fold.held_out], queries[fold.kept]).any():
            raise ValueError(f"Fold {number} divides a query. A ranker must hold out whole ones.")
        yield fold


def _read_pair(pair: Any, n_rows: int) -> list[NDArray[np.int64]]:
    if not np.iterable(pair) or len(parts := list(pair)) != 2:
        raise TypeError(
            "Each of folds must be a pair: the rows to learn from, and those to hold out. "
            "For each row's fold number, use scikit-learn's PredefinedSplit."
        )
    return [check_rows(part, n_rows) for part in parts]
