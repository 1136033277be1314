"""Holds NumPy to a budget of memory: the arrays that do not fit live in files, mapped into memory.

The system then pages them in and out as it does any file, so all the code that works in memory
works out of core. This is NumPy's own hook for allocators (NEP 49), which holds for the calling
thread alone. NumPy calls it while exceptions are in flight, so it cannot be Python.
"""

import contextlib
import ctypes
import errno
import functools
import os
import shutil
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import types
from numba.core.ccallback import CFunc
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from bosky.runtime.cache import Entry
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import read_at
from bosky.runtime.memory import CACHE_LINE

NEVER_SPILLED = 2**18  # Bytes. A file costs as much as filling an array of this size.
# Byte offsets. A block starts with a header, and the ledger ends with the files' name.
SIZE, IS_SPILLED, HEADER = 0, 8, CACHE_LINE
BYTES_LEFT, BYTES_REFUSED, NAME_SIZE, NAME = 0, 8, 16, 24
READ_WRITE, SHARED, MAP_FAILED = 3, 1, -1
ZEROS_BYTES = 2**20

_SET_HANDLER = 304  # Its place in NumPy's table of C functions, which never changes.
_CAPSULE_NAME = b"mem_handler"
_IS_SPILLING = ContextVar("is_spilling", default=False)


class _Handler(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("ledger", ctypes.c_void_p),
        ("functions", ctypes.c_void_p * 4),
    )


# An array is freed by the handler that made it, however much later. Each is a few hundred bytes.
_KEPT: list[tuple[_Handler, np.ndarray]] = []


def is_spilling() -> bool:
    return _IS_SPILLING.get()


@contextlib.contextmanager
def spilling(folder: Path, budget: int) -> Iterator[None]:
    """The files have no names, so nothing is left behind, even by a process that is killed."""
    name = os.fsencode(folder / "bosky-XXXXXX") + b"\0"
    ledger = np.array([budget, 0, len(name)], np.int64).tobytes() + name
    memory = np.frombuffer(bytearray(ledger), np.uint8)
    addresses = (_load(function)[0] for function in (_malloc, _calloc, _realloc, _free))
    handler = _Handler(b"bosky", 1, memory.ctypes.data, (ctypes.c_void_p * 4)(*addresses))
    _KEPT.append((handler, memory))

    python, address, text = ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p
    wrap = ctypes.PYFUNCTYPE(python, address, text, address)(("PyCapsule_New", ctypes.pythonapi))
    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(address), python, text)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    table = unwrap(import_module("numpy._core._multiarray_umath")._ARRAY_API, None)
    set_handler = ctypes.PYFUNCTYPE(python, python)(table[_SET_HANDLER])
    earlier = set_handler(wrap(ctypes.addressof(handler), _CAPSULE_NAME, None))
    token = _IS_SPILLING.set(True)
    try:
        yield
    except MemoryError:
        if refused := int(memory[BYTES_REFUSED:NAME_SIZE].view(np.int64)[0]):
            raise no_room(folder, refused) from None
        raise
    finally:
        set_handler(earlier)
        _IS_SPILLING.reset(token)


def no_room(folder: Path, n_bytes: int) -> OSError:
    return OSError(
        errno.ENOSPC,
        f"The scratch folder {folder} cannot take {n_bytes:,} more bytes; its disk has "
        f"{shutil.disk_usage(folder).free:,} free. Make room, or name another folder as `scratch`.",
    )


def map_file(path: Path) -> np.ndarray:
    """The file's bytes. Python's own `mmap` would hold a descriptor for each of many columns."""
    size, libc = path.stat().st_size, ctypes.CDLL(None, use_errno=True)
    if not size:
        return np.empty(0, np.uint8)
    libc.mmap.restype, length = ctypes.c_ssize_t, ctypes.c_size_t(size)
    with path.open("r+b") as file:
        start = libc.mmap(None, length, READ_WRITE, SHARED, file.fileno(), ctypes.c_int64(0))
    if start == MAP_FAILED:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(path))
    mapped = (ctypes.c_uint8 * size).from_address(start)
    weakref.finalize(mapped, libc.munmap, ctypes.c_void_p(start), length).atexit = False
    return np.frombuffer(memoryview(mapped), np.uint8)


