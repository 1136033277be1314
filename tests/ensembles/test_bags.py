import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosky.ensembles.classical.bags import Bags, Draw
from bosky.ensembles.classical.workers import run_in_order
from tests.runtime.threads import helper_threads

ONE_COLUMN = Draw(1, 1, False)


@given(st.integers(1, 30), st.integers(1, 30), st.booleans(), st.booleans())
def test_a_bags_weights_follow_its_rows(n_rows, n_drawn, with_replacement, is_weighted):
    n_drawn = n_drawn if with_replacement else min(n_drawn, n_rows)
    weights = np.linspace(1, 2, n_rows) if is_weighted else None
    bag = Bags(0, Draw(n_rows, n_drawn, with_replacement), ONE_COLUMN, weights)[3]
    counts = np.array([list(bag.rows).count(row) for row in range(n_rows)])
    assert counts.sum() == n_drawn
    assert with_replacement or counts.max() == 1
    expected = counts * weights if is_weighted and not with_replacement else counts
    np.testing.assert_array_equal(1 if bag.weights is None else bag.weights, expected)


@pytest.mark.parametrize("scale", [1, 1e-300, 4e307])
def test_weights_are_chances(scale):
    bag = Bags(0, Draw(4, 100_000, True), ONE_COLUMN, scale * np.array([4.0, 1, 2, 3]))[0]
    assert bag.weights / 100_000 == pytest.approx([0.4, 0.1, 0.2, 0.3], abs=0.006)


def test_no_two_seeds_share_a_bag():
    draw = Draw(50, 50, True)
    bags = [Bags(seed, draw, draw, None)[number] for seed in range(5) for number in range(5)]
    assert len({bag.rows.tobytes() for bag in bags}) == len({bag.seed for bag in bags}) == 25


def test_results_are_used_in_order_though_they_finish_in_reverse():
    finished, used = [threading.Event() for _ in range(3)], []

    def work(number, _):
        assert number == 2 or finished[number + 1].wait(60)
        finished[number].set()
        return number

    run_in_order(work, used.append, range(3), 3)
    assert used == [0, 1, 2]


def test_an_error_ends_the_other_jobs_and_their_threads():
    has_started, before = threading.Event(), helper_threads()

    def work(number, checkpoint):
        if number == 0:
            has_started.wait(60)
            raise MemoryError
        has_started.set()
        while True:
            checkpoint()

    with pytest.raises(MemoryError):
        run_in_order(work, print, range(100), 2)
    assert helper_threads() <= before
