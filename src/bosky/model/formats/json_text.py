"""JSON, as XGBoost uses it."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from bosky.model.formats.numerals import write_lists
from bosky.model.formats.templates import Each, Objects, Piece, Ragged, interleave
from bosky.model.formats.xgboost_spans import locate_trees

_TREES = re.compile(rb'"trees"\s*:\s*\[')
# XGBoost reads no \u escapes.
_write_plain = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def decode_json(data: bytes) -> Any:
    """The array of trees becomes `Lists`. Python parses the rest."""
    trees = None
    if found := _TREES.search(data):
        trees, end = locate_trees(data, found.end() - 1, binary=False)
        data = data[: found.end() - 1] + b"null" + data[end:]

    def put_back(members: dict[str, Any]) -> dict[str, Any]:
        return members | {"trees": trees} if members.get("trees", 0) is None else members

    try:
        return json.loads(data, object_hook=put_back)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None


def encode_json(value: Any) -> Iterator[Piece]:
    """In pieces, from dicts, lists, text, numbers, and arrays of integers or float32."""
    if isinstance(value, dict):
        yield b"{"
        for position, (key, member) in enumerate(value.items()):
            yield b"%b%b:" % (b"," if position else b"", _write_plain(key).encode())
            yield from encode_json(member)
        yield b"}"
    elif isinstance(value, np.ndarray):
        yield bytes(write_lists(Ragged(value, np.array([0, len(value)])))[0])
    elif isinstance(value, Ragged):
        yield write_lists(value)
    elif isinstance(value, Each):
        yield [(b'"%d"' if value.is_text else b"%d") % number for number in value.values]
    elif isinstance(value, Objects):
        commas = [b"," * bool(position) for position in range(value.count)]
        yield b"["
        yield from interleave([commas, *encode_json(value.template)], value.count)
        yield b"]"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield b"[%b]" % b",".join(b"".join(encode_json(item)) for item in value)
    else:
        yield _write_plain(value).encode()