@functools.cache
def _load(function: Callable[..., int]) -> tuple[int, Any]:
    """The address of the function, compiled to be called from C, and what keeps it valid."""
    codegen = cpu_target.target_context.codegen()
    entry = Entry(function, codegen.magic_tuple())
    if stored := entry.read():
        symbol, library = stored[0], codegen.unserialize_library(stored[1])
    else:
        compiled = CFunc(function, ((types.int64,) * 3, types.int64), {}, {"_nrt": False})
        compiled.compile()
        symbol, library = compiled.native_name, compiled._library
        entry.write((symbol, library.serialize_using_object_code()))
    return library.get_pointer_to_function(symbol), library


def _libc(name: str, result: Any, n_arguments: int) -> Any:
    return types.ExternalFunction(name, result(*[types.int64] * n_arguments))


malloc, calloc = _libc("malloc", types.int64, 1), _libc("calloc", types.int64, 2)
free, memcpy = _libc("free", types.void, 1), _libc("memcpy", types.int64, 3)
mkstemp, unlink = _libc("mkstemp", types.int32, 1), _libc("unlink", types.int32, 1)
write, close = _libc("write", types.int64, 3), _libc("close", types.int32, 1)
mmap, munmap = _libc("mmap", types.int64, 6), _libc("munmap", types.int32, 2)


def _malloc(ledger: int, size: int, _: int) -> int:
    return _allocate(ledger, size, False)


def _calloc(ledger: int, count: int, size: int) -> int:
    return _allocate(ledger, count * size, True)


def _realloc(ledger: int, old: int, size: int) -> int:
    new = _allocate(ledger, size, False)
    if new and old:
        memcpy(new, old, min(size, read_at(old - HEADER + SIZE, np.int64) - HEADER))
        _release(ledger, old)
    return new


def _free(ledger: int, start: int, _: int) -> int:
    if start:
        _release(ledger, start)
    return 0


@kernel
def _allocate(ledger: int, n_bytes: int, is_zeroed: bool) -> int:
    """No array takes more than half of what is left, so small ones find room after large ones."""
    size, left = n_bytes + HEADER, read_at(ledger + BYTES_LEFT, np.int64)
    is_spilled = size >= NEVER_SPILLED and 2 * size > left
    if is_spilled:
        block = _map_zeros(ledger, size)
        _write_at(ledger + BYTES_REFUSED, 0 if block else size)
    else:
        block = calloc(size, 1) if is_zeroed else malloc(size)
        _write_at(ledger + BYTES_LEFT, left - size if block else left)
    if not block:
        return 0
    _write_at(block + SIZE, size)
    _write_at(block + IS_SPILLED, int(is_spilled))
    return block + HEADER


@kernel
def _release(ledger: int, start: int) -> None:
    block = start - HEADER
    size = read_at(block + SIZE, np.int64)
    if read_at(block + IS_SPILLED, np.int64):
        munmap(block, size)
    else:
        _write_at(ledger + BYTES_LEFT, read_at(ledger + BYTES_LEFT, np.int64) + size)
        free(block)


@kernel
def _map_zeros(ledger: int, size: int) -> int:
    """Space is claimed first: a full disk would kill a process that writes through a mapping."""
    name_size = read_at(ledger + NAME_SIZE, np.int64)
    name = calloc(name_size + ZEROS_BYTES, 1)
    if not name:
        return 0
    memcpy(name, ledger + NAME, name_size)
    file, block = mkstemp(name), MAP_FAILED
    if file >= 0:
        unlink(name)
        n_left, n_written = size, 1
        while n_left > 0 and n_written > 0:
            n_written = write(file, name + name_size, min(n_left, ZEROS_BYTES))
            n_left -= n_written
        if not n_left:
            block = mmap(0, size, READ_WRITE, SHARED, file, 0)
        close(file)
    free(name)
    return 0 if block == MAP_FAILED else int(block)


@intrinsic
def _write_at(typing: Any, address: Any, number: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[1], builder.inttoptr(arguments[0], arguments[1].type.as_pointer()))

    return types.void(types.int64, types.int64), lower
