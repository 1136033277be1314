"""The bytes of a model file: a JSON header and named arrays, versioned and checksummed.

docs/file-format.md specifies them. Errors here say what is wrong; `load` adds the file's name.
"""

import functools
import hashlib
import math
import struct
import zlib
from collections.abc import Collection
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from bosky.model.header import decode_header, encode_header

MAGIC = b"\x89BOSKY\r\n\x1a\n"  # As in PNG, a transfer in text mode cannot leave this intact.
VERSION = 1
# A Huffman code spends at least one bit on a byte, so our writer never does better than this.
MAX_COMPRESSION = 8

_PREFIX = struct.Struct("<10sHQQ")  # Magic, version, size of the file, size of the header.
_CHECKSUM_SIZE = 32
_PIECE, _SAMPLE_STEP = 2**16, 13
_NOISE_SHARE = 64  # If no byte is as common as one in this many, coding would save little.
_DTYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in ("bool", "int32", "int64", "uint64", "float64")
}

Arrays = dict[str, NDArray[Any]]
Extras = dict[str, tuple[str, ...]]  # Sections that a file may have, and the arrays of each.


def pack(header: dict[str, Any], arrays: Arrays) -> list[bytes]:
    """The bytes of a file, in pieces."""
    blobs = [_compress(array) for array in arrays.values()]
    entries = [
        {"name": name, "type": array.dtype.name, "shape": array.shape, "size": len(blob)}
        for (name, array), blob in zip(arrays.items(), blobs, strict=True)
    ]
    text = encode_header({**header, "arrays": entries})
    size = _PREFIX.size + len(text) + sum(map(len, blobs)) + _CHECKSUM_SIZE
    chunks = [_PREFIX.pack(MAGIC, VERSION, size, len(text)), text, *blobs]
    return [*chunks, _checksum(*chunks)]


def unpack(
    stream: BinaryIO, sections: Collection[str], names: Collection[str], extras: Extras
) -> tuple[dict[str, Any], Arrays]:
    """Read a file that has these header sections and arrays, and no others but `extras`."""
    text, data = _read_verified(stream)
    header = decode_header(text)
    present = [section for section in extras if section in header]
    _expect(header, [*sections, *present, "arrays"], "section")
    entries = _read_entries(header.pop("arrays"))
    _expect(entries, [*names, *(name for section in present for name in extras[section])], "array")
    if sum(entry["size"] for entry in entries.values()) != len(data):
        raise ValueError("the sizes of its arrays do not add up to the size of the file")
    arrays, start = {}, 0
    for name, entry in entries.items():
        blob = data[start : start + entry["size"]]
        arrays[name] = _decompress(blob, name, _DTYPES[entry["type"]], entry["shape"])
        start += len(blob)
    return header, arrays


def too_new(what: str) -> ValueError:
    return ValueError(f"it needs a newer version of bosky: this one does not know {what}")


def _read_verified(stream: BinaryIO) -> tuple[bytes, memoryview]:
    """Check the prefix and the checksum; return the header's text and the arrays' bytes."""
    prefix = stream.read(_PREFIX.size)  # Another kind of file is refused without reading it all.
    if not prefix:
        raise ValueError("it is empty")
    if not MAGIC.startswith(prefix[: len(MAGIC)]):
        if prefix.startswith(b"\x89BOSKY"):
            raise ValueError("its line endings were converted; copy it again as a binary file")
        raise ValueError("it is not a bosky model file")
    if len(prefix) < _PREFIX.size:
        raise ValueError("it is cut short")
    _, version, size, header_size = _PREFIX.unpack(prefix)
    if version > VERSION:
        raise too_new(f"format version {version}")
    if version < 1:
        raise ValueError("it is damaged: there is no format version 0")
    rest = memoryview(stream.read())
    found = len(prefix) + len(rest)
    if found != size:
        fault = "is cut short" if found < size else "is too long"
        raise ValueError(f"it {fault}: it has {found} bytes and should have {size}")
    body, checksum = rest[:-_CHECKSUM_SIZE], rest[-_CHECKSUM_SIZE:]
    if _checksum(prefix, body) != checksum:
        raise ValueError("it is damaged: its checksum does not match")
    if header_size > len(body):
        raise ValueError("its header runs past its end")
    return bytes(body[:header_size]), body[header_size:]


