"""The strict JSON at the head of a model file."""

import json
import math
from typing import Any, NoReturn

import numpy as np

MAX_NESTING = 32

_TOO_DEEP = f"is nested more than {MAX_NESTING} deep"
_FLOAT = "$float"  # JSON has no NaN or infinity, so they are written as {"$float": "nan"}.
_PLAIN = {str, int, bool, type(None)}
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def encode_header(header: dict[str, Any], arrays: list[dict[str, Any]]) -> bytes:
    return _encode(_to_plain(header, "model", 1) | {"arrays": arrays}).encode("ascii")


def decode_header(text: bytes) -> dict[str, Any]:
    if _nesting(text) > MAX_NESTING:  # The parser recurses, so look before it does.
        raise ValueError(f"its header {_TOO_DEEP}")
    try:
        header = json.loads(text.decode(), object_pairs_hook=_read_object, parse_constant=_refuse)
    except ValueError as error:
        raise ValueError(f"its header is not valid JSON: {error}") from None
    if not isinstance(header, dict):
        raise ValueError("its header is not a JSON object")
    return header


def _to_plain(value: object, place: str, depth: int) -> Any:
    """Rebuild `value` from what strict JSON holds, refusing what would not come back."""
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        value = value.tolist()
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if depth > MAX_NESTING:
        raise ValueError(f"cannot save {place}: it {_TOO_DEEP}")
    if isinstance(value, float):
        return {_FLOAT: repr(value)}
    if isinstance(value, list | tuple):
        return [x if type(x) in _PLAIN else _to_plain(x, place, depth + 1) for x in value]
    if not isinstance(value, dict):
        raise TypeError(f"cannot save {place}: JSON cannot hold a {type(value).__name__}")
    if _FLOAT in value or not all(isinstance(key, str) for key in value):
        raise TypeError(f"cannot save {place}: its keys must be strings other than {_FLOAT!r}")
    return {
        key: item if type(item) in _PLAIN else _to_plain(item, f"{place}.{key}", depth + 1)
        for key, item in value.items()
    }


def _nesting(text: bytes) -> int:
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    brackets = np.frombuffer(outside_strings.translate(None, _NOT_BRACKETS), np.uint8)
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.cumsum(np.where(opens, 1, -1)).max(initial=0))


def _read_object(pairs: list[tuple[str, Any]]) -> object:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("an object has the same key twice")
    if _FLOAT not in members:
        return members
    if len(members) > 1 or members[_FLOAT] not in ("nan", "inf", "-inf"):
        raise ValueError(f"{_FLOAT} must stand alone and be 'nan', 'inf' or '-inf'")
    return float(members[_FLOAT])


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")
