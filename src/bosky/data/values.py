"""One column of input as NumPy arrays: the form that every container is brought to."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Kind

Array = NDArray[Any]

# float64 holds every integer up to this size.
EXACT_INTEGERS = 2**53

CONTENTS = {
    Kind.NUMBER: "numbers",
    Kind.CATEGORY: "text",
    Kind.DATETIME: "dates",
    Kind.DURATION: "durations",
    Kind.TIME: "times of day",
}


class Values(NamedTuple):
    """Row i is `array[i]` or, given codes, `array[codes[i]]`. NaN, NaT and code -1 are missing.

    The kind CATEGORY stands for text here. Numbers too large for NumPy stay Python objects.
    """

    kind: Kind
    array: Array
    codes: Array | None = None
    # Whether the input's own type says that these are categories.
    declared: bool = False

    @property
    def n_rows(self) -> int:
        return len(self.array if self.codes is None else self.codes)

    def take(self, rows: Array | None) -> "Values":
        if rows is None:
            return self
        if self.codes is None:
            return self._replace(array=self.array[rows])
        return self._replace(codes=self.codes[rows])

    def look_up(self, codes: Array, *, declared: bool = False) -> "Values":
        """The column that `codes` spell when these values are its dictionary."""
        if self.codes is not None:
            codes = np.append(self.codes, -1)[codes]
        return Values(self.kind, self.array, codes, declared)

    def without(self, absent: Array) -> "Values":
        """These values with the rows marked in `absent` missing."""
        if not absent.any():
            return self
        if self.codes is None and self.array.dtype.kind == "f":
            return self._replace(array=np.where(absent, np.nan, self.array))
        codes = np.arange(len(absent)) if self.codes is None else self.codes.astype(np.intp)
        codes[absent] = -1
        return self._replace(codes=codes)

    def spread(self, numbers: Array) -> Array:
        """One float a row, given one for each element of `array`."""
        if self.codes is None:
            return numbers
        return np.append(numbers, numbers.dtype.type(np.nan)).take(self.codes)

    def present(self) -> Array:
        """Every value that occurs, at least once."""
        array = self.array
        if self.codes is not None:
            used = np.zeros(len(array) + 1, dtype=bool)
            used[self.codes.astype(np.intp, copy=False)] = True
            array = array[used[:-1]]
        return array[array == array] if array.dtype.kind in "fmMO" else array

    def hide(self, missing: float) -> "Values":
        """These values with the number `missing` missing."""
        if self.kind is not Kind.NUMBER:
            return self
        marker = as_held(missing, self.array.dtype)
        if marker != marker:
            return self
        found = self.array == marker
        return self.without(found if self.codes is None else np.append(found, False)[self.codes])


def is_large(numbers: Array) -> bool:
    """Whether any number is of a size at which float64 no longer holds every integer."""
    if numbers.size == 0:
        return False
    # Unlike `min` and `max`, these pass over NaN.
    low, high = np.fmin.reduce(numbers, axis=None), np.fmax.reduce(numbers, axis=None)
    return max(-float(low), float(high)) >= EXACT_INTEGERS


def as_held(number: float, dtype: np.dtype[Any]) -> Any:
    """`number` as a column of this dtype would hold it, or NaN if it cannot."""
    if number != number or dtype.kind == "O":
        return number
    if dtype.kind == "f":
        with np.errstate(over="ignore", under="ignore"):
            held = dtype.type(number)
        is_out_of_range = (held == 0 or np.isinf(held)) and float(held) != number
        return np.nan if is_out_of_range else held
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return dtype.type(number) if low <= number <= high and number % 1 == 0 else np.nan


def unsupported(subject: str, dtype: object) -> Exception:
    """The error for a column of a type that trees cannot split."""
    if str(dtype).startswith("complex"):
        return ValueError(f"Complex data not supported: {subject} has type {dtype}.")
    return TypeError(
        f"Cannot read {subject}, of type {dtype}: each cell of the argument must be a string, "
        "a number, a boolean, a date, a time or a duration."
    )
