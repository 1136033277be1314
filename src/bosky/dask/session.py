"""The long task that serves one fit on one worker, and its mailbox for the client's commands."""

import asyncio
import pickle
import time
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any

import cloudpickle
from distributed import Status, get_worker, secede

from bosky.dask.links import POLL_SECONDS, PeerLost
from bosky.dask.meeting import Meeting
from bosky.dask.shard import ShardFit

REPLY_SECONDS = 0.5
CLOSE = -1  # In place of a command's number.

# By the fit's name and the worker's address, since workers may share a process.
_MAILBOXES: dict[tuple[str, str], "_Mailbox"] = {}


class _Mailbox:
    def __init__(self, worker: Any) -> None:
        self._worker, self._task = worker, worker.get_current_task()
        self._commands: SimpleQueue[tuple[bytes, Future[bytes]] | None] = SimpleQueue()
        self._number, self._reply = CLOSE, Future[bytes]()
        self._is_closed, self.ended = False, Future[bytes]()

    def post(self, number: int, command: bytes) -> Future[bytes]:
        """The client asks again and again for the reply to one command."""
        if number == CLOSE:
            self._is_closed = True
            self._commands.put(None)
            return self.ended
        if number != self._number:
            self._number, self._reply = number, Future()
            self._commands.put((command, self._reply))
        return self._reply

    def take(self) -> tuple[bytes, Future[bytes]]:
        while True:
            self.check()
            try:
                if posted := self._commands.get(timeout=POLL_SECONDS):
                    return posted
            except Empty:
                continue

    def check(self) -> None:
        """A thread cannot be stopped from outside, so it must notice that nobody wants its work."""
        task = self._worker.state.tasks.get(self._task)
        is_leaving = self._worker.status in (Status.closing, Status.closed, Status.failed)
        if self._is_closed or is_leaving or task is None or task.state in ("cancelled", "resumed"):
            raise PeerLost("The fit was called off.")


def serve(name: str, training: list[Any], validation: list[list[Any]]) -> None:
    """Each command is a method of `ShardFit`, with its arguments. A reply may be an exception."""
    worker = get_worker()
    secede()  # Or else two fits could each hold a thread that the other is waiting for.
    mailbox = _MAILBOXES[name, worker.address] = _Mailbox(worker)
    try:
        with Meeting(worker, mailbox.check) as meeting:
            fit = ShardFit(meeting, mailbox.check, worker.state.nthreads, training, validation)
            while True:
                command, reply = mailbox.take()
                try:
                    method, arguments = pickle.loads(command)
                    reply.set_result(cloudpickle.dumps(getattr(fit, method)(*arguments)))
                except Exception as error:
                    error.add_note(f"On worker {worker.address}, which counts only its own rows.")
                    reply.set_result(cloudpickle.dumps(error))
                    meeting.close()
    except PeerLost:
        pass
    finally:
        del _MAILBOXES[name, worker.address]
        mailbox.ended.set_result(b"")


async def deliver(name: str, number: int, command: bytes, dask_worker: Any) -> bytes | None:
    """On a worker's event loop. The reply, or None if it is not ready soon."""
    deadline = time.monotonic() + REPLY_SECONDS
    while not (mailbox := _MAILBOXES.get((name, dask_worker.address))):
        if number == CLOSE or time.monotonic() > deadline:
            return None
        await asyncio.sleep(0.002)
    reply = mailbox.post(number, command)
    await asyncio.wait([asyncio.wrap_future(reply)], timeout=REPLY_SECONDS)
    return reply.result() if reply.done() else None
