"""XGBoost's global configuration. Each thread has its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from bosky.estimators.checks import check_flag
from bosky.runtime.arguments import check_integer
from bosky.xgb.conventions import XGBoostError, reporting

# The two flags choose a GPU's memory allocator, so they change nothing on a CPU.
_DEFAULTS = {"nthread": 0, "use_cuda_async_pool": False, "use_rmm": False, "verbosity": 1}
_CHANGES: ContextVar[dict[str, Any]] = ContextVar("changes")


def get_config() -> dict[str, Any]:
    """A copy of the settings."""
    return _DEFAULTS | _CHANGES.get({})


def set_config(**new_config: Any) -> None:
    """Set the `verbosity`, where 0 hides warnings about parameters, or the default `nthread`."""
    config = get_config()
    for name, value in new_config.items():
        if name not in config:
            raise XGBoostError(f"The global settings are {', '.join(config)}, not {name!r}.")
        if value is None:
            continue
        with reporting(TypeError):
            if name.startswith("use_"):
                config[name] = check_flag(name, value)
            else:
                config[name] = check_integer(name, value, 0, 3 if name == "verbosity" else 2**16)
    _CHANGES.set(config)


@contextmanager
def config_context(**new_config: Any) -> Iterator[None]:
    """Change the settings for the length of a `with` block."""
    earlier = get_config()
    set_config(**new_config)
    try:
        yield
    finally:
        _CHANGES.set(earlier)
