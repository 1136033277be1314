"""From the idea of a derived column to its values. Statistics of the target never see their row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.reading import copy_columns, replace_columns
from bosky.data.derived import LOOKUP, Derived
from bosky.data.deriving import extend_table
from bosky.data.schema import Column
from bosky.data.table import Table
from bosky.ensembles.automatic.slopes import Slopes
from bosky.ensembles.draws import generator
from bosky.ensembles.sample import Sample
from bosky.runtime.team import Team

# Lookups: how many rows have a key, and the Newton step of those rows.
COUNT, EFFECT = "count", "effect"
N_FOLDS = 10
PRIOR_ROWS = 2.0  # Each effect is shrunk as if it had this many more rows, of no effect.


class Recipe(NamedTuple):
    operation: str  # COUNT, EFFECT, or any of a `Derived` but its lookup.
    columns: tuple[int, ...]
    output: int = 0  # Among those of the slopes.


class Learnt(NamedTuple):
    derived: Derived
    own_values: NDArray[np.float64] | None = None  # For the rows that it was learnt from.


def learn(table: Table, slopes: Slopes, recipes: Sequence[Recipe], seed: int) -> list[Learnt]:
    fold = generator(seed, "statistics").integers(N_FOLDS, size=table.n_rows)
    learnt, keyed_columns = [], None
    for operation, columns, output in recipes:
        if operation not in (COUNT, EFFECT):
            learnt.append(Learnt(Derived(operation, columns)))
            continue
        if columns != keyed_columns:
            keys, key_of = np.unique(_find_keys(table, columns), return_inverse=True)
            keyed_columns = columns
        if operation == COUNT:
            counts = np.bincount(key_of).astype(np.float64)
            is_kept = counts > 1  # An unseen key is as rare as a lone one.
            learnt.append(Learnt(Derived(LOOKUP, columns, keys[is_kept], counts[is_kept], 1.0)))
            continue
        cell = key_of * N_FOLDS + fold
        (descent, others_descent), (hessian, others_hessian) = (
            _sum_outside_fold(own[output], key_of, cell) for own in (slopes.descent, slopes.hessian)
        )
        derived = Derived(LOOKUP, columns, keys, _shrink(descent, hessian))
        learnt.append(Learnt(derived, _shrink(others_descent, others_hessian)))
    return learnt


def extend(
    sample: Sample, learnt: Sequence[Learnt], hidden: Sequence[int], *, is_training: bool
) -> Sample:
    """Append the derived columns, and empty the `hidden` ones, which those have replaced."""
    table = extend_table(sample.table, [one.derived for one in learnt])
    columns, arrays = list(table.schema.columns), {}
    for i in hidden:
        columns[i], arrays[i] = Column(columns[i].name), np.broadcast_to(np.nan, table.n_rows)
    for i, one in enumerate(learnt, start=sample.table.n_columns):
        if is_training and one.own_values is not None:
            arrays[i] = one.own_values
    if arrays:
        table = replace_columns(table, replace(table.schema, columns=tuple(columns)), arrays)
    return sample._replace(table=table)


def _find_keys(table: Table, columns: tuple[int, ...]) -> NDArray[np.int64]:
    with Team(1) as team:
        digits = np.nan_to_num(copy_columns(team, table, columns) + 1, copy=False).astype(np.int64)
    bases = [len(table.schema.columns[i].levels) + 1 for i in columns]
    return np.asarray(np.ravel_multi_index(tuple(digits), bases))


def _sum_outside_fold(
    amounts: NDArray[np.float64], key_of: NDArray[np.int64], cell: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each key's sum, and for each row that of its key in the other folds."""
    sums = np.bincount(key_of, amounts).astype(np.float64)
    return sums, sums[key_of] - np.bincount(cell, amounts)[cell]


def _shrink(descent: NDArray[np.float64], hessian: NDArray[np.float64]) -> NDArray[np.float64]:
    # Rounded, or trees would tell levels and folds apart by the last bits of equal effects.
    return np.asarray((descent / (hessian + PRIOR_ROWS)).astype(np.float32), np.float64)
