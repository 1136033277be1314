"""Warns of a broken batch: columns that lack values which training had.

Models do not store how often a column was missing, but their splits bound it: the branch that
missing values do not take holds only rows that had a value.
"""

import math
import sys
import warnings
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bosky.data.derived import LOOKUP, Derived
from bosky.data.schema import Schema, list_some
from bosky.model.forest import LEAF
from bosky.model.parts import Parts

# A batch like the training table should hold this many values of a column before their absence
# is reported. It holds none by chance about once in e^14, or a million, times.
_EXPECTED_VALUES = 14


class Gaps:
    """Judges the numbers of missing values in some columns. Derived ones are passed over."""

    def __init__(self, parts: Parts, columns: NDArray[np.int64]) -> None:
        # Not the model itself, which would then be in a cycle and wait for the garbage collector.
        self._forest, self._schema, self._derived = parts.forest, parts.schema, parts.derived
        self._columns = columns
        self.is_complete = np.append(parts.complete_columns, [False] * len(parts.derived))
        self.is_complete = self.is_complete[columns].astype(np.bool_)
        self._is_watched = self.is_complete.astype(np.int64)  # For a quick product.

    def warn(self, n_missing: NDArray[np.int64], n_rows: int) -> None:
        may_be_emptied = n_rows >= _EXPECTED_VALUES and n_rows in n_missing
        if not (may_be_emptied or n_missing.dot(self._is_watched)):
            return
        is_new = self.is_complete & (n_missing > 0)
        findings = {"missing values or unseen levels in columns that had none in training": is_new}
        if may_be_emptied:
            is_emptied = (n_missing == n_rows) & (self._presence * n_rows >= _EXPECTED_VALUES)
            findings["nothing but missing values or unseen levels in columns"] = (
                is_emptied & ~is_new
            )
        problems = [
            f"{what}: {list_some([self._schema.names[column] for column in self._columns[found]])}"
            for what, found in findings.items()
            if found.any()
        ]
        if problems:
            warnings.warn(
                f"X has {'; and '.join(problems)}. Those rows follow each split's default branch.",
                stacklevel=_depth_in_bosky(),
            )

    @cached_property
    def _presence(self) -> NDArray[np.float64]:
        """For each column, a share of the training cover that is known to have had a value."""
        forest, n_own = self._forest, len(self._schema)
        splits = np.flatnonzero(forest.feature != LEAF)
        roots = np.repeat(forest.first_node[:-1], np.diff(forest.first_node))[splits]
        present = forest.cover[roots + forest.left[splits] + forest.missing_left[splits]]
        total = forest.cover[roots]
        is_share = (present > 0) & (present <= total)
        presence = np.zeros(n_own + len(self._derived))
        shares = present[is_share] / total[is_share]
        np.maximum.at(presence, forest.feature[splits[is_share]], shares)
        for one, share in zip(self._derived, presence[n_own:].tolist(), strict=True):
            # A lookup has a value even where its sources have none, so there its keys must tell.
            for place, column in enumerate(one.columns):
                own = _share_of_keys(one, place, self._schema) if one.operation == LOOKUP else share
                presence[column] = max(presence[column], own)
        presence[n_own:] = 0
        return presence[self._columns]


def _share_of_keys(lookup: Derived, place: int, schema: Schema) -> float:
    """A guess: the share of the keys in which this source has a value."""
    bases = [len(schema.columns[column].levels) + 1 for column in lookup.columns]
    digits = lookup.keys // math.prod(bases[place + 1 :]) % bases[place]
    return np.count_nonzero(digits) / max(len(digits), 1)


def _depth_in_bosky() -> int:
    """The `stacklevel` at which the calling function's warning points at the user's own line."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("bosky."):
        frame, depth = frame.f_back, depth + 1
    return depth
