"""Sums across workers, up a binomial tree of sockets and down again."""

import pickle
import socket
import ssl
from collections.abc import Callable, Sequence
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Value = TypeVar("Value")

POLL_SECONDS = 0.1
SPIN_SECONDS = 5e-5  # Workers in step answer sooner than a sleeping thread wakes.
_NOTHING = np.empty(0, np.uint8)


class PeerLost(ConnectionError):
    """Another worker has left the fit, or the client has."""


class Link:
    """A connection to a worker that has proved itself. Its waits call `check`, which may raise."""

    def __init__(self, connection: socket.socket, check: Callable[[], None]) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setblocking(False)
        self._connection, self._check, self.n_bytes_sent = connection, check, 0

    def send(self, array: NDArray[Any]) -> None:
        self.swap(array, _NOTHING)

    def receive(self, array: NDArray[Any]) -> NDArray[Any]:
        return self.swap(_NOTHING, array)

    def swap(self, outgoing: NDArray[Any], incoming: NDArray[Any]) -> NDArray[Any]:
        """Send one and fill the other, by turns, so that two senders never block each other."""
        unsent, unfilled = outgoing.data.cast("B"), incoming.data.cast("B")
        connection, last_moved = self._connection, perf_counter()
        while unsent or unfilled:
            n_sent, n_filled = _try(connection.send, unsent), _try(connection.recv_into, unfilled)
            unsent, unfilled = unsent[n_sent:], unfilled[n_filled:]
            if n_sent or n_filled:
                last_moved = perf_counter()
            elif perf_counter() - last_moved > SPIN_SECONDS:
                self._wait(EVENT_WRITE * bool(unsent) | EVENT_READ * bool(unfilled))
        self.n_bytes_sent += outgoing.nbytes
        return incoming

    def send_object(self, value: object) -> None:
        payload = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self.send(np.frombuffer(np.int64(len(payload)).tobytes() + payload, np.uint8))

    def receive_object(self) -> Any:
        (size,) = self.receive(np.empty(1, np.int64))
        return pickle.loads(self.receive(np.empty(size, np.uint8)).data)

    def _wait(self, events: int) -> None:
        with DefaultSelector() as selector:
            selector.register(self._connection, events)
            if not selector.select(POLL_SECONDS):
                self._check()


def _try(transfer: Callable[[memoryview], int], rest: memoryview) -> int:
    """As many bytes as can move at once."""
    try:
        count = transfer(rest) if rest else 0
    except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
        return 0
    except OSError as error:
        raise PeerLost(f"A worker's connection failed: {error}") from error
    if rest and not count:
        raise PeerLost("A worker closed its connection.")
    return count


def parent_of(rank: int) -> int:
    return rank & (rank - 1)


def children_of(rank: int, size: int) -> list[int]:
    return [child for child in range(rank + 1, size) if parent_of(child) == rank]


class LinkTree:
    """A `Collective`. Values merge in the order of rank, and all take the root's result."""

    def __init__(self, parent: Link | None, children: Sequence[Link], is_last_child: bool) -> None:
        """`is_last_child` of the root. Those two head the tree's halves, and swap their sums."""
        self._parent, self._children = parent, children
        self._links = [*children, *([parent] if parent else [])]
        self._partner = self._links[-1] if is_last_child or (children and not parent) else None
        self._below = [child for child in children if child is not self._partner]
        self._inbox = _NOTHING
        self.is_root, self.n_round_trips = parent is None, 0

    @property
    def n_bytes_sent(self) -> int:
        return sum(link.n_bytes_sent for link in self._links)

    def add(self, array: NDArray[Any]) -> None:
        self.n_round_trips += 1
        if len(self._inbox) < array.nbytes:
            self._inbox = np.empty(array.nbytes, np.uint8)
        inbox: NDArray[Any] = np.ndarray(array.shape, array.dtype, self._inbox)
        for child in self._below:
            array += child.receive(inbox)
        if self._partner:
            array += self._partner.swap(array, inbox)
        elif self._parent:
            self._parent.send(array)
            self._parent.receive(array)
        for child in reversed(self._below):  # The last has the most to pass it on to.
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
