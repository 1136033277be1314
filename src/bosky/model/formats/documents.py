"""XGBoost's JSON, and checked access to the members of a decoded document."""

import array
import json
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bosky.model.formats.numerals import Numerals

Member = TypeVar("Member")
Document = dict[str, Any]

_LONG_LIST = 32
# XGBoost reads no \u escapes.
_write_plain = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def decode_json(data: bytes) -> Any:
    try:
        return json.loads(data, object_hook=_pack_lists)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None


def _pack_lists(members: Document) -> Document:
    """Python's numbers take four times the memory, so each tree's go into arrays at once."""
    for key, member in members.items():
        if type(member) is list and len(member) > _LONG_LIST:
            packed = _to_array(member, "d" if type(member[0]) is float else "q")
            members[key] = member if packed is None else packed
    return members


def _to_array(items: list[Any], code: str) -> NDArray[Any] | None:
    try:
        return np.frombuffer(array.array(code, items), code)  # NumPy would accept text.
    except (TypeError, OverflowError):
        return None


def encode_json(value: Any) -> Iterator[bytes]:
    """In pieces, from dicts, lists, text, numbers, and arrays of integers or float32."""
    return _encode(value, Numerals())


def _encode(value: Any, numerals: Numerals) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        yield numerals.write(value)
    elif isinstance(value, dict):
        yield b"{"
        for position, (key, member) in enumerate(value.items()):
            yield b"%b%b:" % (b"," if position else b"", _write_plain(key).encode())
            yield from _encode(member, numerals)
        yield b"}"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for position, item in enumerate(value):
            yield b"".join([b"," if position else b"[", *_encode(item, numerals)])
        yield b"]"
    else:
        yield _write_plain(value).encode()


def get(owner: Any, key: str, kind: type[Member], default: Member | None = None) -> Member:
    if not isinstance(owner, dict):
        raise ValueError(f"what should hold {key!r} is not an object")
    member = owner.get(key, default)
    if not isinstance(member, kind):
        raise ValueError(f"{key!r} {'has the wrong type' if key in owner else 'is missing'}")
    return member


def get_count(owner: Any, key: str, limit: int, default: str | None = None) -> int:
    """A whole number that is written as text, as all parameters are."""
    text = get(owner, key, str, default)
    if not (text.isdecimal() and len(text) < 20 and int(text) <= limit):
        raise ValueError(f"{key!r} must be from 0 to {limit}, not {text!r:.40}")
    return int(text)


def get_texts(owner: Any, key: str) -> list[str]:
    texts = get(owner, key, list, [])
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{key!r} must be a list of text")
    return texts


def get_integers(owner: Any, key: str) -> NDArray[Any]:
    return _get_numbers(owner, key, "q", "iu")


def get_floats(owner: Any, key: str) -> NDArray[Any]:
    return _get_numbers(owner, key, "d", "iuf")


def _get_numbers(owner: Any, key: str, code: str, kinds: str) -> NDArray[Any]:
    member = owner.get(key) if isinstance(owner, dict) else None
    if not isinstance(member, np.ndarray):
        member = _to_array(get(owner, key, list), code)
    if member is None or member.dtype.kind not in kinds:
        raise ValueError(f"{key!r} must be a list of {'numbers' if code == 'd' else 'integers'}")
    return member
