"""NumPy arrays, lists and sparse matrices."""

import gc
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

from bosky.data.table import learn_table, read_table
from tests.data.reading import cells_of, learnt, served

nan = np.nan
DTYPES = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 g >f4 >f8 >i2 >i8".split()  # noqa: SIM905
LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "unaligned": lambda X: np.frombuffer(b" " + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_and_layout(dtype, layout):
    X = np.random.default_rng(0).integers(-200, 200, (150, 3)).astype(dtype)
    if X.dtype == np.uint64:
        X >>= 20
    assert_array_equal(cells_of(learn_table(layout(X)), block_rows=64), X.astype(float))


@given(st.data())
def test_any_floats_rows_and_block_size(data):
    dtype = data.draw(st.sampled_from(["f4", "f8"]))
    X = data.draw(hnp.arrays(dtype, hnp.array_shapes(min_dims=2, max_dims=2, max_side=40)))
    table = learn_table(data.draw(st.sampled_from(list(LAYOUTS.values())))(X))
    for _ in range(data.draw(st.integers(0, 2))):
        rows = data.draw(st.lists(st.integers(0, len(X) - 1), min_size=1))
        table, X = table.take(rows), X[rows]
    with np.errstate(invalid="ignore"):  # Signalling NaN.
        assert_array_equal(cells_of(table, data.draw(st.integers(1, 50))), X.astype(float))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "i4", "i2", "i1", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_common_dtypes_are_read_in_place(dtype, order):
    X = np.zeros((5, 2), dtype, order)
    table = learn_table(X, missing=-1).take([3, 1])
    X[3, 1] = 7
    assert_array_equal(cells_of(table), [[0, 7], [0, 0]])


def test_extreme_floats_are_untouched():
    top = np.finfo(float).max
    X = np.array([[0, 1e-40, 5e-324, top, np.nextafter(top, 0), np.inf, -np.inf, nan]]).T
    assert_array_equal(learnt(X), X)


def test_table_keeps_its_memory_and_refuses_pickling():
    table = learn_table(np.full((100_000, 1), 3, ">f8")).take([99_999])
    gc.collect()
    np.zeros(100_000)
    assert cells_of(table) == 3
    with pytest.raises(TypeError, match="addresses"):
        pickle.dumps(table)


@pytest.mark.parametrize("dtype", ["f4", "i4", "?", "O"])
def test_masked_cells_are_missing(dtype):
    X = np.ma.array(np.array([[1, 0], [1, 1]], dtype), mask=[[0, 0], [1, 0]])
    assert_array_equal(learnt(X), [[1, 0], [nan, 1]])
    assert X.data[1, 0] == 1


def test_masked_text_is_no_level():
    table = learn_table(np.ma.array([["b"], ["a"], ["c"]], mask=[[0], [1], [0]]))
    assert table.schema.columns[0].levels == ("b", "c")
    assert_array_equal(cells_of(table), [[0], [nan], [1]])


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return np.array([[1.0, 2.0]])

    def __array_function__(self, *arguments):
        raise AssertionError("Only __array__ may be used.")


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_other_containers():
    row = [[1.0, 2.0]]
    frozen = np.broadcast_to(np.array(row), (1, 2))
    masked_matrix = np.ma.array(np.matrix(row), mask=False)
    for X in (row, ((1, 2),), np.matrix(row), masked_matrix, frozen, OnlyArray()):
        assert_array_equal(learnt(X), row)


def test_lists_keep_numbers_beside_text():
    table = learn_table([[10, "b", True], [9.5, "a", None], [None, nan, False]])
    assert [column.levels for column in table.schema.columns] == [(), ("a", "b"), ()]
    assert_array_equal(cells_of(table), [[10, 1, 1], [9.5, 0, nan], [nan, nan, 0]])


@pytest.mark.parametrize("dtype", ["U", "S", "O"])
def test_text_arrays(dtype):
    X = np.array([["b"], [""], ["a"]], dtype)
    assert_array_equal(served([["a"], ["b"], [""]], X), [[2], [0], [1]])
    assert learn_table(X).schema.columns[0].levels == ("", "a", "b")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4"])
def test_missing_is_compared_as_the_dtype_holds_it(dtype):
    X = np.array([[-999.9], [1], [nan]], dtype)
    assert_array_equal(learnt(X, missing=-999.9), [[nan], [1], [nan]])
    assert_array_equal(served([[0.5]], X, missing=-999.9), [[nan], [1], [nan]])


@pytest.mark.parametrize(
    ("dtype", "value", "missing"),
    [("i4", -999, -999.9), ("u1", 255, -1), ("f4", np.inf, 1e300), ("f4", 0, 1e-300)],
)
def test_missing_that_the_dtype_cannot_hold_matches_nothing(dtype, value, missing):
    assert learnt(np.array([[value]], dtype), missing=missing) == value


@pytest.mark.parametrize("missing", [None, "NA", True, [0]])
def test_missing_must_be_a_number(missing):
    with pytest.raises(TypeError, match="missing"):
        learn_table([[1]], missing=missing)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (np.ones(3), ValueError, "Reshape your data"),
        (np.ones((2, 2, 2)), ValueError, "2 dimensions"),
        (np.ones((0, 3)), ValueError, "0 sample"),
        (np.ones((2, 0)), ValueError, r"0 feature\(s\) \(shape=\(2, 0\)\) while a minimum of 1 is"),
        (np.ones((2, 2), complex), ValueError, "Complex data not supported"),
        (sp.csr_array(np.ones((2, 2), complex)), ValueError, "Complex data not supported"),
        ([[1, 2], [3]], ValueError, "same length"),
        ([[1, {"a": 1}]], TypeError, "'x1'.*argument must be .* string.* number"),
        ([[1], ["a"]], TypeError, "'x0'.*mixes numbers and text"),
        (np.zeros(2, "f4,f4"), TypeError, "Cannot read X"),
        (None, TypeError, "not NoneType"),
        ("data.csv", TypeError, "not str"),
        ({"a": [1]}, TypeError, "not dict"),
    ],
)
def test_bad_tables(X, error, message):
    with pytest.raises(error, match=message):
        learn_table(X)


