import contextlib
import dataclasses
import json
import os
import pickle
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_builders import (
    assert_same_forest,
    make_chain,
    make_model,
    make_tree,
    random_model,
    random_rows,
    split,
)
from numpy.testing import assert_allclose, assert_array_equal
from xxhash import xxh3_128_digest

import bosky
from bosky.model.packing import Stored, restore, shrink
from bosky.model.sections import encode_parts

# Never write these files again: they stand for the models that users have saved.
VERSION_1 = Path(__file__).with_name("version-1.bosky")
VERSION_1_PACKED = Path(__file__).with_name("version-1-packed.bosky")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "some.bosky"


@pytest.fixture(scope="module")
def sound(path):
    model = random_model(4, n_trees=3, max_depth=3)
    dataclasses.replace(model, link="logistic", classes=np.array(["a", "b"])).save(path)
    return path.read_bytes()


def take_apart(content):
    """The header and the arrays' bytes, read as docs/file-format.md says."""
    magic, version, size, header_size = struct.unpack_from("<10sHQQ", content)
    assert (magic, version, size) == (b"\x89BOSKY\r\n\x1a\n", 1, len(content))
    assert xxh3_128_digest(content[:-16]) == content[-16:]
    return json.loads(content[28 : 28 + header_size]), content[28 + header_size : -16]


def put_together(header, data, version=1):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    size = 28 + len(text) + len(data) + 16
    return seal(
        struct.pack("<10sHQQ", b"\x89BOSKY\r\n\x1a\n", version, size, len(text)) + text + data
    )


def seal(body):
    return body + xxh3_128_digest(body)


def assert_refused(path, content, message=""):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"some.bosky: .*{message}"):
        bosky.load(path)


def assert_refused_or_usable(path, content):
    path.write_bytes(content)
    try:
        model = bosky.load(path)
    except ValueError as error:
        assert "some.bosky" in str(error)
    else:
        with contextlib.suppress(TypeError, ValueError):  # The schema may now want other columns.
            assert model.predict_proba(random_rows(0, 20)).shape == (20, 2)


@given(seed=st.integers(0, 2**32), n_trees=st.integers(0, 4), width=st.integers(1, 3))
def test_round_trip_keeps_every_bit(path, seed, n_trees, width):
    model = random_model(seed, n_trees, width=width, n_outputs=3)
    model.save(path)
    content, loaded = path.read_bytes(), bosky.load(str(path))
    assert_same_forest(loaded.forest, model.forest)
    X = random_rows(seed, 30)
    assert_array_equal(loaded.predict(X), model.predict(X))
    loaded.save(path)
    assert path.read_bytes() == content


def test_a_tree_1500_deep(path):
    make_model(make_chain(1500)).save(path)
    assert bosky.load(path).predict([[0], [1499], [1500]]).tolist() == [0, 1499, 1500]


@pytest.mark.parametrize("labels", [["né", "oui"], [-1, 2**62], [0.1, 1e300], [False, True]])
def test_labels_come_back(path, labels):
    tree = make_tree(split(0, 0.5, -1.0, 1.0))
    make_model(tree, link="logistic", classes=labels).save(path)
    assert repr(bosky.load(path).predict([[0], [1]]).tolist()) == repr(labels)


def test_details_come_back_through_strict_json(path):
    text = 'é\\"' + "[{" * 99 + "\\"
    details = {"z": (np.float32(0.5), np.int64(3)), "a": np.array([np.nan, -np.inf]), text: None}
    make_model(details=details).save(path)
    expected = {"z": [0.5, 3], "a": [np.nan, -np.inf], text: None}
    assert repr(bosky.load(path).details) == repr(expected)
    header, _ = take_apart(path.read_bytes())
    assert header["details"]["a"] == [{"$float": "nan"}, {"$float": "-inf"}]


@pytest.mark.parametrize("value", [print, {1: 2}, {"$float": "nan"}])
def test_details_that_would_not_come_back_are_refused(path, value):
    with pytest.raises(TypeError, match="details.odd"):
        make_model(details={"odd": value}).save(path)


def test_what_is_too_deep_to_load_is_too_deep_to_save(path):
    nested = json.loads("[" * 30 + "]" * 30)
    make_model(details={"deep": nested}).save(path)
    assert bosky.load(path).details == {"deep": nested}
    with pytest.raises(ValueError, match="details.deep.*nested"):
        make_model(details={"deep": [nested]}).save(path)


