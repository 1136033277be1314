"""Messages and progress go to standard error, and results to standard output."""

import contextlib
import json
import math
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from bosky.runtime.terminal import is_watched

_QUIET_SECONDS = 1.0


def say(message: str) -> None:
    """One line. The library calls the table X, which a user of the command never did."""
    line = re.sub(r"^X\b", "The table", " ".join(message.splitlines()))
    print("bosky:", _printable(line), file=sys.stderr, flush=True)


@contextlib.contextmanager
def telling_of_warnings() -> Iterator[None]:
    """Say each warning once, without the line of code that gave it."""
    told = set()

    def tell(message: Warning | str, *_: Any) -> None:
        if (text := str(message)) not in told:
            told.add(text)
            say(text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = tell  # type: ignore[assignment]
        yield


@contextlib.contextmanager
def progress(title: str, unit: str, total: int | None = None) -> Iterator[Any]:
    """A function that takes the units just done. A bar shows them if someone waits for long."""
    if not is_watched():
        yield lambda _: None
        return

    from tqdm import tqdm

    with tqdm(desc=title, unit=f" {unit}", total=total, delay=_QUIET_SECONDS, leave=False) as bar:
        yield bar.update


def show(text: str) -> None:
    """Print, even where the output's encoding lacks some letter."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """Names on the left, and the other columns to the right."""
    rows = [list(map(_printable, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    for name, *cells in rows:
        show("   ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip())


def show_json(result: Any) -> None:
    print(json.dumps(strict_json(result), indent=2))


def strict_json(value: Any) -> Any:
    """With null for NaN and infinity, which JSON lacks."""
    if isinstance(value, dict):
        return {key: strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(strict_json, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _printable(text: str) -> str:
    """A file's cells must not be able to steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
