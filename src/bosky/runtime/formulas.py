"""Compiles a loop around a formula, so that each loop is written only once."""

from collections.abc import Callable
from typing import Any

from bosky.runtime.compiler import Task, task


def task_of_formula(loop: Callable[..., None], formula: Callable[..., Any]) -> Task:
    """Machine code is stored under a task's name and module, so the loop takes the formula's."""
    for attribute in "__module__", "__name__", "__qualname__":
        setattr(loop, attribute, getattr(formula, attribute))
    return task(loop)
