"""Under a small memory limit, what allocators hold on to can be more than the rows take."""

import contextlib
import ctypes
import sys
from collections.abc import Iterator

ROOMY_LIMIT = 2**28  # Beside it, some tens of megabytes are not worth any time.
_SET_THP_DISABLE, _GET_THP_DISABLE = 41, 42  # Of Linux's `prctl`.


@contextlib.contextmanager
def without_huge_pages(memory_limit: int) -> Iterator[None]:
    """Arrow asks for them, and Linux then fills in again the memory that Arrow has released."""
    is_ours = memory_limit < ROOMY_LIMIT and sys.platform == "linux"
    is_ours = is_ours and _control(_GET_THP_DISABLE, 0) == 0 == _control(_SET_THP_DISABLE, 1)
    try:
        yield
    finally:
        if is_ours:
            _control(_SET_THP_DISABLE, 0)


def _control(option: int, value: int) -> int:
    return int(ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))))
