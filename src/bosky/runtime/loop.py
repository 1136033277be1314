"""A loop of jobs that runs in compiled code, so that no Python stands between them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.board import (
    DONE,
    DOZING,
    FAILED,
    UNFINISHED,
    WAITING,
    WORKING,
    Board,
    post,
    run_a_task,
    wait_for_helpers,
)
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import call_task, read_at
from bosky.runtime.records import address_of
from bosky.runtime.team import Call, Team, out_of_bounds

ONCE = np.ones(1, np.int64)
IN_PYTHON = 0  # In place of the address of a job.
_STEP = np.dtype([("job", np.int64), ("number", np.int64), ("factor", np.int64)])


class Step(NamedTuple):
    """`number` times `factor` tasks of a call, or else a Python function to call once.

    `number` is an array of one number, which is read when the step's turn comes.
    """

    work: Call | Callable[[], None]
    number: NDArray[np.int64] = ONCE
    factor: int = 1


class Program(NamedTuple):
    steps: NDArray[Any]  # Of _STEP.
    position: NDArray[np.int64]  # One number: the step that was begun last.
    condition: int  # An address, as is each step's number.
    tasks_per_call: int


class Loop:
    """Takes the steps in turn, over and over, until one of them sets `condition` to zero."""

    def __init__(
        self, team: Team, steps: Sequence[Step], condition: NDArray[np.int64], tasks_per_call: int
    ) -> None:
        """Python gets a turn, and can see Ctrl-C, after every `tasks_per_call` tasks."""
        self.team, self.steps, self.condition = team, steps, condition
        table = [
            (work.address if isinstance(work, Call) else IN_PYTHON, address_of(number), factor)
            for work, number, factor in steps
        ]
        self._position = np.zeros(1, np.int64)
        program = Program(
            np.array(table, _STEP), self._position, address_of(condition), tasks_per_call
        )
        self._lead = Call(_lead_loop, team.board, program, is_long=True)

    def run(self) -> None:
        self._position[0] = -1
        while True:
            self.team.follow(self._lead, needs_help=True)
            work = self.steps[self._position[0]].work
            if isinstance(work, Call):
                if self.team.board.state[FAILED]:
                    raise out_of_bounds(work)
                return
            work()
            if not self.condition[0]:
                return


@task
def _lead_loop(_: int, __: int, board: Board, program: Program) -> int:
    """It is done at the end of the loop, at a step for Python, and after a failure."""
    for _ in range(program.tasks_per_call):
        if not run_a_task(board, 0):
            if not wait_for_helpers(board):
                return WAITING
            if board.state[FAILED] or not read_at(program.condition, np.int64):
                return DONE
            if not _begin_next_step(board, program):
                return DONE
            if board.state[DOZING] and board.state[UNFINISHED]:
                break  # Only Python can wake the helpers.
    return WORKING


@kernel
def _begin_next_step(board: Board, program: Program) -> bool:
    """Say whether it is a compiled one."""
    position = program.position[0] + 1
    program.position[0] = position = position if position < len(program.steps) else 0
    step = program.steps[position]
    if step.job == IN_PYTHON:
        return False
    n_tasks = read_at(step.number, np.int64) * step.factor
    if n_tasks > 1:
        post(board, step.job, n_tasks)
    elif n_tasks and call_task(step.job, 0, 0) > 0:
        board.state[FAILED] = 1
    return True
