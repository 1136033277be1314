"""Universal Binary JSON, as XGBoost uses it. Typed arrays are NumPy arrays."""

import functools
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from bosky.model.header import MAX_NESTING

_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_NUMBERS = {ord(marker): struct.Struct(f">{code}") for marker, code in _CODES.items()}
_COUNTS = {marker: _NUMBERS[marker] for marker in b"iUIlL"}
_TYPED_ARRAYS = {f"${marker}#".encode(): np.dtype(f">{code}") for marker, code in _CODES.items()}
_MARKERS = {np.dtype(code): marker.encode() for marker, code in _CODES.items()}
_CONSTANTS = {ord("Z"): None, ord("T"): True, ord("F"): False}
_LENGTH = struct.Struct(">cq")
_TEXT, _ARRAY, _OBJECT, _END = b"S[{}"


def decode_ubjson(data: bytes) -> Any:
    reader = _Reader(data)
    try:
        value = reader.read_value(1)
    except (IndexError, struct.error):
        raise ValueError("it is cut short") from None
    if reader.position != len(data):
        raise ValueError("it has more bytes after its end")
    return value


class _Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.position = data, 0

    def read_value(self, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise ValueError(f"it is nested more than {MAX_NESTING} deep")
        marker = self.data[self.position]
        if marker in _NUMBERS:
            return self._read_number()
        self.position += 1
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == _TEXT:
            return self._read_text()
        if marker == _ARRAY:
            return self._read_array(depth)
        if marker != _OBJECT:
            raise ValueError(f"it is damaged at byte {self.position - 1}")
        members = {}
        while self.data[self.position] != _END:
            key = self._read_text()
            members[key] = self.read_value(depth + 1)
        self.position += 1
        return members

    def _read_array(self, depth: int) -> Any:
        dtype = _TYPED_ARRAYS.get(self.data[self.position : self.position + 3])
        if dtype is not None:
            self.position += 3
            count = self._read_count(dtype.itemsize)
            array = np.frombuffer(self.data, dtype, count, self.position)
            self.position += array.nbytes
            return array
        if self._skip(b"#"):
            return [self.read_value(depth + 1) for _ in range(self._read_count(1))]
        items = []
        while not self._skip(b"]"):
            items.append(self.read_value(depth + 1))
        return items

    def _read_text(self) -> str:
        size = self._read_count(1)
        self.position += size
        return self.data[self.position - size : self.position].decode()

    def _read_count(self, item_size: int) -> int:
        form = _COUNTS.get(self.data[self.position])
        count = form.unpack_from(self.data, self.position + 1)[0] if form else -1
        if form is None or count < 0:
            raise ValueError(f"it is damaged near byte {self.position}")
        self.position += 1 + form.size
        if count * item_size > len(self.data) - self.position:
            raise ValueError(f"it is cut short, or damaged near byte {self.position}")
        return int(count)

    def _read_number(self) -> Any:
        form = _NUMBERS[self.data[self.position]]
        (number,) = form.unpack_from(self.data, self.position + 1)
        self.position += 1 + form.size
        return number

    def _skip(self, marker: bytes) -> bool:
        found = self.data[self.position] == marker[0]
        self.position += found
        return found


def encode_ubjson(value: Any) -> Iterator[bytes]:
    """In pieces, from dicts, lists, arrays, text, integers and floats, which become float32."""
    if isinstance(value, np.ndarray):
        head = b"[$%b#%b" % (_MARKERS[value.dtype], _LENGTH.pack(b"L", len(value)))
        yield head + value.astype(value.dtype.newbyteorder(">")).tobytes()
    elif isinstance(value, dict):
        yield b"{"
        for key, member in value.items():
            yield _encode_text(key)
            yield from encode_ubjson(member)
        yield b"}"
    elif isinstance(value, list):
        yield b"[#" + _LENGTH.pack(b"L", len(value))
        for item in value:  # Joined, so that few pieces pass up through all the levels.
            yield b"".join(encode_ubjson(item))
    elif isinstance(value, str):
        yield b"S" + _encode_text(value)
    else:
        yield struct.pack(">cf", b"d", value) if type(value) is float else _LENGTH.pack(b"L", value)


@functools.lru_cache(maxsize=64)  # Every tree has the same keys.
def _encode_text(text: str) -> bytes:
    encoded = text.encode()
    return _LENGTH.pack(b"L", len(encoded)) + encoded
