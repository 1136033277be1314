"""What the user says about a file, and what is read from it."""

import codecs
from dataclasses import dataclass
from typing import Any, NamedTuple

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class Options:
    """How a file is written. None leaves it to be worked out from the file."""

    separator: str | None = None
    encoding: str = "utf-8"
    quotes: bool = True
    header: bool | None = None
    skip: int | None = None  # Rows above the header.
    sheet: str | None = None
    decimal: str | None = None  # For the columns that could be read either way.
    dates: str | None = None  # Likewise.
    missing: tuple[str, ...] = ()  # More spellings of a missing value.
    text: tuple[str, ...] = ()  # Columns to take as written.
    numbers: tuple[str, ...] = ()  # Columns of numbers, though they look like codes.

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise ValueError(f"--encoding {self.encoding!r} is not a known encoding.") from None
        separator = self.separator
        if separator is not None and not (
            len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0'
        ):
            raise ValueError(f"--separator must be one character, not {separator!r}.")
        if self.skip is not None and self.skip < 0:
            raise ValueError(f"--skip must not be negative, but is {self.skip}.")
        for name, choices in ("decimal", DECIMAL_MARKS), ("dates", DATE_ORDERS):
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"--{name} must be one of {choices}, not {value!r}.")


class Roles(NamedTuple):
    """The columns that are not features."""

    target: str | None = None
    weight: str | None = None
    query: str | None = None
    ids: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        singles = [name for name in (self.target, self.weight, self.query) if name is not None]
        return [*singles, *self.ids, *self.ignored]


class Batch(NamedTuple):
    """Some rows. All but X are Arrow arrays, or None if no column has that role."""

    X: Any  # An Arrow table or, from LIBSVM, a CSR array.
    target: Any
    weight: Any
    query: Any
    ids: dict[str, Any]  # As written in the file.
