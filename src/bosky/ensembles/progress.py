"""A progress bar that appears only on a long fit that someone is watching."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bosky.runtime.terminal import is_watched

QUIET_SECONDS = 2.0


@contextmanager
def count_rounds(title: str, most: int, is_exact: bool, is_wanted: bool) -> Iterator[Any]:
    """The numbers from 1 to `most`. Unless `is_exact`, the bar does not predict when it ends."""
    numbers = range(1, most + 1)
    if not (is_wanted and is_watched()):
        yield numbers
        return

    from tqdm import tqdm

    shown = numbers if is_exact else iter(numbers)
    with tqdm(shown, desc=title, unit=" rounds", delay=QUIET_SECONDS, leave=False) as bar:
        yield bar
