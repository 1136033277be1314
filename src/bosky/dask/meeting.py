"""Connects the workers of a fit, on the cluster's own interface and with its certificates."""

import contextlib
import hmac
import socket
from collections.abc import Callable, Sequence
from typing import Any

from distributed.comm import get_address_host

from bosky.dask.links import POLL_SECONDS, Link, LinkTree, PeerLost, children_of, parent_of

Address = tuple[str, int]

CONNECT_SECONDS, GREETING_SECONDS = 30.0, 5.0
RANK_BYTES = 4


class Meeting(contextlib.ExitStack):
    """Leaving the block closes every socket, which is how the others learn of a failure."""

    def __init__(self, worker: Any, check: Callable[[], None]) -> None:
        super().__init__()
        self._check = check
        self._as_server = worker.security.get_listen_args("worker")["ssl_context"]
        self._as_client = worker.security.get_connection_args("worker")["ssl_context"]
        bound, contact = map(_host_of, (worker.listen_address, worker.address))
        family = socket.AF_INET6 if ":" in bound else socket.AF_INET
        self._listener = self.enter_context(socket.create_server((bound, 0), family=family))
        self._listener.settimeout(POLL_SECONDS)
        self.address: Address = contact, self._listener.getsockname()[1]

    def join(self, rank: int, addresses: Sequence[Address], secret: bytes) -> LinkTree:
        """Only those who know the secret are admitted, and then nobody listens any longer."""
        children: dict[int, Link | None] = dict.fromkeys(children_of(rank, len(addresses)))
        while not all(children.values()):
            self._check()
            with contextlib.suppress(OSError):  # Nobody came, or a stranger did.
                child, connection = self._admit(secret)
                children[child] = self._keep(connection)
        self._listener.close()
        parent = self._call(addresses[parent_of(rank)], rank, secret) if rank else None
        is_last_child = rank in children_of(0, len(addresses))[-1:]
        return LinkTree(parent, list(filter(None, children.values())), is_last_child)

    def _admit(self, secret: bytes) -> tuple[int, socket.socket]:
        connection, _ = self._listener.accept()
        connection.settimeout(GREETING_SECONDS)
        if self._as_server:
            connection = self._as_server.wrap_socket(connection, server_side=True)
        with contextlib.ExitStack() as unless_admitted:
            unless_admitted.enter_context(connection)
            with connection.makefile("rb", len(secret) + RANK_BYTES) as stream:
                greeting = stream.read(len(secret) + RANK_BYTES)
            if not hmac.compare_digest(greeting[:-RANK_BYTES], secret):
                raise ConnectionRefusedError
            unless_admitted.pop_all()
        return int.from_bytes(greeting[-RANK_BYTES:]), connection

    def _call(self, address: Address, rank: int, secret: bytes) -> Link:
        try:
            connection = self.enter_context(socket.create_connection(address, CONNECT_SECONDS))
            if self._as_client:
                connection = self.enter_context(self._as_client.wrap_socket(connection))
            connection.sendall(secret + rank.to_bytes(RANK_BYTES))
        except OSError as error:
            raise PeerLost(f"A worker cannot reach another at {address}: {error}") from error
        return self._keep(connection)

    def _keep(self, connection: socket.socket) -> Link:
        return Link(self.enter_context(connection), self._check)


def _host_of(address: str) -> str:
    """Workers that are threads of one process have no address on any network."""
    return "127.0.0.1" if address.startswith("inproc://") else str(get_address_host(address))
