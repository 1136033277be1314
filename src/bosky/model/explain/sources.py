"""Who gets the credit for a split: its column, or the sources of a derived one, in equal shares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import LEAF
from bosky.model.parts import Parts


class Sources(NamedTuple):
    """Entry `i` gives `share[i]` of the credit of the feature at `position[i]` to `column[i]`."""

    position: NDArray[np.int64]
    column: NDArray[np.int64]
    share: NDArray[np.float64]


def find_sources(model: Parts, features: NDArray[np.int64]) -> Sources:
    """The user's own columns behind each of these features of the trees."""
    n_own = len(model.schema)
    groups = [
        (feature,) if feature < n_own else model.derived[feature - n_own].columns
        for feature in features.tolist()
    ]
    sizes = np.array(list(map(len, groups)), np.int64)
    return Sources(
        position=np.repeat(np.arange(len(groups)), sizes),
        column=np.array([column for group in groups for column in group], np.int64),
        share=np.repeat(1 / sizes, sizes),
    )


def sum_over_splits(model: Parts, kind: str) -> NDArray[np.float64]:
    """Each of the user's columns' total "gain", "cover" or number of "splits"."""
    forest = model.forest
    amounts = {"gain": forest.gain, "cover": forest.cover, "splits": None}[kind]
    totals = np.bincount(forest.feature - LEAF, amounts)[1:]  # Leaves fall in slot 0.
    used = np.flatnonzero(totals)
    sources = find_sources(model, used)
    credits = totals[used][sources.position] * sources.share
    return np.bincount(sources.column, credits, len(model.schema)).astype(np.float64)
