import dataclasses
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_builders import make_model, make_schema, make_tree, random_model, random_rows, split
from numpy.testing import assert_array_equal
from scipy import sparse

from bosky.data.derived import Derived
from bosky.data.table import read_table
from bosky.model.predictor import Predictor

pytestmark = pytest.mark.filterwarnings("error")


def thin_rows(seed, n_rows):
    X = random_rows(seed, n_rows)
    X[np.random.default_rng(seed).random(X.shape) < 0.6] = 0
    return X


def wide_case(n_rows, n_columns, n_used):
    """Stumps that each add 1 if their column has an entry, and the rows' counts of those."""
    random = np.random.default_rng(0)
    used = random.choice(n_columns, n_used, replace=False)
    X = sparse.csr_array(
        (
            np.ones(5 * n_rows),
            random.integers(n_columns, size=5 * n_rows),
            5 * np.arange(n_rows + 1),
        ),
        shape=(n_rows, n_columns),
    )
    X.sum_duplicates()
    trees = [make_tree(split(column, 0.5, 0.0, 1.0)) for column in used]
    return make_model(*trees, schema=make_schema(n_columns)), X, (X[:, used] > 0).sum(axis=1)


@pytest.mark.filterwarnings("ignore:X has nothing but")
@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([1, 9, 300, 9000]),
    max_depth=st.sampled_from([3, 18]),
    container=st.sampled_from([sparse.csr_array, sparse.csc_matrix, sparse.coo_array]),
    missing=st.sampled_from([np.nan, 0.0, 1.0]),
)
def test_sparse_rows_predict_as_dense_ones(seed, n_rows, max_depth, container, missing):
    model, X = random_model(seed, 8, max_depth), thin_rows(seed, n_rows)
    model = dataclasses.replace(model, schema=dataclasses.replace(model.schema, missing=missing))
    assert_array_equal(model.predict(container(X), n_jobs=2), model.predict(X))
    assert_array_equal(model.apply(container(X)), model.apply(X))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, np.float32])
@pytest.mark.parametrize("index", [np.int32, np.int64])
def test_any_dtype_and_duplicate_entries(dtype, index):
    X = sparse.csr_array((np.ones(4, dtype), [1, 0, 1, 1], [0, 3, 3, 4]), shape=(3, 2))
    X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    trees = make_tree(split(0, 0.5, 0.0, 1.0)), make_tree(split(1, 1.5, 0.0, 10.0))
    found = make_model(*trees, schema=make_schema(2)).predict(X)
    assert found.tolist() == [1 if dtype is bool else 11, 0, 0]
    assert X.indices.tolist() == [1, 0, 1, 1]


def test_bad_matrices_are_refused():
    model, X = make_model(schema=make_schema(2)), sparse.csr_array(np.eye(2))
    with pytest.raises(ValueError, match="3 features"):
        model.predict(sparse.csr_array(np.eye(3)))
    for name, damaged in ("indices", [0, 2]), ("indices", [-1, 0]), ("indptr", [0, 9, 2]):
        broken = X.copy()
        getattr(broken, name)[:] = damaged
        with pytest.raises(ValueError, match="not a valid sparse matrix"):
            model.predict(broken)


def test_a_small_batch_leaves_nothing_behind_for_the_next():
    model, X = random_model(1, 20), thin_rows(1, 400)
    parts = np.split(X, [10, 13, 200, 230, 240])
    found = np.concatenate([model.predict(sparse.csr_array(part)) for part in parts])
    assert_array_equal(found, model.predict(X))


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_array])
def test_memory_follows_the_entries(container):
    model, X, expected = wide_case(50_000, 20_000, 1000)
    X = container(X)
    model.predict(X[:300])
    tracemalloc.start()
    found = model.predict(X, n_jobs=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_array_equal(found, expected)
    assert peak < 2 * X.data.nbytes


def test_taken_rows_of_a_training_table_and_derived_columns():
    model, X, expected = wide_case(5000, 1000, 300)
    rows, margins = np.random.default_rng(0).integers(5000, size=3000), np.zeros((3000, 1))
    Predictor(model.forest, model.schema).add_trees(
        read_table(X, model.schema).take(rows), margins, 1
    )
    assert_array_equal(margins[:, 0], expected[rows])

    trees = model.forest, make_tree(split(1000, 0.5, 0.0, 100.0))
    model = make_model(*trees, schema=model.schema, derived=(Derived("sum", (3, 4)),))
    assert_array_equal(model.predict(X), expected + 100 * (X[:, [3, 4]].sum(axis=1) > 0))


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_array])
def test_broken_columns_are_named(container):
    trees = [make_tree(split(column, 0.5, 0.0, 1.0)) for column in range(3)]
    schema = dataclasses.replace(make_schema(3), missing=0.0)
    model = make_model(*trees, schema=schema, complete_columns=[True, False, False])
    X = np.ones((100, 3))
    X[1:, 1] = 0
    model.predict(container(X))
    X[7, 0] = X[:, 2] = 0
    with pytest.warns(UserWarning, match="training: 'x0'; and nothing but .*: 'x2'\\."):
        model.predict(container(X))
