import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_builders import (
    N_LEVELS,
    NUMBERS,
    make_chain,
    make_model,
    make_schema,
    make_tree,
    naive_walk,
    random_model,
    random_rows,
    split,
)
from numpy.testing import assert_array_equal

from bosky.data.table import read_table
from bosky.model.predictor import Predictor
from tests.runtime.threads import helper_threads


@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([1, 7, 8, 9, 135, 136, 137, 300]),
    max_depth=st.sampled_from([0, 1, 6, 10, 11, 16]),
    width=st.integers(1, 3),
    spare_outputs=st.integers(0, 2),
    sets=st.booleans(),
)
def test_matches_a_naive_walk_bit_for_bit(seed, n_rows, max_depth, width, spare_outputs, sets):
    model = random_model(seed, 4, max_depth, width, width + spare_outputs, sets)
    X = random_rows(seed, n_rows)
    margins, leaves = naive_walk(model, X)
    assert_array_equal(model.predict_margin(X).reshape(n_rows, -1), margins)
    assert_array_equal(model.apply(X), leaves)


@pytest.mark.parametrize("missing_left", [False, True])
def test_thresholds_and_their_neighbours(missing_left):
    with np.errstate(over="ignore"):
        x = np.concatenate([NUMBERS, np.nextafter(NUMBERS, np.inf), np.nextafter(NUMBERS, -np.inf)])
    model = make_model(*(make_tree(split(0, t, 0.0, 0.0, missing_left)) for t in NUMBERS))
    assert_array_equal(model.apply(x[:, None]) == 1, x[:, None] <= NUMBERS)
    assert_array_equal(model.apply([[np.nan]]) == 1, missing_left)


@pytest.mark.parametrize("missing_left", [False, True])
@pytest.mark.parametrize("code", [0, 31, 32, 63, 64, 255, 256])
def test_a_set_holds_its_code_and_no_other(code, missing_left):
    # The second tree's words follow the first's, and must not be read as more of its set.
    trees = [make_tree(split(0, {code}, 1.0, 0.0, missing_left))]
    trees += [make_tree(split(0, set(range(N_LEVELS)), 0.0, 0.0))]
    model = make_model(*trees, schema=make_schema(0, 1))
    assert np.flatnonzero(model.predict(np.arange(N_LEVELS)[:, None])).tolist() == [code]
    assert model.predict([[np.nan], [12345]]).tolist() == [missing_left] * 2


def test_a_table_of_no_rows():
    model = random_model(0)
    table = read_table(random_rows(0, 5), model.schema).take([])
    assert Predictor(model.forest, model.schema).find_leaves(table, 1)[0].shape == (0, 6)


def test_no_trees_and_single_leaves():
    X = np.zeros((3, 1))
    empty = make_model(base_margin=[2.5])
    assert empty.predict(X).tolist() == [2.5] * 3
    assert empty.apply(X).shape == (3, 0)
    constant = make_model(make_tree(4.0, weight=0.25), base_margin=[2.5])
    assert constant.predict(X).tolist() == [3.5] * 3
    assert constant.apply(X).tolist() == [[0]] * 3


@pytest.mark.parametrize("depth", [9, 10, 11, 12, 1500])
def test_chains(depth):
    x = np.random.default_rng(0).permutation(depth + 1)
    assert_array_equal(make_model(make_chain(depth)).predict(x[:, None]), x)


def test_threads_and_batch_sizes_change_no_bit():
    model, X = random_model(1, n_trees=100, n_outputs=3), random_rows(1, 8000)
    margins, leaves = model.predict_margin(X, n_jobs=1), model.apply(X, n_jobs=1)
    for n_jobs in (2, 7, None):
        assert_array_equal(model.predict_margin(X, n_jobs=n_jobs), margins)
        assert_array_equal(model.apply(X, n_jobs=n_jobs), leaves)
    batches = np.split(X, [1, 4, 100, 1001])
    assert_array_equal(np.vstack([model.predict_margin(batch) for batch in batches]), margins)


def test_many_threads_can_share_a_model_from_its_first_call():
    tables = [random_rows(seed, 5000) for seed in range(12)]
    expected = list(map(random_model(2, n_trees=50).predict, tables))
    shared = random_model(2, n_trees=50)
    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(list(pool.map(lambda X: shared.predict(X, n_jobs=2), tables)), expected)


def test_only_large_batches_start_threads(monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda t: (started.append(t), start(t)))
    model = random_model(3, n_trees=100)
    model.predict(random_rows(0, 500), n_jobs=4)
    assert not started
    model.predict(random_rows(0, 50_000), n_jobs=4)
    assert len(started) == 3
    assert not any(thread.is_alive() for thread in started)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_an_interrupt_stops_a_long_call_and_leaves_the_model_usable():
    model = make_model(*[make_chain(1500)] * 20)
    assert model.predict([[3]]) == 60
    X = np.broadcast_to(1500.0, (5_000_000, 1))  # Minutes of work.
    before = helper_threads()
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            model.predict(X, n_jobs=2)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert helper_threads() <= before
    assert model.predict([[3]]) == 60


def test_scratch_is_bounded_when_the_trees_use_55_000_columns():
    def grow(columns):
        if len(columns) == 0:
            return float(random.random())
        middle = len(columns) // 2
        return split(columns[middle], 0.5, grow(columns[:middle]), grow(columns[middle + 1 :]))

    random = np.random.default_rng(0)
    model = make_model(make_tree(grow(range(55_000))), schema=make_schema(55_000))
    X = random.random((200, 55_000), np.float32)
    model.predict(X[:1])
    tracemalloc.start()
    found = model.predict(X, n_jobs=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 3
    assert_array_equal(found, naive_walk(model, X)[0][:, 0])


@pytest.mark.parametrize(("n_jobs", "error"), [(0, ValueError), ("2", TypeError)])
def test_bad_n_jobs_is_refused_for_small_batches_too(n_jobs, error):
    with pytest.raises(error, match="n_jobs"):
        make_model().predict([[1.0]], n_jobs=n_jobs)
