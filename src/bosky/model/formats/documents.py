"""Checked access to the members of a decoded document."""

import array
import contextlib
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Member = TypeVar("Member")
Document = dict[str, Any]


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
        with contextlib.suppress(TypeError, OverflowError):  # NumPy would accept text.
            member = np.frombuffer(array.array(code, get(owner, key, list)), code)
    if not isinstance(member, np.ndarray) or member.dtype.kind not in kinds:
        raise ValueError(f"{key!r} must be a list of {'numbers' if code == 'd' else 'integers'}")
    return member