def test_arrays_are_stored_as_documented(path):
    model = make_model(make_chain(300))
    model.save(path)
    header, data = take_apart(path.read_bytes())
    expected = vars(model) | model.forest._asdict()
    for entry in header["arrays"]:
        blob, data = data[: entry["size"]], data[entry["size"] :]
        array = np.zeros(entry["shape"], entry["type"])
        is_kept, mask_size = np.ones(array.size, bool), 8 * -(-array.size // 64) * entry["masked"]
        if entry["masked"]:
            bits = np.frombuffer(blob[:mask_size], np.uint8)
            is_kept = np.unpackbits(bits, count=array.size, bitorder="little") > 0
        array.reshape(-1)[is_kept] = np.frombuffer(blob[mask_size:], entry["stored"])
        assert_array_equal(array, expected[entry["name"]])
    assert data == b""
    assert {entry["masked"] for entry in header["arrays"]} == {False, True}


FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 0.1, 255.0, 256.0, 2.0**31, 2.0**31 - 1, 1e300, np.inf, np.nan]
INTEGERS = [0, -1, 127, 128, -128, -129, 255, 256, 2**15, 2**16, 2**31 - 1, -(2**31)]


@given(
    kind=st.sampled_from(
        [(FLOATS, "f8"), (INTEGERS, "i4"), ([*INTEGERS, 2**32, -(2**63)], "i8"), ([0, 2**63], "u8")]
    ),
    n_items=st.integers(250, 400),
    draws=st.data(),
)
def test_shrinking_keeps_every_bit(kind, n_items, draws):
    values = np.array(
        draws.draw(st.lists(st.sampled_from(kind[0]), min_size=1, max_size=3)), kind[1]
    )
    array = np.random.default_rng(n_items).choice(values, n_items)
    stored = shrink(array)
    assert np.can_cast(stored.items.dtype, array.dtype)
    assert restore(stored, array.dtype, n_items).tobytes() == array.tobytes()


@pytest.mark.parametrize(("bits", "n_kept"), [(0b111, 2), (0b111, 4), (1, 0), (0, 1), (1 << 9, 1)])
def test_a_mask_must_match_its_items(bits, n_kept):
    with pytest.raises(ValueError, match="mask does not match"):
        restore(Stored(np.array([bits], np.uint64), np.ones(n_kept)), np.dtype(float), 5)


def test_a_node_takes_under_half_of_scikit_learns_72_bytes(path):
    def grow(depth):
        if depth == 0:
            return random.normal()
        feature, threshold, gain = 0, random.normal(), random.random()
        return split(feature, threshold, grow(depth - 1), grow(depth - 1), gain=gain)

    random = np.random.default_rng(0)
    forest = make_tree(grow(12))
    n_nodes = len(forest.feature)
    make_model(forest._replace(value=random.normal(size=(n_nodes, 1)))).save(path)
    assert path.stat().st_size < 30 * n_nodes


def test_a_file_of_version_1_still_opens():
    model = bosky.load(VERSION_1)
    rows = pd.DataFrame(
        {
            "city": ["Oslo", "Zürich", None, "Lima"],
            "âge": [40.0, 40.5, np.nan, np.inf],
            "since": pd.to_datetime(["2024-01-04", "2024-01-05", "2020-01-01", "2030-01-01"]),
        }
    )
    margins = [[1.25, 1.5, -0.5], [-0.75, -0.5, 0.5], [3.25, 1.5, -0.5], [-0.75, -0.5, 0.5]]
    assert model.predict_margin(rows).tolist() == margins
    assert model.predict(rows).tolist() == ["leave", "stay", "join", "stay"]
    assert_allclose(model.predict_proba(rows)[0], np.exp(margins[0]) / np.exp(margins[0]).sum())
    assert model.importance() == {"âge": 2, "city": 1, "since": 1}
    assert model.details == {"learner": "example", "history": [0.5, np.inf]}


def test_a_file_of_version_1_with_masks_lookups_and_calibrations_still_opens():
    model = bosky.load(VERSION_1_PACKED)
    days = pd.to_datetime(["2024-06-03", "2024-06-08"])
    rows = pd.DataFrame({"width": [2, 8], "depth": [7, 1.5], "shop": ["7", "13"], "sold": days})
    assert_allclose(model.predict(rows), [4.936511917781961, 58.062025637283654], rtol=1e-12)
    bounds = model.predict_interval(rows, coverage=0.8)
    assert_allclose(bounds, [[-1.469672219, 11.342696055], [51.655841500, 64.468209774]])
    assert_allclose([model.forest.cover.sum(), model.forest.gain.sum()], [92237, 725408.67507])


