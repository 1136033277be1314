"""A forest with room to grow."""

import numpy as np

from bosky.model.forest import Forest

_PER_TREE = ("first_node", "output", "weight")


class ForestBuffer:
    """Kernels write into `arrays`, whose first `n_trees` trees are finished."""

    def __init__(self) -> None:
        self.arrays = Forest.empty()
        self.n_trees = 0

    def make_room(self, n_nodes: int, n_words: int) -> bool:
        """Make sure that one more tree of this size fits, and say whether the arrays have moved."""
        arrays = self.arrays
        first_node = arrays.first_node.item(self.n_trees)
        trees, nodes = self.n_trees + 1, first_node + n_nodes
        words = arrays.first_word.item(first_node) + n_words
        if trees <= len(arrays.output) and nodes <= len(arrays.left) and words <= len(arrays.words):
            return False
        self.arrays = Forest._make(
            _lengthen(array, trees if name in _PER_TREE else words if name == "words" else nodes)
            for name, array in arrays._asdict().items()
        )
        return True

    def finished(self) -> Forest:
        return self.arrays.head(self.n_trees)


def _lengthen(array: np.ndarray, needed: int) -> np.ndarray:
    """Arrays of firsts start one entry longer than the others, and stay so."""
    longer = np.empty((len(array) + max(needed, 1024), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
