"""The two decorators that mark compiled code: `task` for entry points, `kernel` for helpers."""

import contextlib
import functools
import gc
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target

from bosky.runtime.cache import Entry, digest_sources
from bosky.runtime.records import Layout, type_of
from bosky.runtime.terminal import is_watched

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",  # Dividing by zero gives infinity, with no branch.
    "fastmath": False,  # It would make `isnan` false and results depend on the processor.
    "_nrt": False,  # Kernels allocate nothing, so they need no reference counts.
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


if hasattr(os, "register_at_fork"):  # A child must not inherit the lock from a compiling thread.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class _HelperLibrary(JITCodeLibrary):
    """Code that is only ever inlined. Optimising and assembling it alone would double the wait."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        linkages = (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        )
        for module, linkage in linkages:
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


class _HelperCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), "helper")
        return super().define_pipelines()


class _Helper(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Numba would compile a helper again for each constant that it is called with.
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"Only compiled code can call the kernel {self.__name__}.")


def kernel(function: Function) -> Function:
    """Mark a helper, which is inlined into the compiled code that calls it."""
    options = {**_OPTIONS, "forceinline": True}
    return cast(Function, _Helper(function, targetoptions=options, pipeline_class=_HelperCompiler))


class Task:
    """A function of (task index, worker, *records), which a `Team` runs on many threads."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        digest_sources(function.__module__)  # Now, while the files still hold what was imported.
        self._loaded: dict[tuple[Layout, ...], tuple[int, Any]] = {}

    def address(self, layouts: tuple[Layout, ...]) -> int:
        """Where the machine code for records of these layouts starts."""
        if layouts not in self._loaded:
            with global_compiler_lock:
                if layouts not in self._loaded:
                    self._loaded[layouts] = self._load(layouts)
        return self._loaded[layouts][0]

    def _load(self, layouts: tuple[Layout, ...]) -> tuple[int, Any]:
        signature = (types.int64, types.int64, *map(type_of, layouts))
        codegen = cpu_target.target_context.codegen()
        entry = Entry(self.function, (signature, codegen.magic_tuple()))
        if stored := entry.read():
            symbol, code = stored
            library = codegen.unserialize_library(code)
        else:
            _announce_compiling()
            dispatcher = CPUDispatcher(self.function, targetoptions=dict(_OPTIONS))
            with _without_collection():
                dispatcher.compile(signature)
            compiled = dispatcher.overloads[signature]
            symbol, library = compiled.fndesc.mangled_name, compiled.library
            entry.write((symbol, library.serialize_using_object_code()))
        return library.get_pointer_to_function(symbol), library


def task(function: Callable[..., Any]) -> Task:
    """Mark an entry point. It is compiled on first use, and kept on disk for later processes."""
    return Task(function)


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes so many objects that looking for cycles would take a fifth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def _announce_compiling() -> None:
    if is_watched():
        print(
            "bosky: compiling kernels for this processor. This takes a few seconds, once.",
            file=sys.stderr,
            flush=True,
        )
