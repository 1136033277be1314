"""Damaged and hostile files of other libraries raise a ValueError, or else load as sound models."""

import contextlib
import copy
import json
import random
import re
import struct
import sys

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from exchange import ASCII_CITIES, CITIES, IS_NEW_XGBOOST, make_frame
from model_builders import assert_same_forest

import bosky
from bosky.model.formats.json_text import encode_json
from bosky.model.formats.lists import TEXT, Lists
from bosky.model.formats.ubjson import encode_ubjson

# NumPy's warnings about overflows and casts would show that junk got past a check.
pytestmark = pytest.mark.filterwarnings("error", "ignore::UserWarning")

FRAME, Y = make_frame(n_rows=200, cities=CITIES if IS_NEW_XGBOOST else ASCII_CITIES)
N_MUTANTS = 200
NUMBERS = [-1, 0, 1, 2, 7, 2**24, 2**31 - 1, -(2**31), 2**63 - 1, 2**64, 0.5, 1e308, float("nan")]
JUNK = [*NUMBERS, *map(str, NUMBERS), None, True, "", "[]", [], {}, [[0]], ["a"], [{}], [0.5] * 40]


def train_xgboost(parameters, y, frame=FRAME):
    data = xgb.DMatrix(frame, y, enable_categorical=True, nthread=1)
    return xgb.train({"max_depth": 2, "nthread": 1} | parameters, data, 2)


@pytest.fixture(scope="module")
def files():
    dart = train_xgboost({"rate_drop": 0.5, "objective": "binary:logistic"}, Y > 0)
    frame = FRAME if IS_NEW_XGBOOST else FRAME.select_dtypes("number")
    vectors = train_xgboost({"multi_strategy": "multi_output_tree"}, np.c_[Y, Y**2], frame)
    parameters = {"num_leaves": 4, "verbose": -1, "num_threads": 1, "min_data_per_group": 2}
    return {
        "json": bytes(dart.save_raw("json")),
        "ubj": bytes(dart.save_raw("ubj")),
        "vectors": bytes(vectors.save_raw("json")),
        "text": lgb.train(parameters, lgb.Dataset(FRAME, Y), 2).model_to_string().encode(),
    }


@pytest.fixture
def load(tmp_path):
    def from_bytes(data):
        (tmp_path / "m").write_bytes(data)
        return bosky.load(tmp_path / "m")

    return from_bytes


def survive(load, data):
    """Whether the file loads. If so, kernels can walk it: the bounds-checked run watches them."""
    try:
        model = load(data)
    except ValueError as error:
        assert str(error).startswith("cannot load")
        assert type(error.__cause__) in (ValueError, UnicodeDecodeError)
        return False
    with contextlib.suppress(TypeError, ValueError):  # The columns may have changed.
        model.apply(FRAME[:8])
    return True


def list_places(node):
    members = node.items() if isinstance(node, dict) else list(enumerate(node))[:4]
    for key, member in members:
        yield node, key
        if isinstance(member, dict | list):
            yield from list_places(member)


@pytest.mark.parametrize("kind", ["json", "vectors"])
def test_junk_in_any_member(load, files, kind):
    draw, sound, outcomes = random.Random(0), json.loads(files[kind]), set()
    for _ in range(N_MUTANTS):
        document = copy.deepcopy(sound)
        owner, key = draw.choice(list(list_places(document)))
        if draw.random() < 0.15:
            del owner[key]
        else:
            owner[key] = draw.choice(JUNK)
        outcomes.add(survive(load, json.dumps(document).encode()))
    assert outcomes == {False, True}


def test_junk_in_any_word_of_a_text_model(load, files):
    draw, outcomes = random.Random(0), set()
    words = re.split(r"([ =\n:,])", re.sub(r"\[(?!categ)[a-z].*\]\n", "", files["text"].decode()))
    for _ in range(N_MUTANTS):
        mutant = words.copy()
        mutant[draw.randrange(len(words))] = str(draw.choice(JUNK))
        outcomes.add(survive(load, "".join(mutant).encode()))
    assert outcomes == {False, True}


