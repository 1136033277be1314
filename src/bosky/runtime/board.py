"""The board: shared memory through which compiled threads hand out tasks.

Waking a Python thread takes tens of microseconds, which is as long as a whole step of a small
tree, so helpers wait inside a kernel. Every worker has a queue with its share of a job's tasks, so
it meets the same rows each time, and then takes from the others' queues. Nobody ever waits for a
thread that holds no task, so a busy machine or a fork costs no more than the lost help.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import (
    atomic_add,
    atomic_load,
    atomic_replace,
    call_task,
    pause,
)

# Counters that different threads write lie a cache line apart.
LINE = 16
JOB, CLOSED, FAILED, DOZING, UNFINISHED = 0, 1, 2, 3, LINE
# A queue's tickets only ever count up, so a slow thread cannot claim one of an earlier job.
CLAIMED, POSTED, TICKET_TO_TASK = 0, 1, 2

# What the leader and its helpers return to Python.
DONE, WORKING, WAITING = 0, 1, 2

# Python sees Ctrl-C only between calls, so the leader returns to it this often.
TASKS_PER_CALL = 16
# Polls before a thread with nothing to do gives up its core: about half a millisecond.
PATIENCE = 20_000


class Board(NamedTuple):
    state: NDArray[np.int64]
    queues: NDArray[np.int64]  # (workers, LINE)


def new_board(n_workers: int) -> Board:
    return Board(np.zeros(2 * LINE, np.int64), np.zeros((n_workers, LINE), np.int64))


@task
def lead(n_tasks: int, job: int, board: Board) -> int:
    """Post `n_tasks` tasks of a job, or none to go on with the last job, and work on them."""
    if n_tasks:
        post(board, job, n_tasks)
    for _ in range(TASKS_PER_CALL):
        if not run_a_task(board, 0):
            return DONE if wait_for_helpers(board) else WAITING
    return WORKING


@task
def assist(_: int, worker: int, board: Board) -> int:
    """Work on whatever is posted, until the board closes or has been empty for a while."""
    idle = 0
    while not atomic_load(board.state, CLOSED):
        idle = 0 if run_a_task(board, worker) else idle + 1
        if idle > PATIENCE:
            return WAITING
        pause()
    return DONE


@kernel
def post(board: Board, job: int, n_tasks: int) -> None:
    n_workers = len(board.queues)
    board.state[JOB] = job
    board.state[UNFINISHED] = n_tasks
    for worker in range(n_workers):
        first = (n_tasks * worker + n_workers - 1) // n_workers
        stop = (n_tasks * (worker + 1) + n_workers - 1) // n_workers
        if first < stop:
            queue = board.queues[worker]
            queue[TICKET_TO_TASK] = first - queue[POSTED]
            atomic_add(queue, POSTED, stop - first)


@kernel
def wait_for_helpers(board: Board) -> bool:
    """Whether they finish the job before the leader's patience ends."""
    for _ in range(PATIENCE):
        if atomic_load(board.state, UNFINISHED) == 0:
            return True
        pause()
    return False


@kernel
def run_a_task(board: Board, worker: int) -> bool:
    n_workers = len(board.queues)
    for owner in range(worker, worker + n_workers):
        queue = board.queues[owner if owner < n_workers else owner - n_workers]
        ticket = atomic_load(queue, CLAIMED)
        while ticket < atomic_load(queue, POSTED):
            if atomic_replace(queue, CLAIMED, ticket, ticket + 1):
                if call_task(board.state[JOB], ticket + queue[TICKET_TO_TASK], worker) > 0:
                    board.state[FAILED] = 1
                atomic_add(board.state, UNFINISHED, -1)
                return True
            ticket = atomic_load(queue, CLAIMED)
    return False
