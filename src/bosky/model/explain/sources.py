"""Who gets the credit for a split: its column, or the sources of a derived one, in equal shares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
