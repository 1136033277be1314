"""Where each part of a model goes in its file."""

from typing import Any, BinaryIO

from bosky.data.schema import Schema
from bosky.data.targets import labels_from_json, labels_to_json
from bosky.model.container import pack, too_new, unpack
from bosky.model.forest import Forest
from bosky.model.links import LINKS

# A section or array that is added later must be written only by the models that need it:
# older readers then go on opening the others, and refuse these.
_SECTIONS = ("schema", "classes", "link", "trees_per_round", "details")
_OWN_ARRAYS = ("base_margin", "complete_columns")


def encode_parts(parts: dict[str, Any]) -> list[bytes]:
    """The bytes of a file, from the arguments of `Model`."""
    header = {name: parts[name] for name in _SECTIONS}
    header["schema"] = parts["schema"].to_json()
    if isinstance(parts["classes"], list):
        header["classes"] = list(map(labels_to_json, parts["classes"]))
    elif parts["classes"] is not None:
        header["classes"] = labels_to_json(parts["classes"])
    return pack(header, {name: parts[name] for name in _OWN_ARRAYS} | parts["forest"]._asdict())


def decode_parts(stream: BinaryIO) -> dict[str, Any]:
    """The arguments of `Model`, which has yet to check them, from a file."""
    parts, arrays = unpack(stream, _SECTIONS, _OWN_ARRAYS + Forest._fields)
    if parts["link"] not in tuple(LINKS):
        raise too_new(f"the link {parts['link']!r:.60}")
    schema = Schema.from_json(parts["schema"])
    if unknown := parts["schema"].keys() - schema.to_json().keys():
        raise too_new(f"the schema's {min(unknown)!r:.60}")
    parts["schema"] = schema
    if isinstance(parts["classes"], list) and parts["classes"]:
        parts["classes"] = list(map(labels_from_json, parts["classes"]))
    elif parts["classes"] is not None:
        parts["classes"] = labels_from_json(parts["classes"])
    parts["forest"] = Forest._make(arrays[name] for name in Forest._fields)
    return parts | {name: arrays[name] for name in _OWN_ARRAYS}