@pytest.mark.parametrize("kind", ["json", "ubj", "text"])
def test_changed_bytes(load, files, kind):
    draw, outcomes = random.Random(0), set()
    for _ in range(N_MUTANTS):
        mutant = bytearray(files[kind])
        mutant[draw.randrange(len(mutant))] = draw.choice(b"\x00\x01\x7f\x80\xff[{$#LlUdDS-9 \n")
        outcomes.add(survive(load, mutant))
    assert outcomes == {False, True}


@pytest.mark.parametrize("kind", ["json", "ubj", "text"])
def test_a_file_that_is_cut_short_is_refused(load, files, kind):
    end = len(files[kind]) - 2
    for size in [*range(5, end, end // 40), files[kind].find(b"_categorical:"), end]:
        # LightGBM's own files end there, unless Python wrote them.
        if not files[kind][:size].rstrip().endswith(b"end of parameters"):
            assert not survive(load, files[kind][:size])


@pytest.mark.parametrize(
    ("kind", "sound", "damaged", "reason"),
    [
        ("json", r'"left_children":\[1,', '"left_children":[0,', "cycle"),
        ("json", r'"left_children":\[1,', '"left_children":[99,', "child is out of range"),
        ("json", r'"right_children":\[2,', '"right_children":[1,', "share a child"),
        ("json", r'"left_children":\[1,', '"left_children":[-1,', "no parent"),
        ("json", r'"split_indices":\[\d', '"split_indices":[3', "feature is out of range"),
        ("json", r'"num_nodes":"\d+"', '"num_nodes":"2000000000"', "wrong number of entries"),
        ("json", r'"num_class":"0"', '"num_class":"2000000000"', "'num_class' must be from 0"),
        ("json", r'"3","num_target"', '"2000000000","num_target"', "'num_feature' must be from"),
        ("json", r'"categories":\[\d+', '"categories":[5000', "category is out of range"),
        ("json", r'"categories_sizes":\[\d+', '"categories_sizes":[99999999999', "set is out of"),
        ("json", r'"tree_info":\[0', '"tree_info":[1', "output is out of range"),
        ("json", r'"learner"', '"tree_info"', "not from XGBoost's save_model"),
        ("text", r"left_child=-?\d", "left_child=0", "cycle"),
        ("text", r"left_child=-?\d", "left_child=-99", "child is out of range"),
        ("text", r"split_feature=\d", "split_feature=3", "feature is out of range"),
        ("text", r"num_leaves=4", "num_leaves=1000000000", "wrong number of entries"),
        ("text", r"cat_boundaries=0 \d", "cat_boundaries=0 -1", "set is out of range"),
        ("text", r"leaf_value=\S+", "leaf_value=nan", "value must be finite"),
        ("text", r"objective=\w+", "objective=new", "'new' is not supported"),
        ("text", r"pandas_categorical:", "pandas_categorical:" + "[" * 10**5, "damaged"),
    ],
    ids=lambda text: text[:20],
)
def test_the_fault_is_named(load, files, kind, sound, damaged, reason):
    with pytest.raises(ValueError, match=f"cannot load .*m: .*{reason}"):
        load(re.sub(sound, damaged, files[kind].decode(), count=1).encode())


KEY = b"{i\x01a"


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b'{"a":' + b"[" * 10**6, "nested"),
        (KEY + b"[" * 10**6, "nested"),
        (KEY + b"[$d#L" + struct.pack(">q", 2**62), "cut short"),
        (KEY + b"[#L" + struct.pack(">q", 2**40), "cut short"),
        (KEY + b"[$Z#L" + struct.pack(">q", 2**40), "damaged"),
        (KEY + b"SL" + struct.pack(">q", -9), "damaged"),
        (KEY + b"Z}}", "after its end"),
        (b"binf" + bytes(200), "not a bosky model file, nor .* XGBoost's JSON"),
    ],
    ids=range(8),
)
def test_deep_nesting_and_huge_sizes(load, data, reason):
    with pytest.raises(ValueError, match=reason):
        load(data)


