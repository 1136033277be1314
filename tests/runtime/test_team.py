import multiprocessing
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numba
import numpy as np
import pytest

from bosky.runtime.compiler import task
from bosky.runtime.intrinsics import atomic_add, atomic_load, pause
from bosky.runtime.team import Call, Team
from tests.runtime.threads import helper_threads


class Tally(NamedTuple):
    by_task: np.ndarray
    by_worker: np.ndarray
    n_pauses: int = 0


def new_tally(n_tasks, n_workers, n_pauses=0):
    return Tally(np.zeros(n_tasks, np.int64), np.zeros(n_workers, np.int64), n_pauses)


@task
def _count(index, worker, tally):
    for _ in range(tally.n_pauses):
        pause()
        atomic_load(tally.by_task, index)
    tally.by_worker[worker] += 1  # Not atomic: a worker's number belongs to one thread.
    return atomic_add(tally.by_task, index, 1)


def count_on_a_team(size, n_tasks=300, n_jobs=20):
    tally = new_tally(n_tasks, size, n_pauses=100)
    with Team(size) as team:
        job = team.bind(_count, tally)
        for _ in range(n_jobs):
            job.run(n_tasks)
    assert set(tally.by_task) == {n_jobs}
    assert tally.by_worker.sum() == n_jobs * n_tasks


@pytest.mark.parametrize("is_long", [False, True])
def test_a_call_passes_its_arguments_and_returns_the_result(is_long):
    tally = new_tally(3, 2)
    call = Call(_count, tally, is_long=is_long)
    assert [call(2, 1), call(2, 1), call()] == [0, 1, 0]
    assert (tally.by_task.tolist(), tally.by_worker.tolist()) == ([1, 0, 2], [1, 2])


@pytest.mark.parametrize("size", [1, 2, 3, 7, 16])
def test_each_task_runs_exactly_once(size):
    with Team(size) as team:
        for n_tasks in [*range(40), 1000, 1, 20_011, 2]:
            tally = new_tally(n_tasks + 1, size, n_pauses=20)
            team.bind(_count, tally).run(n_tasks)
            assert tally.by_task.tolist() == [1] * n_tasks + [0]
            assert tally.by_worker.sum() == n_tasks


def test_helpers_take_part_again_after_they_have_gone_to_sleep():
    with Team(3) as team:
        for _ in range(3):
            tally = new_tally(100, 3, n_pauses=10_000)
            job = team.bind(_count, tally)
            for _ in range(1000):  # No helper is owed a task of any one job.
                job.run(100)
                if tally.by_worker.all():
                    break
            assert tally.by_worker.all()
            time.sleep(0.05)


def test_helpers_start_when_needed_and_end_with_the_block(monkeypatch):
    monkeypatch.setattr("bosky.runtime.team.IDLE_SECONDS", 600)
    before = helper_threads()
    with Team(4) as team:
        job = team.bind(_count, new_tally(2, 4))
        job.run(1)
        assert helper_threads() <= before
        job.run(2)
        assert len(helper_threads() - before) == 3
    assert helper_threads() <= before


def test_idle_helpers_end_and_the_team_goes_on():
    before, tally = helper_threads(), new_tally(50, 3)
    job = Team(3).bind(_count, tally)
    for _ in range(2):
        job.run(50)
        for helper in helper_threads() - before:
            helper.join(60)
        assert helper_threads() <= before
    assert set(tally.by_task) == {2}


def test_teams_can_run_at_once():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_on_a_team, [1, 2, 3, 4] * 2))


@pytest.mark.process
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_beside_live_helpers_can_start_a_team():
    tally = new_tally(100, 3)
    with Team(3) as team:
        job = team.bind(_count, tally)
        job.run(100)
        child = multiprocessing.get_context("fork").Process(target=count_on_a_team, args=(3,))
        child.start()
        child.join(60)
        child.kill()
        job.run(100)
    assert child.exitcode == 0
    assert set(tally.by_task) == {2}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_an_interrupt_drops_the_remaining_tasks_and_joins_the_helpers(size):
    tally = new_tally(100_000, size, n_pauses=100_000)

    def interrupt_once_under_way(*_):
        if tally.by_worker.any():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    before = helper_threads()
    previous = signal.signal(signal.SIGALRM, interrupt_once_under_way)
    try:
        with pytest.raises(KeyboardInterrupt), Team(size) as team:
            job = team.bind(_count, tally)
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
            job.run(len(tally.by_task))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert helper_threads() <= before
    assert set(tally.by_task) == {0, 1}
    count_on_a_team(size)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
def test_a_failed_bounds_check_names_the_task():
    with pytest.raises(IndexError, match="_count"):
        Call(_count, new_tally(3, 1))(3)
    with pytest.raises(IndexError, match="_count"), Team(2) as team:
        team.bind(_count, new_tally(3, 2)).run(4)
