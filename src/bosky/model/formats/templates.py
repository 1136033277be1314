"""A long list of objects that have the same keys, written a key at a time for all of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

# An encoder gives bytes for what all the objects share, and otherwise a list with each one's own.
Piece = Any

_PIECES_AT_ONCE = 2048


@dataclass
class Objects:
    count: int
    template: dict[str, Any]  # Its values may be `Each` or `Ragged`.


@dataclass
class Each:
    """An integer for each object."""

    values: Iterable[int]
    is_text: bool = False


@dataclass
class Ragged:
    """Object `i` has the list `items[first[i]:first[i + 1]]`."""

    items: NDArray[Any]
    first: NDArray[np.int64]


def cut(array: NDArray[Any], first: NDArray[np.int64]) -> list[memoryview]:
    view = array.data
    return [view[start:end] for start, end in pairwise(first.tolist())]


def interleave(pieces: Iterable[Piece], count: int) -> Iterator[bytes]:
    """The bytes of the objects, one after another, from those of their template."""
    columns: list[list[Any]] = []
    for is_shared, run in groupby(pieces, lambda piece: type(piece) is bytes):
        alike = list(run)
        columns += [[b"".join(alike)] * count] if is_shared else alike
    in_order = chain.from_iterable(zip(*columns))
    while chunk := b"".join(islice(in_order, _PIECES_AT_ONCE)):
        yield chunk
