"""Steps across lanes against NumPy's, with this processor's instructions and with portable ones."""

import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bosky.runtime.compiler import task
from bosky.runtime.dividing import divide_lanes
from bosky.runtime.gathering import gather_near, gather_pairs
from bosky.runtime.lanes import lanes_where, largest_of, load_first, running_sums, shift_in
from bosky.runtime.team import Call
from bosky.runtime.vectors import LANES, load, repeat, store


class Operands(NamedTuple):
    items: np.ndarray
    offsets: np.ndarray
    out: np.ndarray


@task
def _divide(bits, count, data):
    divide_lanes(data.out[0], 1, data.out[1], 2, load(data.items, 0), bits, count)
    divide_lanes(data.out[2], 1, data.out[3], 2, load(data.items, 0), bits, None)


@task
def _gather_near(span, _, data):
    store(data.out, 0, gather_near(data.items, 3, load(data.offsets, 0), span))


@task
def _across(count, _, data):
    items, out = load(data.items, 0), data.out
    store(out[0], 0, running_sums(items))
    store(out[1], 0, shift_in(items + 100.0, items))
    store(out[2], 0, repeat(largest_of(items)))
    firsts, seconds = gather_pairs(data.items, load_first(data.offsets, 0, count))
    store(out[3], 0, firsts)
    store(out[4], 0, seconds)
    return lanes_where(items > 0.0)


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_lanes_are_divided_in_order(dtype):
    items, out = np.arange(1, LANES + 1, dtype=dtype), np.empty((4, 2 * LANES), dtype)
    divide = Call(_divide, Operands(items, np.empty(0, np.int64), out))
    for bits in range(2**LANES):
        is_set = bits >> np.arange(LANES) & 1 == 1
        for count in range(LANES + 1):
            out[:] = 0
            divide(bits, count)
            for side, is_own in enumerate([~is_set, is_set]):
                taken, expected = items[:count][is_own[:count]], np.zeros(2 * LANES)
                expected[1 + side :][: len(taken)] = taken
                assert out[side].tolist() == expected.tolist()
                assert out[2 + side, 1 + side :][: is_own.sum()].tolist() == items[is_own].tolist()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_span_of_any_length_is_gathered(dtype):
    data = Operands(np.arange(100, dtype=dtype), np.empty(LANES, np.int64), np.empty(LANES, dtype))
    gather = Call(_gather_near, data)
    for span in range(1, 70):
        for first in range(span):
            data.offsets[:] = (first + 5 * np.arange(LANES)) % span
            gather(span)
            assert data.out.tolist() == (3 + data.offsets).tolist()


@pytest.mark.parametrize("count", [1, 5, LANES])
def test_steps_across_lanes(count):
    random = np.random.default_rng(count)
    items, offsets = random.integers(-9, 9, 20).astype(float), random.integers(19, size=count)
    out = np.empty((5, LANES))
    bits = Call(_across, Operands(items, offsets, out))(count)
    own, padded = items[:LANES], np.append(offsets, [0] * (LANES - count)).astype(int)
    expected = [own.cumsum(), [own[-1] + 100, *own[:-1]], [own.max()] * LANES]
    assert_array_equal(out, [*expected, items[padded], items[padded + 1]])
    assert bits == (own > 0) @ 2 ** np.arange(LANES)


@pytest.mark.process
def test_the_same_without_special_instructions():
    command = [sys.executable, "-m", "pytest", "-q", "-m", "not process", __file__]
    command += ["-p", "no:cacheprovider", "--noconftest"]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
