"""Vector operations against NumPy's. Loads start at item 1, so that none is aligned."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from bosky.runtime.compiler import task
from bosky.runtime.team import Call
from bosky.runtime.vectors import (
    LANES,
    convert,
    lane_of,
    load,
    maximum,
    minimum,
    repeat,
    rint,
    select,
    store,
)


class Operands(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    out: np.ndarray


@task
def _shared_operations(index, worker, data):
    a, b, out = load(data.a, 1), load(data.b, 1), data.out
    store(out[0], 0, a + b)
    store(out[1], 0, a - b)
    store(out[2], 0, a * b)
    store(out[3], 0, 3 - a * 2)
    store(out[4], 0, select(a > b, a, 7))
    store(out[5], 0, select(a >= b, 7, b))
    store(out[6], 0, select(a < 0, b, a))
    store(out[7], 0, minimum(a, b))
    store(out[8], 0, maximum(a, b))
    total = repeat(data.a[0])
    total += b
    store(out[9], 0, total)
    store(out[10], 0, 5)
    for lane in range(LANES):
        out[11, lane] = lane_of(a, LANES - 1 - lane)


@task
def _float_operations(index, worker, data):
    store(data.out[0], 0, load(data.a, 1) / load(data.b, 1))
    for i in range(LANES):
        a, b = data.a[1 + i], data.b[1 + i]
        data.out[1, i] = rint(a)
        data.out[2, i] = minimum(a, b)
        data.out[3, i] = maximum(a, b)
        data.out[4, i] = select(a > b, a, 7)


@task
def _integer_operations(index, worker, data):
    a, b = load(data.a, 1), load(data.b, 1)
    store(data.out[0], 0, convert(a, np.float64))
    store(data.out[1], 0, convert(a >> 33, np.float64))
    store(data.out[2], 0, convert(a & b, np.float64))
    store(data.out[3], 0, convert(convert(a, np.int32), np.float64))


def check(function, a, b, expected):
    expected = np.array(expected)
    out = np.full((len(expected), LANES + 1), 99, expected.dtype)
    Call(function, Operands(a, b, out))()
    assert_array_equal(out[:, :LANES], expected)
    assert (out[:, LANES] == 99).all()


def pairs(dtype):
    elements = None
    if np.dtype(dtype).kind == "f":
        special = st.sampled_from([np.nan, np.inf, 0.0, 0.5, 1.5, 2.5, -0.5])
        elements = special | st.floats(width=8 * np.dtype(dtype).itemsize)
    return arrays(dtype, (2, LANES + 1), elements=elements)


def extremes(a, b):
    return [np.where(a < b, a, b), np.where(a > b, a, b)]  # `b` if either is NaN.


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@given(data=st.data())
def test_arithmetic_comparisons_and_lanes(dtype, data):
    pair = data.draw(pairs(dtype))
    a, b = pair[:, 1:]
    with np.errstate(all="ignore"):
        expected = [a + b, a - b, a * b, 3 - a * 2]
        expected += [np.where(a > b, a, 7), np.where(a >= b, 7, b), np.where(a < 0, b, a)]
        expected += [*extremes(a, b), pair[0, 0] + b, np.full_like(a, 5), a[::-1]]
    check(_shared_operations, *pair, expected)


@given(pair=pairs(np.float64))
def test_division_and_plain_numbers(pair):
    a, b = pair[:, 1:]
    with np.errstate(all="ignore"):
        expected = [a / b, np.rint(a), *extremes(a, b), np.where(a > b, a, 7)]
    check(_float_operations, *pair, expected)


@given(pair=pairs(np.int64))
def test_bits_and_conversions(pair):
    a, b = pair[:, 1:]
    expected = np.array([a, a >> 33, a & b, a.astype(np.int32)], np.float64)
    check(_integer_operations, *pair, expected)
