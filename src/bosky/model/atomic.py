"""Writing a file so that readers see all of the old contents or all of the new."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path


def write_atomically(path: str | os.PathLike[str], chunks: Iterable[bytes]) -> None:
    """Write `chunks` to `path`. After a failure, the earlier file is there and nothing else."""
    target = Path(path)
    if target.is_symlink():  # Replace what it points to, and keep the link.
        target = Path(os.path.realpath(target))
    mode = target.stat().st_mode if target.exists() else None
    if mode is not None and not stat.S_ISREG(mode):
        raise ValueError(f"cannot save to {os.fspath(path)}: it is not a regular file")
    # Not `tempfile`: its files are private, and ours should follow the umask.
    temporary = target.with_name(f".bosky-{os.urandom(8).hex()}.tmp")
    try:
        stream = temporary.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with stream:
            if mode is not None:
                temporary.chmod(stat.S_IMODE(mode))
            stream.writelines(chunks)
            if mode is not None:  # Or a power cut could cost the earlier file and the new one.
                stream.flush()
                os.fsync(stream.fileno())
        temporary.replace(target)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