def test_sets_that_would_fill_the_memory_are_refused(load, files):
    document = json.loads(files["json"])
    booster, n_splits = document["learner"]["gradient_booster"]["model"], 70_000
    del booster["cats"]
    is_split = np.append(np.tile([1, 0], n_splits), 0)
    left = np.where(is_split, np.arange(len(is_split)) + 1, -1)
    nodes = np.flatnonzero(is_split).tolist()
    keys = "split_conditions", "sum_hessian", "loss_changes", "split_indices", "default_left"
    booster["trees"][0] |= dict.fromkeys((*keys, "split_type"), is_split.tolist()) | {
        "tree_param": {"num_nodes": str(len(left)), "size_leaf_vector": "1"},
        "left_children": left.tolist(),
        "right_children": (left + 1).tolist(),
        "categories_nodes": nodes,
        "categories_segments": list(range(n_splits)),
        "categories_sizes": [1] * n_splits,
        "categories": [60_000] * n_splits,
    }
    with pytest.raises(ValueError, match="more than 512 MB"):
        load(json.dumps(document).encode())


def test_json_keeps_every_float32_and_integer():
    random = np.random.default_rng(0)
    floats = random.integers(0, 2**32, 20_000, np.uint32).view(np.float32)
    tens = (10.0 ** np.arange(-45, 39)).astype(np.float32)
    edges = [
        0,
        np.inf,
        -np.inf,
        np.finfo(np.float32).max,
        *tens,
        *np.nextafter(tens, np.float32(0)),
    ]
    floats = np.append(floats[~np.isnan(floats)], np.array(edges, np.float32))
    integers = np.array([0, -1, 9, 10, 10**18, 2**63 - 1, -(2**63)] * 2000)
    found = json.loads(b"".join(encode_json({"f": floats, "i": integers, "none": floats[:0]})))
    assert {type(number) for number in found["f"]} == {float}
    assert np.array_equal(np.array(found["f"], np.float32), floats)
    assert (found["i"], found["none"]) == (integers.tolist(), [])


def test_ubjson_is_written_as_xgboost_writes_it(files):
    tree = json.loads(files["json"])["learner"]["gradient_booster"]["model"]["trees"][0]
    arrays = {"base_weights": np.float32(tree["base_weights"])}
    arrays["categories"] = np.int32(tree["categories"])
    assert b"".join(encode_ubjson(arrays))[1:-1] in files["ubj"]


@pytest.mark.parametrize(
    "write",
    [
        lambda document: json.dumps(document, indent=1).encode(),
        lambda document: b"".join(encode_ubjson(document)),  # A marker before each number.
    ],
)
def test_other_writers_layouts_give_the_same_forest(load, files, write):
    assert_same_forest(load(write(json.loads(files["json"]))).forest, load(files["ubj"]).forest)


def read_text(text, count, dtype=np.float64):
    data = np.frombuffer(f"{text}]".encode(), np.uint8)
    spans = np.array([[[TEXT, 0, len(text), count]]])
    return Lists(data, ["key"], spans).read(["key"], count, dtype)[0]


@pytest.mark.parametrize("form", ["{!r}", "{:.17g}", "{:.6g}", "{:.16E}"])
def test_text_gives_the_floats_that_python_does(form):
    random = np.random.default_rng(0)
    floats = random.integers(0, 2**64, 20_000, np.uint64).view(np.float64)
    edges = [0.0, -0.0, 5e-324, 2.0**-1022, sys.float_info.max, 1e23, 2.0**53 + 2, np.inf, -np.inf]
    floats = floats[np.isfinite(floats) & (np.abs(floats) >= 2.0**-1022)]  # Others round twice.
    numbers = [*floats.tolist(), *random.normal(size=20_000).tolist(), *edges]
    words = [*map(form.format, numbers), "9007199254740993", "1e999", "1e-999", "1" * 40, "-Inf"]
    found = read_text(" ".join(words), len(words))
    assert found.tobytes() == np.array(list(map(float, words))).tobytes()


@pytest.mark.parametrize(
    "text", ["1 x", "1-2 3", "1 2e", "1 2.5", "1 -", "1 nan", "1", "1 2 3", "1 [2"]
)
def test_text_that_is_not_two_integers_is_refused(text):
    with pytest.raises(ValueError, match="'key'"):
        read_text(text, 2, np.int32)
