"""The check of a whole number, which every layer needs."""

import numbers
from typing import Any


def check_integer(name: str, value: Any, low: int = 0, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be from {low} to {high:,}, not {value}.")
    return int(value)
