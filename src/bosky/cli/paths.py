"""Checks on the paths that a command is given, before it does any work."""

import contextlib
import glob
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory


def check_output(out: Path, inputs: Sequence[str]) -> None:
    if out.is_dir():
        raise ValueError(f"Cannot write {out}: it is a folder.")
    if not out.parent.is_dir():
        raise ValueError(f"Cannot write {out}: there is no folder {out.parent}.")
    if not os.access(out.parent, os.W_OK):
        raise ValueError(f"Cannot write {out}: its folder is read-only.")
    matches = (match for name in inputs for match in glob.iglob(name, recursive=True))  # noqa: PTH207
    files = filter(Path.exists, map(Path, [*inputs, *matches]))
    if out.exists() and any(map(out.samefile, files)):
        raise ValueError(f"Cannot write {out}: it is also an input.")


@contextlib.contextmanager
def spooled(data: Sequence[str]) -> Iterator[list[str]]:
    """The paths, with a temporary copy for each pipe: a file may have to be read twice."""
    with contextlib.ExitStack() as stack:
        paths = []
        for name in data:
            if name != "-" and not Path(name).is_fifo() and name != "/dev/stdin":
                paths.append(name)
                continue
            pipe = sys.stdin.buffer if name == "-" else stack.enter_context(Path(name).open("rb"))
            copy = Path(stack.enter_context(TemporaryDirectory(prefix="bosky-")), "input")
            with copy.open("wb") as stream:
                shutil.copyfileobj(pipe, stream)
            paths.append(str(copy))
        yield paths
