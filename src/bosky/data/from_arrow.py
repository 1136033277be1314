"""Reads Arrow columns."""

from typing import Any

import numpy as np
import pyarrow as pa

from bosky.data.from_numpy import read_array, read_distinct, read_objects
from bosky.data.schema import Kind
from bosky.data.values import Values, is_large, unsupported

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_VIEW_TYPES = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def read_series(array: Any, subject: str) -> Values:
    """Read an Array or a ChunkedArray."""
    dtype = array.type
    if dtype in _TEXT_TYPES or pa.types.is_fixed_size_binary(dtype):
        encoded = _join_chunks(array.dictionary_encode())
        distinct = encoded.dictionary.to_numpy(zero_copy_only=False).tolist()
        return read_distinct(distinct, subject).look_up(_codes(encoded))
    if dtype in _VIEW_TYPES:
        return read_series(array.cast(_VIEW_TYPES[dtype]), subject)
    if pa.types.is_dictionary(dtype):
        return _read_dictionary(array, subject)
    array = _join_chunks(array)
    if pa.types.is_integer(dtype) or pa.types.is_boolean(dtype):
        if not array.null_count:
            return Values(Kind.NUMBER, _to_numpy(array))
        filled = array.fill_null(pa.scalar(False).cast(dtype))
        return Values(Kind.NUMBER, _to_numpy(filled)).without(_to_numpy(array.is_null()))
    if pa.types.is_time(dtype):
        ticks = array.cast(pa.time64("ns")).view(pa.duration("ns"))
        return Values(Kind.TIME, _to_numpy(ticks))
    is_numpy_time = pa.types.is_temporal(dtype) and not pa.types.is_interval(dtype)
    if pa.types.is_floating(dtype) or is_numpy_time:
        return read_array(_to_numpy(array), subject)
    if pa.types.is_decimal(dtype):
        # Through text, which rounds as `float(Decimal)` does. A direct cast rounds twice.
        floats = _to_numpy(array.cast(pa.string()).cast(pa.float64()))
        if is_large(floats):
            return read_objects(array.to_pylist(), subject)
        return Values(Kind.NUMBER, floats)
    if pa.types.is_null(dtype):
        return read_objects([None] * len(array), subject)
    raise unsupported(subject, dtype)


def _read_dictionary(array: Any, subject: str) -> Values:
    # Chunks have dictionaries of their own. Arrow cannot unify those that hold nulls or outgrow
    # their index type, so lay them end to end: a repeated value does no harm.
    chunks = (array.chunks if isinstance(array, pa.ChunkedArray) else [array]) or [
        pa.array([], array.type)
    ]
    dictionaries: list[Any] = []
    codes = []
    first = 0
    for chunk in chunks:
        if not dictionaries or not chunk.dictionary.equals(dictionaries[-1]):
            first += len(dictionaries[-1]) if dictionaries else 0
            dictionaries.append(chunk.dictionary)
        own = _codes(chunk)
        codes.append(np.where(own < 0, -1, own + first) if first else own)
    dictionary = read_series(pa.chunked_array(dictionaries), subject)
    return dictionary.look_up(np.concatenate(codes), declared=True)


def _codes(encoded: Any) -> Any:
    indices = encoded.indices.cast(pa.int64())
    return _to_numpy(indices.fill_null(-1) if indices.null_count else indices)  # Filling copies.


def _join_chunks(array: Any) -> Any:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _to_numpy(array: Any) -> Any:
    return array.to_numpy(zero_copy_only=False)
