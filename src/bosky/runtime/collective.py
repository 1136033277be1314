"""The workers that hold a table's rows between them, and all run the same fit in step.

Each meets the others only through these functions, which every worker must call in the same order.
Outside `joining`, a fit has all the rows itself, and they return what they are given.
"""

import contextlib
import operator
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

Value = TypeVar("Value")


class Collective(Protocol):
    """Every worker gets the same result, to the last bit."""

    def combine(self, value: Value, merge: Callable[[Value, Value], Value]) -> Value: ...

    def add(self, array: NDArray[Any]) -> None:
        """Sum a contiguous array in place. It has one shape on all the workers."""


class Shard(NamedTuple):
    """One worker's share of the training rows. It has at least one."""

    collective: Collective
    row_numbers: NDArray[np.int64]  # In the whole table; rising.
    n_all_rows: int  # In the whole table, with any that are held out.


_SHARD: ContextVar[Shard | None] = ContextVar("shard", default=None)


def own_shard() -> Shard | None:
    return _SHARD.get()


@contextlib.contextmanager
def joining(shard: Shard | None) -> Iterator[None]:
    """For the calling thread only, so that one process can serve many fits. None works alone."""
    token = _SHARD.set(shard)
    try:
        yield
    finally:
        _SHARD.reset(token)


def combine(value: Value, merge: Callable[[Any, Any], Any] = operator.add) -> Value:
    shard = _SHARD.get()
    return value if shard is None else shard.collective.combine(value, merge)


def find_own(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """This worker's positions of those rows of the whole table that it has."""
    if (shard := _SHARD.get()) is None:
        return numbers
    positions = np.searchsorted(shard.row_numbers, numbers).clip(max=len(shard.row_numbers) - 1)
    return np.asarray(positions[shard.row_numbers[positions] == numbers])


def join_rows(rows: NDArray[np.int64], values: NDArray[Any]) -> NDArray[Any]:
    """All the workers' values, each for its own `rows`, in the order of the whole table."""
    if (shard := _SHARD.get()) is None:
        return values
    numbers, pieces = zip(*combine([(shard.row_numbers[rows], values)]), strict=True)
    return np.asarray(np.concatenate(pieces)[np.argsort(np.concatenate(numbers), kind="stable")])
