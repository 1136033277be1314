"""Machine code on disk.

Numba's own cache runs stale code after a helper in another file changes, ignores compiler flags
and trusts damaged files. Here a file is named by all that went into it, and carries a checksum.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache

_CHECKSUM_SIZE = hashlib.sha256().digest_size
# The only form in which our modules import each other; tests hold them to it.
_IMPORT = re.compile(rb"^from (bosky[\w.]*) import", re.MULTILINE)


class Entry:
    """The stored code of one function for one signature and processor. Failures are misses."""

    def __init__(self, function: Callable[..., Any], variant: object) -> None:
        settings = numba.__version__, numba.config.BOUNDSCHECK, sys.version_info[:2]
        source = digest_sources(function.__module__)
        key = hashlib.sha256(repr((source, settings, variant)).encode()).hexdigest()
        self._function = function
        self._name = f"{function.__module__}.{function.__name__}-{key[:24]}.code"

    def read(self) -> Any:
        with contextlib.suppress(OSError, RuntimeError):
            stored = self._path().read_bytes()
            checksum, payload = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
            if hashlib.sha256(payload).digest() == checksum:
                return pickle.loads(payload)
        return None

    def write(self, code: Any) -> None:
        payload = pickle.dumps(code)
        with contextlib.suppress(OSError, RuntimeError):
            draft = self._path().with_suffix(f".{uuid.uuid4().hex}")
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(self._path())
            finally:
                draft.unlink(missing_ok=True)

    def _path(self) -> Path:
        # Numba picks a writable folder as its users expect, or raises RuntimeError.
        return Path(FunctionCache(self._function).cache_path, self._name)


@functools.cache
def digest_sources(module: str) -> bytes:
    """A digest of a module's source and, in turn, of every module of ours that it imports."""
    source = Path(cast(str, sys.modules[module].__file__)).read_bytes()
    imported = (name.decode() for name in _IMPORT.findall(source))
    return hashlib.sha256(source + b"".join(map(digest_sources, imported))).digest()
