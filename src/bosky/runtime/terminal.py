"""Whether a person is there to read messages about progress."""

import sys


def is_watched() -> bool:
    """True if standard error goes to a terminal or a notebook, and not to a log."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
