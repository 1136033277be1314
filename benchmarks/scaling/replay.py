"""Projects a fit's time on more cores than the machine has, by timing its tasks one by one.

The fit plans for a team of the given size, but one thread runs every task, as the worker that would
be free first. The projection leaves out memory bandwidth, and what handing over a job costs.
"""

import heapq
from collections import Counter
from collections.abc import Callable
from statistics import median
from time import perf_counter
from unittest.mock import patch

from bosky.runtime.compiler import task
from bosky.runtime.loop import Loop
from bosky.runtime.team import Call, Team

OUTSIDE = "Python"  # All that is in no job, with the kernels that Python calls itself.


@task
def _do_nothing(_, __):
    pass


def time_task(call: Call, index: int, worker: int) -> float:
    start = perf_counter()
    call(index, worker)
    return perf_counter() - start


class Replay:
    def __init__(self, fit: Callable[[], object]) -> None:
        self.seconds: Counter[str] = Counter()  # By task, from the start of its jobs to their ends.
        self.serial = 0.0  # Of those, the seconds in which one thread works and no other could.
        nothing = Call(_do_nothing)
        self._cost_of_timing = median(time_task(nothing, 0, 0) for _ in range(1000))
        self._replaying = 0.0
        with (
            patch.object(Team, "run", lambda *job: self._outside(self._run_job, *job)),
            patch.object(Loop, "run", lambda loop: self._outside(self._run_loop, loop)),
        ):
            start = perf_counter()
            fit()
            self.seconds[OUTSIDE] = perf_counter() - start - self._replaying
        self.serial += self.seconds[OUTSIDE]

    def _outside(self, run: Callable[..., None], *arguments: object) -> None:
        start = perf_counter()
        run(*arguments)
        self._replaying += perf_counter() - start

    def _run_job(self, team: Team, call: Call, n_tasks: int) -> None:
        workers = [(0.0, worker) for worker in range(min(team.size, n_tasks))]
        for index in range(n_tasks):
            free_at, worker = workers[0]
            seconds = max(0.0, time_task(call, index, worker) - self._cost_of_timing)
            heapq.heapreplace(workers, (free_at + seconds, worker))
        seconds = max(workers, default=(0.0,))[0]
        self.seconds[call.name] += seconds
        self.serial += seconds * (len(workers) == 1)

    def _run_loop(self, loop: Loop) -> None:
        while True:
            for call, number, factor in loop.steps:
                if not loop.condition[0]:
                    return
                self._run_job(loop.team, call, int(number[0]) * factor)
