"""Sums across workers, up a binomial tree of sockets and down again."""

import pickle
import socket
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Value = TypeVar("Value")

POLL_SECONDS = 0.1
STRIP_ITEMS = 2**15  # Added as they arrive, while they are in cache.


class PeerLost(ConnectionError):
    """Another worker has left the fit, or the client has."""


class Link:
    """A connection to a worker that has proved itself. Its waits call `check`, which may raise."""

    def __init__(self, connection: socket.socket, check: Callable[[], None]) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(POLL_SECONDS)
        self._connection, self._check, self.n_bytes_sent = connection, check, 0

    def send(self, array: NDArray[Any]) -> None:
        self._move(self._connection.send, array)
        self.n_bytes_sent += array.nbytes

    def receive(self, array: NDArray[Any]) -> NDArray[Any]:
        self._move(self._connection.recv_into, array)
        return array

    def send_object(self, value: object) -> None:
        payload = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self.send(np.frombuffer(np.int64(len(payload)).tobytes() + payload, np.uint8))

    def receive_object(self) -> Any:
        (size,) = self.receive(np.empty(1, np.int64))
        return pickle.loads(self.receive(np.empty(size, np.uint8)).data)

    def _move(self, transfer: Callable[[memoryview], int], array: NDArray[Any]) -> None:
        rest = array.data.cast("B")
        while len(rest):
            try:
                count = transfer(rest)
            except TimeoutError as error:
                if error.errno:  # The system has given up on the connection.
                    raise PeerLost(f"A worker's connection failed: {error}") from error
                self._check()
                continue
            except OSError as error:
                raise PeerLost(f"A worker's connection failed: {error}") from error
            if not count:
                raise PeerLost("A worker closed its connection.")
            rest = rest[count:]


def parent_of(rank: int) -> int:
    return rank & (rank - 1)


def children_of(rank: int, size: int) -> list[int]:
    return [child for child in range(rank + 1, size) if parent_of(child) == rank]


class LinkTree:
    """A `Collective`. Values merge in the order of rank, and all take the root's result."""

    def __init__(self, parent: Link | None, children: Sequence[Link]) -> None:
        self._parent, self._children = parent, children
        self._links = [*children, *([parent] if parent else [])]
        self._inbox = np.empty(STRIP_ITEMS, np.int64)
        self.is_root, self.n_round_trips = parent is None, 0

    @property
    def n_bytes_sent(self) -> int:
        return sum(link.n_bytes_sent for link in self._links)

    def add(self, array: NDArray[Any]) -> None:
        self.n_round_trips += 1
        for child in self._children:
            for start in range(0, array.size, STRIP_ITEMS):
                strip = array.reshape(-1)[start : start + STRIP_ITEMS]
                strip += child.receive(self._inbox.view(array.dtype)[: len(strip)])
        if self._parent:
            self._parent.send(array)
            self._parent.receive(array)
        for child in reversed(self._children):  # The last has the most to pass it on to.
            child.send(array)

    def collect(self, value: Value, merge: Callable[[Value, Value], Value]) -> Value:
        """Like `combine`, but only the root's result is whole."""
        for child in self._children:
            value = merge(value, child.receive_object())
        if self._parent:
            self._parent.send_object(value)
        return value

    def combine(self, value: Value, merge: Callable[[Value, Value], Value]) -> Value:
        self.n_round_trips += 1
        value = self.collect(value, merge)
        if self._parent:
            value = self._parent.receive_object()
        for child in reversed(self._children):
            child.send_object(value)
        return value
