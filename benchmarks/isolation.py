"""Time and peak memory of a call, in a process of its own.

A fork has the parent's imports and data for free. Its threads end with it, so none can spin while
the next library is timed. The parent must never run OpenMP, which does not survive a fork.
"""

import ctypes
import gc
import multiprocessing
import re
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any


class RunFailed(Exception):
    """The child raised, or died."""


def run_in_child(work: Callable[[], Any]) -> Any:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def answer() -> None:
        # Otherwise a collection would copy every page of the parent's objects, on the clock.
        gc.freeze()
        try:
            sender.send(work())
        except Exception as error:
            sender.send(RunFailed(" ".join(f"{type(error).__name__}: {error}".split())))

    child = context.Process(target=answer)
    child.start()
    sender.close()
    try:
        result = receiver.recv()
    except EOFError:
        child.join()
        result = RunFailed(f"the process died with status {child.exitcode}")
    finally:
        child.kill()
        child.join()
        receiver.close()
    if isinstance(result, RunFailed):
        raise result
    return result


def measure_call(call: Callable[[], object]) -> tuple[float, int]:
    """Seconds, and the most bytes resident beyond those at the start."""
    # Freed heap that is still resident would be reused without showing in the peak.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = high_water_mark()
    start = perf_counter()
    call()
    seconds = perf_counter() - start
    return seconds, max(0, high_water_mark() - before)


def high_water_mark() -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)
