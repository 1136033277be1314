"""Python threads for long, independent jobs whose results must be used in order."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")

JOBS_PER_THREAD = 2  # Running, waiting or unused: enough to keep it busy, in bounded memory.
POLL_SECONDS = 0.05  # On Windows, Ctrl-C does not end a wait.


def run_in_order(
    work: Callable[[int, Callable[[], None]], Result],
    use: Callable[[Result], object],
    numbers: Iterable[int],
    n_threads: int,
) -> None:
    """Run `work(number, checkpoint)` on threads, and `use(result)` on this one, in order.

    After an error or Ctrl-C, `checkpoint()` raises, so a job that calls it often ends promptly. The
    threads are joined, which `ThreadPoolExecutor` cannot promise if `submit` is interrupted.
    """
    has_ended = False
    jobs: SimpleQueue[tuple[int, SimpleQueue[Any]] | None] = SimpleQueue()
    replies: deque[SimpleQueue[Any]] = deque()

    def checkpoint() -> None:
        if has_ended:
            raise CancelledError

    def serve() -> None:
        while (job := jobs.get()) and not has_ended:
            number, reply = job
            try:
                reply.put(work(number, checkpoint))
            except BaseException as error:
                reply.put(error)

    if n_threads == 1:
        for number in numbers:
            use(work(number, checkpoint))
        return
    threads = [threading.Thread(target=serve, name="bosky") for _ in range(n_threads)]
    try:
        for thread in threads:
            thread.start()
        for number in numbers:
            replies.append(SimpleQueue())
            jobs.put((number, replies[-1]))
            if len(replies) > JOBS_PER_THREAD * n_threads:
                use(_wait_for(replies.popleft()))
        while replies:
            use(_wait_for(replies.popleft()))
    finally:
        has_ended = True
        for _ in threads:
            jobs.put(None)
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _wait_for(reply: SimpleQueue[Any]) -> Any:
    while True:
        with contextlib.suppress(Empty):
            result = reply.get(timeout=POLL_SECONDS)
            break
    if isinstance(result, BaseException):
        raise result
    return result
