from itertools import count

import numpy as np
import pytest

from benchmarks.scaling import floor, replay
from bosky import BoskyRegressor
from bosky.runtime.team import Call, Team


def test_the_floor_counts_roots_and_smaller_children_above_the_last_level():
    x = np.repeat([0, 1, 2, 3], [10, 20, 30, 50])
    fitted = BoskyRegressor(2, max_depth=3, learning_rate=1e-6, reg_lambda=0, effort=0)
    forest = fitted.fit(x[:, np.newaxis], np.array([0, 1, 100, 101])[x]).model_.forest
    assert floor.count_summed_rows(forest, 2) == pytest.approx(2 * (110 + 30))
    assert floor.count_summed_rows(forest, 3) == pytest.approx(2 * (110 + 30 + 10 + 30))


def test_a_projection_deals_tasks_to_the_workers(monkeypatch):
    durations = count(1)
    monkeypatch.setattr(replay, "time_task", lambda _, index, __: index and next(durations))
    # Four tasks take 0, 1, 2 and 3 seconds: one worker gets 0, 1 and 3, and the other 2.
    found = replay.Replay(lambda: Team(2).bind(replay._do_nothing).run(4))
    assert found.seconds["_do_nothing"] == 4
    assert found.serial == found.seconds[replay.OUTSIDE]


def test_the_floor_makes_every_update_that_it_counts():
    bins = np.zeros(floor.ROWS * floor.COLUMNS, np.uint8)
    updates = floor.Updates(bins, np.ones(floor.ROWS, np.int64), np.zeros(floor.COLUMNS, np.int64))
    Call(floor._update, updates)()
    assert updates.cells.sum() == floor.PASSES * floor.ROWS * floor.COLUMNS
