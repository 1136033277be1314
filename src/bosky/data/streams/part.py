"""What the rest of bosky knows of a table in batches. It loads no reader of files."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple


class Part(NamedTuple):
    """Some rows, under the names that `fit` has for its arguments. All but X may be None."""

    X: Any
    y: Any = None
    sample_weight: Any = None
    base_margin: Any = None
    qid: Any = None


# `fit` takes these of each validation set in lists of their own.
FOR_VALIDATION = {
    "sample_weight": "sample_weight_eval_set",
    "base_margin": "base_margin_eval_set",
    "qid": "eval_qid",
}


class Stream(ABC):
    """Where a `model` is asked for, its schema, classes and details are enough."""

    reads_files = False
    reading: dict[str, Any]  # What the last pass for training settled about the files.

    @abstractmethod
    def batches(self, model: Any = None, *, is_labelled: bool = False) -> Iterator[Part]:
        """The rows in order. Given a model: read as in its training, and only X unless labelled."""

    @abstractmethod
    def store(self, model: Any = None) -> Part:
        """All the rows, in scratch files that have no names and are freed with the result."""

    @abstractmethod
    def within_limit(self) -> AbstractContextManager[None]:
        """In this block, the arrays that would exceed the memory limit live in scratch files."""
