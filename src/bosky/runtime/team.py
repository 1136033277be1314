"""A team of threads that runs compiled tasks. Each call into bosky has a team of its own."""

import ctypes
import numbers
import os
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from bosky.runtime.board import CLOSED, DONE, DOZING, FAILED, WAITING, assist, lead, new_board
from bosky.runtime.compiler import Task
from bosky.runtime.intrinsics import MAX_RECORDS
from bosky.runtime.records import Packed, Record, address_of, pack

MAX_THREADS = 1024
IDLE_SECONDS = 0.05

# Numba's calling convention: where to put the result and the exception, then the arguments.
_ARGUMENTS = (ctypes.c_void_p,) * (4 + MAX_RECORDS)
_RELEASING_GIL = ctypes.CFUNCTYPE(ctypes.c_int32, *_ARGUMENTS)
_HOLDING_GIL = ctypes.PYFUNCTYPE(ctypes.c_int32, *_ARGUMENTS)
# With no declared argument types, ctypes converts nothing that is already a reference.
_UNCHECKED = ctypes.PYFUNCTYPE(ctypes.c_int32)


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for: None and -1 mean all, -2 all but one, and so on."""
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, numbers.Integral | None):
        raise TypeError(f"n_jobs must be an integer or None, not {n_jobs!r}.")
    if n_jobs is not None and (n_jobs == 0 or n_jobs > MAX_THREADS):
        raise ValueError(f"n_jobs must be 1 to {MAX_THREADS}, negative or None, not {n_jobs}.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)

    import joblib

    # joblib knows affinity and container quotas, and sets the variables in its own workers.
    limits = [os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")]
    available = min([joblib.cpu_count(), *(int(limit) for limit in limits if limit.isdecimal())])
    return max(1, available + 1 + int(n_jobs or -1))


class Call:
    """A task with its records, to run on the calling thread: `call(index, worker)`.

    It returns the task's integer result. Unless `is_long`, it keeps the GIL, which is cheaper than
    winning it back.
    """

    def __init__(self, task: Task, *records: Record | Packed, is_long: bool = False) -> None:
        self.name = task.function.__name__
        self._records = records  # The slots point into their arrays.
        slots = [0] * (3 + MAX_RECORDS)  # Code, records, result and exception.
        starts, layouts = [], []
        for record in records:
            starts.append(len(slots))
            layouts.append(pack(record, slots))
        self._slots = np.array(slots, np.int64)
        self.address = address_of(self._slots)
        code = task.address(tuple(layouts))
        self._pointers = [self.address + 8 * start for start in starts]
        self._pointers += [0] * (MAX_RECORDS - len(records))
        self._slots[: 1 + MAX_RECORDS] = [code, *self._pointers]
        self._result = ctypes.c_int64.from_buffer(self._slots.data, 8 * (1 + MAX_RECORDS))
        self._output = ctypes.addressof(self._result)
        self._function = (_RELEASING_GIL if is_long else _HOLDING_GIL)(code)

    def __call__(self, index: int = 0, worker: int = 0) -> int:
        if self._function(self._output, self._output + 8, index, worker, *self._pointers) > 0:
            raise out_of_bounds(self)
        return self._result.value

    def bare(self) -> Callable[[], int]:
        """`self(0, 0)` at a fraction of the cost, for as long as `self` lives.

        It keeps the GIL, and returns a status that is positive if a bounds check failed.
        """
        function = _UNCHECKED(int(self._slots[0]))
        addresses = self._output, self._output + 8, 0, 0, *self._pointers[: len(self._records)]
        null = ctypes.c_char.from_address(0)
        return partial(function, *(ctypes.byref(null, address) for address in addresses))


class Job:
    """A task with its records, to run on a team. Bind it once and run it often."""

    def __init__(self, team: "Team", call: Call) -> None:
        self._team, self._call = team, call

    def run(self, n_tasks: int) -> None:
        """Run tasks 0 to `n_tasks` - 1, each once, in any order and on any thread."""
        if n_tasks:
            self._team.run(self._call, n_tasks)


class Team:
    """The calling thread and `size` - 1 helpers, which start when they are needed.

    They end with a `with` block, or by themselves once they have been idle for a moment. Either
    way, the team can be used again.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.board = new_board(size)
        self._lead = Call(lead, self.board, is_long=True)
        self._helpers: dict[int, threading.Thread] = {}
        self._awake = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._dismiss_helpers()

    def bind(self, task: Task, *records: Record | Packed) -> Job:
        return Job(self, Call(task, *records))

    def run(self, call: Call, n_tasks: int) -> None:
        self.follow(self._lead, n_tasks > 1, n_tasks, call.address)
        if self.board.state[FAILED]:
            raise out_of_bounds(call)

    def follow(self, leader: Call, needs_help: bool, *start: int) -> None:
        """Call the leader's task again and again, until it is done."""
        needs_help &= self.size > 1
        try:
            if self.board.state[CLOSED]:  # An interrupt cut the last dismissal short.
                self._dismiss_helpers()
            if needs_help and not self._awake.is_set():
                self._wake_helpers()
            status = leader(*start)
            while status != DONE:
                if status == WAITING:
                    time.sleep(0)  # The helper that holds the last task may need this core.
                elif needs_help and not self._awake.is_set():
                    self._wake_helpers()  # One may have dozed off just before a job was posted.
                status = leader()
        except BaseException:
            self._dismiss_helpers()  # Before the records that they are reading are freed.
            raise

    def _wake_helpers(self) -> None:
        self.board.state[DOZING] = 0
        self._awake.set()
        for worker in range(1, self.size):
            if worker not in self._helpers:
                wait = Call(assist, self.board, is_long=True)
                helper = threading.Thread(target=self._help, args=(wait, worker), name="bosky")
                self._helpers[worker] = helper
                helper.start()

    def _help(self, wait: Call, worker: int) -> None:
        while wait(0, worker) == WAITING:
            self.board.state[DOZING] = 1
            self._awake.clear()
            if self.board.state[CLOSED]:
                self._awake.set()  # The signal that was just cleared may have been for all.
            elif not self._awake.wait(IDLE_SECONDS):
                self._helpers.pop(worker, None)
                self._awake.clear()  # So that the next job starts another in its place.
                return

    def _dismiss_helpers(self) -> None:
        """Wait for the tasks that have begun, and drop the others."""
        self.board.state[CLOSED] = 1
        self._awake.set()
        for helper in list(self._helpers.values()):
            if helper.ident:  # An interrupt may have come before it started.
                helper.join()
        self._helpers.clear()
        self._awake.clear()
        self.board.state[:] = self.board.queues[:] = 0


def out_of_bounds(call: Call) -> IndexError:
    # Kernels raise nothing themselves, so only Numba's bounds checks can have failed.
    return IndexError(f"An index was out of bounds in the kernel {call.name}.")
