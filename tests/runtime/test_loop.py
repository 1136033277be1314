from typing import NamedTuple

import numba
import numpy as np
import pytest

from bosky.runtime.compiler import task
from bosky.runtime.intrinsics import atomic_add
from bosky.runtime.loop import Loop, Step
from bosky.runtime.team import Call, Team


class Countdown(NamedTuple):
    left: np.ndarray
    visits: np.ndarray
    totals: np.ndarray  # Of the visits, after each turn.


def new_countdown(n_turns, n_cells):
    return Countdown(np.array([n_turns]), np.zeros(n_cells, np.int64), np.zeros(n_turns, np.int64))


@task
def _visit(index, _, countdown):
    atomic_add(countdown.visits, index, 1)


@task
def _tick(_, __, countdown):
    countdown.left[0] -= 1
    countdown.totals[countdown.left[0]] = countdown.visits.sum()


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("tasks_per_call", [1, 1000])
def test_each_step_sees_all_of_the_one_before(size, tasks_per_call):
    countdown, seen = new_countdown(30, 90), []
    steps = [
        Step(Call(_visit, countdown), countdown.left, factor=3),
        Step(lambda: seen.append(countdown.visits.sum())),
        Step(Call(_tick, countdown)),
    ]
    with Team(size) as team:
        Loop(team, steps, countdown.left, tasks_per_call).run()
    assert seen == countdown.totals[::-1].tolist() == np.cumsum(range(90, 0, -3)).tolist()
    assert countdown.visits.tolist() == np.repeat(range(30, 0, -1), 3).tolist()


def test_a_step_in_python_can_end_the_loop():
    countdown = new_countdown(5, 1)
    steps = [Step(Call(_visit, countdown)), Step(lambda: countdown.left.fill(0))]
    Loop(Team(1), steps, countdown.left, 16).run()
    assert countdown.visits.tolist() == [1]


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("n_cells", [0, 2])
def test_a_failed_bounds_check_names_its_step(n_cells):
    countdown = new_countdown(1, n_cells)
    steps = [Step(Call(_visit, countdown), factor=n_cells + 1), Step(Call(_tick, countdown))]
    with pytest.raises(IndexError, match="_visit"), Team(2) as team:
        Loop(team, steps, countdown.left, 16).run()