@pytest.mark.process
def test_serving_imports_no_training_code():
    script = f"""
import sys, bosky
model = bosky.load({str(VERSION_1)!r})
import pandas as pd
model.predict(pd.DataFrame({{"\\xe2ge": [1], "city": ["Oslo"], "since": [pd.Timestamp(0)]}}))
print(*sys.modules)"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    modules = [name.split(".") for name in output.split()]
    assert not {parts[0] for parts in modules} & {"sklearn", "joblib"}
    ours = {parts[1] for parts in modules if parts[0] == "bosky" and len(parts) > 1}
    assert ours == {"runtime", "data", "model"}


@pytest.mark.skipif(sys.platform != "linux", reason="It names a pipe.")
def test_a_model_may_come_through_a_pipe():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb"), os.fdopen(writer, "wb") as stream:
        stream.write(VERSION_1.read_bytes())
        stream.close()
        assert bosky.load(f"/dev/fd/{reader}").n_trees == bosky.load(VERSION_1).n_trees


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.bosky"):
        bosky.load(tmp_path / "absent.bosky")


def test_damage_in_transit_and_other_kinds_of_file(path, sound):
    assert_refused(path, b"", "empty")
    for size in (1, 9, 27, 28, 40, len(sound) // 2, len(sound) - 1):
        assert_refused(path, sound[:size], "cut short")
    assert_refused(path, sound + b"\n", "too long")
    assert_refused(path, sound.replace(b"\n", b"\r\n"), "line endings")
    assert_refused(path, sound.replace(b"\r\n", b"\n"), "line endings")
    assert_refused(path, sound.replace(b"x0", b"y0"), "checksum")
    for other in (b"a,b\n1,2\n", b"[1, 2]", pickle.dumps(make_model())):
        assert_refused(path, other, "not a bosky model")


def test_files_from_a_newer_writer(path, sound):
    header, data = take_apart(sound)
    first, *others = header["arrays"]
    assert_refused(path, put_together(header, data, version=2), "newer.*format version 2")
    for change, name in [
        ({"ruler": []}, "ruler"),
        ({"link": "log"}, "log"),
        ({"schema": header["schema"] | {"units": []}}, "units"),
        ({"arrays": [first, *others, first | {"name": "slope", "size": 0}]}, "slope"),
        ({"arrays": [first | {"type": "float16"}, *others]}, "float16"),
        ({"arrays": [first | {"codec": "zstd"}, *others]}, "codec"),
    ]:
        assert_refused(path, put_together(header | change, data), f"newer.*'{name}'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param(b"[" * 1_000_000, "nested", id="deep lists"),
        pytest.param(b'{"]\\"]":' * 100_000, "nested", id="deep objects"),
        (b"[]", "not a JSON object"),
        (b"{}", "'schema' is missing"),
        (b"\xff", "not valid JSON"),
        (b'{"link": NaN}', "not valid JSON"),
        (b'{"link": 1, "link": 2}', "same key twice"),
        (b'{"link": {"$float": []}}', "must stand alone"),
    ],
)
def test_bad_headers(path, text, message):
    assert_refused(path, put_together(text, b""), message)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [2**40]}, "declares"),
        ({"shape": [2**47, 2**47]}, "declares"),
        ({"shape": [10**30]}, "impossible"),
        ({"shape": [-1]}, "impossible"),
        ({"shape": [1.0]}, "impossible"),
        ({"shape": [0]}, "does not have the size"),
        ({"shape": [2]}, "does not have the size"),
        ({"shape": [8], "type": "bool", "stored": "bool"}, "flags other than"),
        ({"shape": [2**40], "masked": True}, "declares"),
        ({"type": "int32"}, "cannot be stored"),
        ({"size": 2**40}, "do not add up"),
        ({"name": "gain"}, "distinct names"),
    ],
)
def test_bad_array_entries(path, sound, change, message):
    header, data = take_apart(sound)
    header["arrays"][0] |= change
    assert_refused(path, put_together(header, data), message)


@settings(max_examples=300)
@given(draws=st.data())
def test_changed_bytes(path, sound, draws):
    body = bytearray(sound[:-16])
    n_data = len(take_apart(sound)[1])
    places = st.integers(0, len(body) - 1) | st.integers(len(body) - n_data, len(body) - 1)
    for place in draws.draw(st.sets(places, min_size=1, max_size=3)):
        body[place] ^= draws.draw(st.integers(1, 255))
    assert_refused(path, body + sound[-16:])
    assert_refused_or_usable(path, seal(body))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


@settings(max_examples=300)
@given(draws=st.data(), value=JSON)
def test_changed_header_values(path, sound, draws, value):
    header, data = take_apart(sound)
    item = header
    for _ in range(draws.draw(st.integers(1, 5))):
        if isinstance(item, dict | list) and item:
            parent = item
            key = draws.draw(
                st.sampled_from(list(item) if isinstance(item, dict) else range(len(item)))
            )
            item = item[key]
    parent[key] = value
    assert_refused_or_usable(path, put_together(header, data))


@settings(max_examples=300)
@given(draws=st.data())
def test_changed_indices_in_a_sound_container(path, sound, draws):
    path.write_bytes(sound)
    parts = bosky.load(path).__getstate__()
    name = draws.draw(st.sampled_from(["first_node", "output", "feature", "left", "first_word"]))
    array = getattr(parts["forest"], name).copy()
    limits = np.iinfo(array.dtype)
    values = st.integers(-2, 12) | st.sampled_from([limits.min, limits.max])
    array[draws.draw(st.integers(0, len(array) - 1))] = draws.draw(values)
    parts["forest"] = parts["forest"]._replace(**{name: array})
    assert_refused_or_usable(path, b"".join(encode_parts(parts)))
