"""Universal Binary JSON, as XGBoost uses it. Typed arrays are NumPy arrays."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.formats.templates import Each, Objects, Piece, Ragged, cut, interleave
from bosky.model.formats.xgboost_spans import locate_trees
from bosky.model.header import MAX_NESTING

_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_NUMBERS = {ord(marker): struct.Struct(f">{code}") for marker, code in _CODES.items()}
_COUNTS = {marker: _NUMBERS[marker] for marker in b"iUIlL"}
_TYPED_ARRAYS = {f"${marker}#".encode(): np.dtype(f">{code}") for marker, code in _CODES.items()}
_MARKERS = {np.dtype(code): marker.encode() for marker, code in _CODES.items()}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
_LENGTH = struct.Struct(">cq")
_TEXT, _ARRAY, _END_ARRAY, _OBJECT, _END_OBJECT, _COUNTED = b"S[]{}#"
_LONGEST_RUN = 256


def decode_ubjson(data: bytes) -> Any:
    """The array of trees becomes `Lists`."""
    try:
        value, end = _read_value(data, 0, 1)
    except (IndexError, struct.error):
        raise ValueError("it is cut short") from None
    if end != len(data):
        raise ValueError("it has more bytes after its end")
    return value


def _read_value(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    """Like the others, it gives what it has read and where that ends."""
    marker = data[at]
    if marker == _TEXT:
        return _read_text(data, at + 1)
    if form := _NUMBERS.get(marker):
        return form.unpack_from(data, at + 1)[0], at + 1 + form.size
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at + 1
    if depth > MAX_NESTING:
        raise ValueError(f"it is nested more than {MAX_NESTING} deep")
    if marker == _ARRAY:
        return _read_array(data, at + 1, depth)
    if marker != _OBJECT:
        raise ValueError(f"it is damaged at byte {at}")
    members: dict[str, Any] = {}
    at += 1
    while data[at] != _END_OBJECT:
        key, at = _read_text(data, at)
        if key == "trees" and data[at] == _ARRAY:
            members[key], at = locate_trees(data, at, binary=True)
        else:
            members[key], at = _read_value(data, at, depth + 1)
    return members, at + 1


def _read_array(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    if (dtype := _TYPED_ARRAYS.get(data[at : at + 3])) is not None:
        count, at = _read_count(data, at + 3, dtype.itemsize)
        return np.frombuffer(data, dtype, count, at), at + count * dtype.itemsize
    count, at = _read_count(data, at + 1, 1) if data[at] == _COUNTED else (-1, at)
    items: list[Any] = []
    while len(items) != count and (count >= 0 or data[at] != _END_ARRAY):
        if count > 0 and (form := _NUMBERS.get(data[at])):  # There is a number for each tree.
            step = 1 + form.size
            markers = data[at : at + min(count - len(items), _LONGEST_RUN) * step : step]
            n_alike = len(markers) - len(markers.lstrip(markers[:1]))
            items += struct.unpack_from(">" + f"x{form.format[1]}" * n_alike, data, at)
            at += n_alike * step
        else:
            item, at = _read_value(data, at, depth + 1)
            items.append(item)
    return items, at + (count < 0)


def _read_text(data: bytes, at: int) -> tuple[str, int]:
    size, at = _read_count(data, at, 1)
    return data[at : at + size].decode(), at + size


def _read_count(data: bytes, at: int, item_size: int) -> tuple[int, int]:
    form = _COUNTS.get(data[at])
    if form is None or (count := form.unpack_from(data, at + 1)[0]) < 0:
        raise ValueError(f"it is damaged near byte {at}")
    at += 1 + form.size
    if count * item_size > len(data) - at:
        raise ValueError(f"it is cut short, or damaged near byte {at}")
    return count, at


def encode_ubjson(value: Any) -> Iterator[Piece]:
    """In pieces, from dicts, lists, arrays, text, integers and floats, which become float32."""
    if isinstance(value, str):
        yield b"S" + _encode_text(value)
    elif isinstance(value, dict):
        yield b"{"
        for key, member in value.items():
            yield _encode_text(key)
            yield from encode_ubjson(member)
        yield b"}"
    elif isinstance(value, np.ndarray):
        yield _open_array(value) + _LENGTH.pack(b"L", len(value)) + _swap(value).tobytes()
    elif isinstance(value, Ragged):
        yield _open_array(value.items) + b"L"
        if len(value.items):
            yield _swap(value.first[1:] - value.first[:-1]).view("V8").tolist()
            yield cut(_swap(value.items), value.first)
        else:
            yield bytes(8)
    elif isinstance(value, Each) and value.is_text:
        yield [b"S" + _encode_text(str(number)) for number in value.values]
    elif isinstance(value, Each):
        yield [_LENGTH.pack(b"L", number) for number in value.values]
    elif isinstance(value, Objects):
        yield b"[#" + _LENGTH.pack(b"L", value.count)
        yield from interleave(encode_ubjson(value.template), value.count)
    elif isinstance(value, list):
        yield b"[#" + _LENGTH.pack(b"L", len(value))
        yield b"".join(
            _LENGTH.pack(b"L", item) if type(item) is int else b"".join(encode_ubjson(item))
            for item in value
        )
    else:
        yield struct.pack(">cf", b"d", value) if type(value) is float else _LENGTH.pack(b"L", value)


def _open_array(array: NDArray[Any]) -> bytes:
    return b"[$%b#" % _MARKERS[array.dtype]


def _swap(array: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(array, array.dtype.newbyteorder(">"))


def _encode_text(text: str) -> bytes:
    encoded = text.encode()
    return _LENGTH.pack(b"L", len(encoded)) + encoded