def _checksum(*chunks: bytes | memoryview) -> bytes:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.digest()


def _expect(found: Collection[str], expected: Collection[str], what: str) -> None:
    for name in found:
        if name not in expected:
            raise too_new(f"the {what} {name!r:.60}")
    for name in expected:
        if name not in found:
            raise ValueError(f"the {what} {name!r} is missing")


def _read_entries(listed: object) -> dict[str, dict[str, Any]]:
    """Check the header's list of arrays, and key it by name."""
    if not isinstance(listed, list) or not all(isinstance(entry, dict) for entry in listed):
        raise ValueError("'arrays' must be a list of objects")
    entries = {}
    for entry in listed:
        _expect(entry, ("name", "type", "shape", "size"), "array property")
        name, shape = entry["name"], entry["shape"]
        if not isinstance(name, str) or name in entries:
            raise ValueError("its arrays must have distinct names")
        if entry["type"] not in list(_DTYPES):
            raise too_new(f"the type {entry['type']!r:.60} of the array {name!r:.60}")
        if not (
            isinstance(shape, list)
            and 1 <= len(shape) <= 2
            and all(type(count) is int and 0 <= count < 2**48 for count in [*shape, entry["size"]])
        ):
            raise ValueError(f"the array {name!r:.60} has an impossible shape or size")
        entries[name] = entry
    return entries


def _compress(array: NDArray[Any]) -> bytes:
    """Deflate the first byte of every item, then the second, and so on: like bytes pack well."""
    items = np.ascontiguousarray(array, _DTYPES[array.dtype.name]).reshape(-1)
    pieces = []
    for start in range(items.itemsize):
        plane = np.ascontiguousarray(items.view(np.uint8)[start :: items.itemsize])
        pieces += [_pack_piece(plane[i : i + _PIECE]) for i in range(0, len(plane), _PIECE)]
    return b"".join([*pieces, zlib.compress(b"", wbits=-15)])


def _pack_piece(piece: NDArray[np.uint8]) -> bytes:
    """Most pieces of a large forest are all zeros or all noise, and need no coding."""
    counts = np.bincount(piece[::_SAMPLE_STEP])
    if counts[0] == counts.sum() and not piece.any():
        return _deflate_zeros(len(piece))
    return _deflate(piece, is_noise=bool(counts.max() * _NOISE_SHARE < counts.sum()))


@functools.lru_cache(maxsize=8)
def _deflate_zeros(size: int) -> bytes:
    return _deflate(np.zeros(size, np.uint8), is_noise=False)


def _deflate(piece: NDArray[np.uint8], is_noise: bool) -> bytes:
    """Blocks that end on a whole byte and refer to no others, so that any can follow any."""
    deflate = zlib.compressobj(0 if is_noise else 1, wbits=-15, strategy=zlib.Z_HUFFMAN_ONLY)
    return deflate.compress(piece.data) + deflate.flush(zlib.Z_SYNC_FLUSH)


def _decompress(
    blob: memoryview, name: str, dtype: np.dtype[Any], shape: list[int]
) -> NDArray[Any]:
    size = math.prod(shape) * dtype.itemsize
    if size > MAX_COMPRESSION * len(blob):
        raise ValueError(f"the array {name!r} declares {size} bytes but stores only {len(blob)}")
    inflate = zlib.decompressobj(wbits=-15)
    try:
        planes = np.frombuffer(inflate.decompress(blob, size + 1), np.uint8)
    except zlib.error as error:
        raise ValueError(f"the array {name!r} is damaged: {error}") from None
    if len(planes) != size or not inflate.eof or inflate.unused_data:
        raise ValueError(f"the array {name!r} does not have the size that it declares")
    if dtype == np.bool_ and planes.max(initial=0) > 1:
        raise ValueError(f"the array {name!r} has flags other than 0 and 1")
    return np.stack(tuple(planes.reshape(dtype.itemsize, -1)), axis=1).view(dtype).reshape(shape)
