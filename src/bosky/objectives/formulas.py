"""Compiles a loop over rows around a formula, so that each loop is written only once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.runtime.compiler import Task, task

# Of a row's margin, its target, and the output's constant, such as a quantile's alpha.
Formula = Callable[[float, float, float], Any]


def task_of_formula(loop: Callable[..., None], formula: Formula) -> Task:
    """Machine code is stored under a task's name and module, so the loop takes the formula's."""
    for attribute in "__module__", "__name__", "__qualname__":
        setattr(loop, attribute, getattr(formula, attribute))
    return task(loop)


def by_column(targets: NDArray[Any]) -> NDArray[Any]:
    """Targets of shape (rows,) or (rows, columns), as (columns, rows)."""
    return np.ascontiguousarray(targets.reshape(len(targets), -1).T)