@pytest.mark.parametrize("rows", [[3], [-1], [0.5], [[0]], [True]])
def test_bad_rows(rows):
    with pytest.raises((TypeError, ValueError), match="rows must be"):
        learn_table(np.ones((3, 1))).take(rows)


def test_take_accepts_a_mask_or_nothing():
    table = learn_table([[1], [2], [3]])
    assert_array_equal(cells_of(table.take([True, False, True])), [[1], [3]])
    assert table.take([]).n_rows == 0


@given(
    X=hnp.arrays("i2", (25, 4), elements=st.integers(-3, 3), fill=st.just(0)),
    form=st.sampled_from(["csr", "csc", "coo", "lil", "dok", "bsr"]),
    dtype=st.sampled_from(["f4", "f8", "i8", "u2", "?"]),
    rows=st.none() | st.lists(st.integers(0, 24), min_size=1),
    block_rows=st.integers(1, 30),
)
def test_sparse_equals_dense(X, form, dtype, rows, block_rows):
    X = X.astype(dtype)
    table = learn_table(sp.coo_matrix(X).asformat(form), rows=rows)
    assert_array_equal(cells_of(table, block_rows), X if rows is None else X[rows])


@pytest.mark.parametrize("container", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_sparse_duplicates_are_summed_in_a_copy(container, index_type):
    X = container(([1.0, 2.0, 4.0, 2.0, 2.0], [1, 0, 1, 0, 0], [0, 3, 5]), shape=(2, 2))
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    expected = np.array([[2, 5], [4, 0]])
    assert_array_equal(learnt(X), expected if container is sp.csr_array else expected.T)
    assert X.data.tolist() == [1, 2, 4, 2, 2]
    assert X.indices.tolist() == [1, 0, 1, 0, 0]


def test_sparse_missing_and_categories():
    X = sp.csr_array([[0, 30], [nan, 0], [2, 10]])
    assert_array_equal(learnt(X, missing=0), [[nan, 30], [nan, nan], [2, 10]])
    assert_array_equal(learnt(X, categorical_features=[1]), [[0, 2], [nan, 0], [2, 1]])


def test_sparse_stays_sparse_beyond_32_bits():
    last = 2**31 + 5
    X = sp.csc_array(([7.0], [last], [0, 0, 1]), shape=(last + 1, 2))
    tracemalloc.start()
    table = learn_table(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**6
    assert_array_equal(cells_of(table.take([5, last])), [[0, 0], [0, 7]])


def test_wide_table():
    X = np.random.default_rng(0).random((3, 55_000), np.float32)
    assert_array_equal(cells_of(read_table(X, learn_table(X).schema)), X)


@pytest.mark.process
def test_arrays_need_no_other_library():
    script = """
import sys
from bosky.data.table import learn_table
from bosky.data.targets import learn_labels
learn_table([[1, "a"]]), learn_labels(["a"], 1)
assert not {"pandas", "polars", "pyarrow", "sklearn", "scipy.sparse"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.process
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_need_only_their_own_library(library):
    script = f"""
import datetime, sys
sys.modules.update(dict.fromkeys({{"pandas", "polars", "pyarrow"}} - {{"{library}"}}))
from {library} import DataFrame
from bosky.data.table import learn_table
columns = dict(a=["y", "x", None], b=[1, None, 2], c=[datetime.datetime(2024, 1, 1)] * 3)
assert learn_table(DataFrame(columns)).schema.columns[0].levels == ("x", "y")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
