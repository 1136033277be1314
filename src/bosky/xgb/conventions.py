"""How XGBoost reports a failure, and how it treats a keyword that is given by position."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class XGBoostError(ValueError):
    """A parameter, a matrix or a model file cannot be used."""


@contextmanager
def reporting(*others: type[Exception]) -> Iterator[None]:
    """Turn a plain ValueError, and these other errors, into an XGBoostError."""
    try:
        yield
    except Exception as error:
        if type(error) is not ValueError and not isinstance(error, others):
            raise
        raise XGBoostError(str(error)) from error


def prefers_keywords(function: Function) -> Function:
    """Let keyword-only arguments be given by position too, with a FutureWarning."""
    parameters = inspect.signature(function).parameters.values()
    n_positional = sum(one.kind is one.POSITIONAL_OR_KEYWORD for one in parameters)
    keywords = [one.name for one in parameters if one.kind is one.KEYWORD_ONLY]

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not n_positional < len(args) <= n_positional + len(keywords):
            return function(*args, **kwargs)
        named = dict(zip(keywords, args[n_positional:]))
        warnings.warn(f"Give {', '.join(named)} by keyword.", FutureWarning, stacklevel=2)
        return function(*args[:n_positional], **kwargs | named)

    return cast(Function, call)
