import struct
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bosky.runtime.compiler import kernel, task
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.records import address_of, pack, type_of
from bosky.runtime.team import Call


class Inner(NamedTuple):
    scale: float
    cube: np.ndarray


class Outer(NamedTuple):
    shift: int
    inner: Inner
    negate: bool
    out: np.ndarray


class Box(NamedTuple):
    item: Any


@kernel
def _scaled(inner, i, j, k):
    return inner.scale * inner.cube[i][j, k]


@task
def _transform(index, worker, outer):
    cube = outer.inner.cube
    for i in range(cube.shape[0]):
        for j in range(cube.shape[1]):
            for k in range(cube.shape[2]):
                value = _scaled(outer.inner, i, j, k) + outer.shift
                outer.out[i, j, k] = -value if outer.negate else value
    return cube.size


@task
def _add_six(index, worker, a, b, c, d, e, f):
    return index + worker + a.item + b.item + c.item + d.item + e.item + f.item


def layout_of(item):
    return pack(Box(item), [])


def test_fields_are_packed_in_order():
    cube, out = np.zeros((2, 3, 4), np.uint8), np.zeros(5)
    slots = [99]
    layout = pack(Outer(-7, Inner(0.5, cube), True, out), slots)
    (half,) = struct.unpack("q", struct.pack("d", 0.5))
    assert slots == [99, -7, half, cube.ctypes.data, 2, 3, 4, 1, out.ctypes.data, 5]
    assert layout == (Outer, (int, (Inner, (float, (cube.dtype, 3))), bool, (out.dtype, 1)))
    assert type_of(layout).offsets == {"shift": 0, "inner": 1, "negate": 6, "out": 7}


@pytest.mark.parametrize(
    ("first", "second"),
    [(1, np.uint8(2)), (1.0, np.float32(2)), (True, np.False_), (np.zeros(1), np.zeros(0))],
)
def test_values_and_sizes_do_not_change_the_layout(first, second):
    assert layout_of(first) == layout_of(second)


def test_each_layout_has_a_type_name_of_its_own():
    items = [1, 1.0, True, np.zeros(1), np.zeros((1, 1)), np.zeros(1, np.float32), Box(1), Box(1.0)]
    assert len({type_of(layout_of(item)).name for item in items}) == len(items)


@pytest.mark.parametrize(
    "array",
    [np.zeros(4)[::2], np.zeros((2, 3)).T, np.zeros(17, np.uint8)[1:].view(np.float64)],
    ids=["strided", "transposed", "unaligned"],
)
def test_arrays_that_kernels_would_misread_are_refused(array):
    with pytest.raises(TypeError, match="C-contiguous and aligned"):
        layout_of(array)


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize("shape", [(2, 3, 5), (1, 1, 1), (3, 0, 2)])
@pytest.mark.parametrize("negate", [False, True])
def test_a_kernel_reads_what_was_packed(dtype, shape, negate):
    cube = np.random.default_rng(0).integers(256, size=shape).astype(dtype)
    out = np.full(shape, np.nan)
    assert Call(_transform, Outer(-(2**40), Inner(0.25, cube), negate, out))() == cube.size
    assert_array_equal(out, (0.25 * cube - 2**40) * (-1 if negate else 1))


def test_a_task_takes_six_records():
    assert Call(_add_six, *(Box(10**power) for power in range(2, 8)))(1, 20) == 11_111_121


def test_python_cannot_call_a_kernel():
    with pytest.raises(TypeError, match="_scaled"):
        _scaled(None, 0, 0, 0)


@pytest.mark.parametrize("shape", [(1,), (3, 5), (1000, 7)])
def test_aligned_arrays_start_on_a_cache_line(shape):
    arrays = [zeros_aligned(shape, np.int16) for _ in range(8)]
    assert {(a.shape, a.dtype.name, address_of(a) % 64) for a in arrays} == {(shape, "int16", 0)}


def test_an_address_is_the_one_that_numpy_gives():
    cube = np.ones((3, 4, 5))
    for array in cube, cube[1:, ::-1], cube[:0], np.broadcast_to(cube, (2, 3, 4, 5)):
        assert address_of(array) == array.ctypes.data
