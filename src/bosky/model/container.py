"""The bytes of a model file: a JSON header and named arrays, versioned and checksummed.

docs/file-format.md specifies them. Errors here say what is wrong; `load` adds the file's name.
"""

import math
import os
import struct
from collections.abc import Collection
from io import BufferedIOBase
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from bosky.model.header import decode_header, encode_header
from bosky.model.packing import Stored, count_mask_words, restore, shrink

MAGIC = b"\x89BOSKY\r\n\x1a\n"  # As in PNG, a transfer in text mode cannot leave this intact.
VERSION = 1

_PREFIX = struct.Struct("<10sHQQ")  # Magic, version, size of the file, size of the header.
_CHECKSUM_SIZE = 16
_TYPES = ["bool", "int32", "int64", "uint64", "float64"]
_NARROW_TYPES = ["int8", "uint8", "int16", "uint16", "uint32", "float32"]
_DTYPES = {name: np.dtype(name).newbyteorder("<") for name in _TYPES + _NARROW_TYPES}
_NAMES = {np.dtype(name): name for name in _DTYPES}  # A dtype is slow to tell its own.
_PROPERTIES = "name", "type", "shape", "masked", "stored", "size"

Arrays = dict[str, NDArray[Any]]
Extras = dict[str, tuple[str, ...]]  # Sections that a file may have, and the arrays of each.


def pack(header: dict[str, Any], arrays: Arrays) -> list[Any]:
    """The bytes of a file, in buffers."""
    entries, blobs = [], []
    for name, array in arrays.items():
        mask, items = shrink(array)
        parts = [items] if mask is None else [mask, items]
        blobs += [part.astype(_DTYPES[_NAMES[part.dtype]], copy=False).data for part in parts]
        form = _NAMES[array.dtype], array.shape, mask is not None, _NAMES[items.dtype]
        entries.append(dict(zip(_PROPERTIES, (name, *form, sum(part.nbytes for part in parts)))))
    text = encode_header(header, entries)
    size = _PREFIX.size + len(text) + sum(blob.nbytes for blob in blobs) + _CHECKSUM_SIZE
    chunks: list[Any] = [_PREFIX.pack(MAGIC, VERSION, size, len(text)), text, *blobs]
    return [*chunks, _checksum(*chunks)]


def unpack(
    stream: BufferedIOBase, sections: Collection[str], names: Collection[str], extras: Extras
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
        try:
            arrays[name] = _read_array(data[start : start + entry["size"]], entry)
        except ValueError as error:
            raise ValueError(f"the array {name!r} is damaged: {error}") from None
        start += entry["size"]
    return header, arrays


def too_new(what: str) -> ValueError:
    return ValueError(f"it needs a newer version of bosky: this one does not know {what}")


def _read_verified(stream: BufferedIOBase) -> tuple[bytes, memoryview]:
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
    found = stream.seek(0, os.SEEK_END)
    if found == size:
        rest = np.empty(size - stream.seek(len(prefix)), np.uint8).data  # NumPy's pages are larger.
        found = len(prefix) + stream.readinto(rest)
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
    digest = xxh3_128()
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
        _expect(entry, _PROPERTIES, "array property")
        name, shape = entry["name"], entry["shape"]
        if not isinstance(name, str) or name in entries:
            raise ValueError("its arrays must have distinct names")
        for kind, known in (entry["type"], _TYPES), (entry["stored"], _TYPES + _NARROW_TYPES):
            if kind not in known:
                raise too_new(f"the type {kind!r:.60} of the array {name!r:.60}")
        if not (
            isinstance(shape, list)
            and 1 <= len(shape) <= 2
            and all(type(count) is int and 0 <= count < 2**48 for count in [*shape, entry["size"]])
        ):
            raise ValueError(f"the array {name!r:.60} has an impossible shape or size")
        entries[name] = entry
    return entries


def _read_array(blob: memoryview, entry: dict[str, Any]) -> NDArray[Any]:
    """An item takes at least a bit of the file, so no array is more than 64 times its size."""
    dtype, stored = np.dtype(entry["type"]), _DTYPES[entry["stored"]]
    n_items, is_masked = math.prod(entry["shape"]), entry["masked"] is True
    mask_size = 8 * count_mask_words(n_items) * is_masked
    n_stored, spare = divmod(len(blob) - mask_size, stored.itemsize)
    if spare or not (0 <= n_stored <= n_items if is_masked else n_stored == n_items):
        raise ValueError("it does not have the size that it declares")
    if not np.can_cast(stored, dtype) or (is_masked and dtype.itemsize != 8):
        raise ValueError(f"{dtype} cannot be stored in that way")
    items = np.frombuffer(blob[mask_size:], stored)
    if dtype == np.bool_ and items.view(np.uint8).max(initial=0) > 1:
        raise ValueError("it has flags other than 0 and 1")
    mask = np.frombuffer(blob[:mask_size], "<u8") if is_masked else None
    return restore(Stored(mask, items), dtype, n_items).reshape(entry["shape"])
