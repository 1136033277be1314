import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bosky.data.targets import (
    encode_labels,
    labels_from_json,
    labels_to_json,
    learn_labels,
    read_margins,
    read_numbers,
    read_weights,
)

CONTAINERS = {
    "list": list,
    "array": np.array,
    "objects": lambda y: np.array(y, dtype=object),
    "column": lambda y: np.array(y)[:, None],
    "pandas": pd.Series,
    "categorical": pd.Categorical,
    "pandas frame": lambda y: pd.DataFrame({"y": y}),
    "polars": pl.Series,
    "polars frame": lambda y: pl.DataFrame({"y": y}),
    "arrow": pa.array,
    "arrow table": lambda y: pa.table({"y": y}),
}
every_container = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)


@every_container
@pytest.mark.parametrize(
    ("low", "high", "kinds"),
    [
        (1, 2, "i"),
        (-1, 1, "i"),
        (2**60, 2**60 + 1, "i"),
        (1.0, 2.0, "f"),
        (False, True, "b"),
        ("no", "sí", "UO"),
        (dt.date(2024, 1, 4), dt.date(2024, 1, 5), "M"),
    ],
)
def test_labels_of_any_type(container, low, high, kinds):
    classes, codes = learn_labels(container([high, low, high]), 3)
    assert classes.dtype.kind in kinds
    assert_array_equal(classes, np.array([low, high], classes.dtype))
    assert_array_equal(codes, np.array([1, 0, 1], np.int32), strict=True)
    loaded = labels_from_json(json.loads(json.dumps(labels_to_json(classes), allow_nan=False)))
    assert_array_equal(loaded, classes, strict=True)
    assert encode_labels([low, high], loaded, "y", 2).tolist() == [0, 1]


@given(st.lists(st.integers(), min_size=1) | st.lists(st.text(), min_size=1))
def test_classes_and_codes_spell_the_labels(y):
    classes, codes = learn_labels(y, len(y))
    assert classes.tolist() == sorted(set(y))
    assert labels_from_json(labels_to_json(classes))[codes].tolist() == y


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "g", ">i4", "U5", "S2", "m8[ms]", "M8[ns]"])
def test_classes_keep_their_dtype(dtype):
    y = np.array([3, 1, 3]).astype(dtype)
    classes, codes = learn_labels(y, 3)
    loaded = labels_from_json(json.loads(json.dumps(labels_to_json(classes))))
    assert_array_equal(loaded[codes], y.astype(y.dtype.newbyteorder("=")), strict=True)


def test_classes_come_from_the_chosen_rows():
    classes, codes = learn_labels(pd.Categorical(list("cabc"), list("zcba")), 4, rows=[3, 2, 0])
    assert (classes.tolist(), codes.tolist()) == (["b", "c"], [1, 0, 1])
    assert learn_labels([5, 5], 2)[0].tolist() == [5]


@every_container
@pytest.mark.parametrize("label", [1, "a", True, dt.date(2024, 1, 4)])
def test_missing_labels(container, label):
    with pytest.raises(ValueError, match="y contains NaN or a missing label in 1 of"):
        learn_labels(container([label, None]), 2)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed, but the target y is None"),
        ([0.5, 1], "Unknown label type: y is continuous"),
        ([np.inf, 1], "infinity"),
        ([np.nan, np.nan], "NaN"),
        (["a", np.nan], "NaN"),
        ([1j, 2], "Complex data not supported"),
        ([1, 2, 3], r"shape \(2,\).*shape \(3,\)"),
        ([[1, 2], [3, 4]], r"shape \(2, 2\)"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        learn_labels(y, 2)


def test_validation_labels_match_by_value():
    classes = np.array([1, 2])
    assert encode_labels([2.0, 1.0], classes, "eval_set y", 2).tolist() == [1, 0]
    with pytest.raises(ValueError, match="eval_set y has labels that training did not: 3"):
        encode_labels([1, 3], classes, "eval_set y", 2)
    with pytest.raises(ValueError, match="did not: '1'"):
        encode_labels(["1"], classes, "eval_set y", 1)


@pytest.mark.parametrize(
    "obj",
    [
        None,
        {"dtype": "<i8"},
        *(
            {"dtype": dtype, "values": values}
            for dtype, values in [
                ("<i8", []),
                ("<i8", [1, 1]),
                ("<i8", [0.5]),
                ("<i8", [[1]]),
                ("|u1", [300]),
                ("<U1", ["long"]),
                ("<U500000000", ["a"]),
                ("|V8", [1]),
                ("|O", [1, "a"]),
                ("<f8", [np.inf]),
                ("nonsense", [1]),
            ]
        ),
    ],
)
def test_invalid_label_json(obj):
    with pytest.raises(ValueError, match="labels are invalid"):
        labels_from_json(obj)


@every_container
def test_numbers(container):
    assert_array_equal(read_numbers(container([3, 10**9 + 1]), "y", 2), [3.0, 1e9 + 1], strict=True)
    for bad, message in [(None, "NaN"), (np.nan, "NaN"), (-np.inf, "infinity")]:
        with pytest.raises(ValueError, match=f"y contains {message}.*row 1"):
            read_numbers(container([1.0, bad]), "y", 2)
    with pytest.raises(TypeError, match="y must hold numbers, but holds text"):
        read_numbers(container(["1", "2"]), "y", 2)


def test_numbers_are_a_copy():
    y = np.ones(3)
    assert not np.shares_memory(read_numbers(y, "y", 3), y)


def test_weights():
    assert read_weights(None, "w", 2) is None
    assert read_weights(2, "w", 2).tolist() == [2, 2]
    assert read_weights([0, 1e-300], "w", 2).tolist() == [0, 1e-300]


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1], "negative"), ([0, 0], "zero.*weight"), ([1, np.nan], "NaN"), ([1], "shape")],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight .*{message}"):
        read_weights(weights, "sample_weight", 2)


def test_margins():
    assert read_margins(None, "m", 2, 1) is None
    assert read_margins([1, 2], "m", 2, 1).tolist() == [[1], [2]]
    margins = np.asfortranarray([[1, 2, 3], [4, 5, 6]])
    for given_margins in (margins, pd.DataFrame(margins), pl.DataFrame(margins, orient="row")):
        result = read_margins(given_margins, "m", 2, 3)
        assert result.flags.c_contiguous
        assert_array_equal(result, margins.astype(float), strict=True)
    for bad in (margins.T, margins.ravel(), margins[:, 0], margins * np.inf):
        with pytest.raises(ValueError, match="^base_margin"):
            read_margins(bad, "base_margin", 2, 3)
