"""Where each part of a model goes in its file."""

from dataclasses import replace
from io import BufferedIOBase
from typing import Any

import numpy as np

from bosky.data.derived import OPERATIONS, Derived
from bosky.data.schema import Schema
from bosky.data.targets import labels_from_json, labels_to_json
from bosky.model.calibration import calibration_from_json, calibration_to_json
from bosky.model.container import Arrays, Extras, pack, too_new, unpack
from bosky.model.forest import Forest
from bosky.model.links import LINKS
from bosky.model.validation import HandedOver

# A section or array that is added later must be written only by the models that need it:
# older readers then go on opening the others, and refuse these.
_SECTIONS = ("schema", "classes", "link", "trees_per_round", "details")
_OWN_ARRAYS = ("base_margin", "complete_columns")
_EXTRAS: Extras = {"derived": ("lookup_keys", "lookup_values"), "calibrations": ()}


def encode_parts(parts: dict[str, Any]) -> list[Any]:
    """The buffers of a file, from the arguments of `Model`."""
    header = {name: parts[name] for name in _SECTIONS}
    header["schema"] = parts["schema"].to_json()
    if isinstance(parts["classes"], list):
        header["classes"] = list(map(labels_to_json, parts["classes"]))
    elif parts["classes"] is not None:
        header["classes"] = labels_to_json(parts["classes"])
    arrays = {name: parts[name] for name in _OWN_ARRAYS} | parts["forest"]._asdict()
    if derived := parts["derived"]:
        header["derived"] = list(map(_derived_to_json, derived))
        arrays["lookup_keys"] = np.concatenate([one.keys for one in derived])
        arrays["lookup_values"] = np.concatenate([one.values for one in derived])
    if parts["calibrations"]:
        header["calibrations"] = list(map(calibration_to_json, parts["calibrations"]))
    return pack(header, arrays)


def decode_parts(stream: BufferedIOBase) -> dict[str, Any]:
    """The arguments of `Model`, which has yet to check them, from a file."""
    parts, arrays = unpack(stream, _SECTIONS, _OWN_ARRAYS + Forest._fields, _EXTRAS)
    if parts["link"] not in tuple(LINKS):
        raise too_new(f"the link {parts['link']!r:.60}")
    schema = Schema.from_json(parts["schema"])
    if unknown := parts["schema"].keys() - replace(schema, columns=()).to_json().keys():
        raise too_new(f"the schema's {min(unknown)!r:.60}")
    parts["schema"] = schema
    if isinstance(parts["classes"], list) and parts["classes"]:
        parts["classes"] = list(map(labels_from_json, parts["classes"]))
    elif parts["classes"] is not None:
        parts["classes"] = labels_from_json(parts["classes"])
    parts["forest"] = HandedOver._make(arrays[name] for name in Forest._fields)
    if "derived" in parts:
        parts["derived"] = _derived_from_json(parts["derived"], arrays)
    parts["calibrations"] = tuple(map(calibration_from_json, parts.get("calibrations", ())))
    return parts | {name: arrays[name] for name in _OWN_ARRAYS}


def _derived_to_json(one: Derived) -> dict[str, Any]:
    return {
        "operation": one.operation,
        "columns": one.columns,
        "n_keys": len(one.keys),
        "default": one.default,
    }


def _derived_from_json(listed: Any, arrays: Arrays) -> tuple[Derived, ...]:
    keys, values = arrays["lookup_keys"], arrays["lookup_values"]
    derived, start = [], 0
    for entry in listed:
        match entry:
            case {
                "operation": str(operation),
                "columns": list(columns),
                "n_keys": int(n_keys),
                "default": float(default),
                **rest,
            } if n_keys >= 0:
                if rest or operation not in OPERATIONS:
                    raise too_new(f"the derived column {entry!r:.100}")
            case _:
                raise ValueError(f"it has an invalid derived column: {entry!r:.100}")
        own = slice(start, start + n_keys)
        derived.append(Derived(operation, tuple(columns), keys[own], values[own], default))
        start += n_keys
    if not start == len(keys) == len(values):
        raise ValueError(f"its lookups must have {start} keys and values in all")
    return tuple(derived)
