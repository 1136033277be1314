"""The client's end of a fit: one long task on each worker that holds training rows."""

import asyncio
import contextlib
import itertools
import pickle
import secrets
from collections.abc import Sequence
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker

from bosky.dask.links import PeerLost
from bosky.dask.partitions import Partitioned
from bosky.dask.session import CLOSE, REPLY_SECONDS, deliver, serve

CLOSING_SECONDS = 2.0


class Crew:
    def __init__(self, client: Client, training: Partitioned, validation: Sequence[Partitioned]):
        self._client, self._name, self._numbers = client, secrets.token_hex(8), itertools.count()
        shards = training.deal()
        self.workers = list(shards)
        sets = [one.deal(self.workers) for one in validation]
        self._tasks = [
            client.submit(
                serve,
                self._name,
                shard,
                [dealt.get(worker, []) for dealt in sets],
                key=f"bosky-fit-{self._name}{rank:x}",
                workers=[worker],
            )
            for rank, (worker, shard) in enumerate(shards.items())
        ]

    def connect(self) -> None:
        self.ask("connect", self.ask("find_address"), secrets.token_bytes(32))

    def ask(self, method: str, *arguments: Any) -> list[Any]:
        """Have every worker call this method. Raises `PeerLost` if one has left."""
        number, command = next(self._numbers), cloudpickle.dumps((method, arguments))
        replies: dict[str, Any] = {}
        lost = None
        while waiting := [worker for worker in self.workers if worker not in replies]:
            for worker, reply in self._client.sync(self._deliver, number, command, waiting).items():
                if isinstance(reply, OSError):
                    replies[worker] = PeerLost(f"Worker {worker} does not answer: {reply}")
                elif reply is not None:
                    replies[worker] = pickle.loads(reply) if isinstance(reply, bytes) else reply
            errors = [reply for reply in replies.values() if isinstance(reply, Exception)]
            for error in errors:
                if not isinstance(error, PeerLost):
                    raise error
            if lost:  # The worker whose error caused this has had its turn to tell.
                break
            lost = next(iter(errors), None)
            self._check_tasks()
        if lost:
            raise lost
        return [replies[worker] for worker in self.workers]

    def close(self) -> None:
        """Workers that miss the message find that their task is cancelled."""
        with contextlib.suppress(Exception):
            workers = [worker for worker in self._client.nthreads() if worker in self.workers]
            if workers:
                arguments = self._deliver, CLOSE, b"", workers
                self._client.sync(*arguments, callback_timeout=CLOSING_SECONDS)
        for task in self._tasks:
            task.release()

    async def _deliver(self, number: int, command: bytes, workers: list[str]) -> dict[str, Any]:
        """A call to a worker that has vanished might wait for long, so watch the scheduler too."""
        if self._client.status != "running":
            raise RuntimeError(f"The fit cannot go on: its Dask client is {self._client.status}.")
        options = {"workers": workers, "on_error": "return"}
        call = asyncio.ensure_future(
            self._client.run(deliver, self._name, number, command, **options)
        )
        try:
            while not (await asyncio.wait([call], timeout=2 * REPLY_SECONDS))[0]:
                if gone := set(workers).difference(await self._client.nthreads()):
                    raise PeerLost(f"Worker {min(gone)} has left the cluster.")
            return dict(call.result())
        finally:
            call.cancel()

    def _check_tasks(self) -> None:
        for worker, task in zip(self.workers, self._tasks, strict=True):
            if task.status == "error" and not isinstance(task.exception(), KilledWorker):
                task.result()
            if task.done():
                raise PeerLost(f"The task on worker {worker} has ended.")
