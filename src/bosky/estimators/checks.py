"""Checks of single parameters. Each returns the value as a plain Python one."""

import math
import numbers
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from bosky.runtime.arguments import check_integer

MAX_TARGET = 1e290  # Sums of larger targets or margins could overflow.


def check_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """A finite number from `low`, or `above` it, up to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    is_huge = isinstance(value, int) and abs(value) > sys.float_info.max
    number = math.inf if is_huge else float(value)
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        lower = f"{'above' if above else 'at least'} {low}"
        upper = "finite" if high == math.inf else f"at most {high}"
        raise ValueError(f"{name} must be {lower} and {upper}, not {value!r}.")
    return number


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        error = ValueError if isinstance(value, str) else TypeError
        raise error(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def refuse_unsupported(estimator: Any, **only_values: Any) -> None:
    """For scikit-learn's parameters that we accept only with one value, such as their default."""
    for name, only in only_values.items():
        value = getattr(estimator, name)
        if not (value is only or (np.isscalar(value) and value == only)):
            raise ValueError(
                f"bosky's {type(estimator).__name__} does not support {name}={value!r:.60}: "
                f"leave {name} at {only!r}."
            )


def check_seed(random_state: Any) -> int:
    """None is the seed 0, so that a fit can always be repeated. A generator is drawn from."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4))
    return 0 if random_state is None else check_integer("random_state", random_state, 0, 2**63 - 1)
