"""A binary heap of nodes. The highest priority comes first, and then the oldest node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel


@kernel
def push(heap: NDArray[np.int64], size: int, nodes: NDArray[Any], node: int) -> int:
    """Add a node, and return the new size."""
    hole = size
    while hole and _precedes(nodes, node, heap[(hole - 1) >> 1]):
        heap[hole] = heap[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    heap[hole] = node
    return size + 1


@kernel
def pop(heap: NDArray[np.int64], size: int, nodes: NDArray[Any]) -> int:
    """Remove `heap[0]`, and return the new size."""
    size -= 1
    last, hole = heap[size], 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        if child + 1 < size and _precedes(nodes, heap[child + 1], heap[child]):
            child += 1
        if _precedes(nodes, last, heap[child]):
            break
        heap[hole], hole = heap[child], child
    heap[hole] = last
    return size


@kernel
def _precedes(nodes: NDArray[Any], first: int, second: int) -> bool:
    one, other = nodes[first].priority, nodes[second].priority
    return bool(one > other or (one == other and first < second))
