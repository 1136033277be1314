"""Columns that grow in files, a batch at a time, and are then mapped into memory."""

import os
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from bosky.data.levels import as_levels
from bosky.data.schema import Kind, Level
from bosky.data.values import CONTENTS, Array, Values
from bosky.runtime.spill import map_file, no_room

COPIED_ITEMS = 2**16
BYTES_PER_LEVEL = 200  # A short string, and its entries in lists and dicts.


class Allowance:
    """The memory left for the levels of all the columns, which files cannot take."""

    def __init__(self, n_bytes: int) -> None:
        self.n_levels = max(n_bytes // BYTES_PER_LEVEL, COPIED_ITEMS)


class ArraySpool:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path, self.n_items = folder, self._new_path(folder), 0
        self._dtype: np.dtype[np.generic] = np.dtype(np.bool_)

    def append(self, array: Array) -> None:
        """If it needs a wider type, all that came before is converted."""
        dtype = np.result_type(self._dtype, array.dtype) if self.n_items else array.dtype
        if self.n_items and dtype != self._dtype:
            earlier, self._path = self.finish(), self._new_path(self._folder)
            for start in range(0, len(earlier), COPIED_ITEMS):
                self._write(earlier[start : start + COPIED_ITEMS], dtype)
        self._write(array, dtype)
        self._dtype, self.n_items = dtype, self.n_items + len(array)

    def pad(self, n_items: int, value: int, dtype: DTypeLike) -> None:
        """Append the value until there are so many items."""
        while (count := min(n_items - self.n_items, COPIED_ITEMS)) > 0:
            self.append(np.full(count, value).astype(dtype))

    def finish(self) -> Array:
        array = map_file(self._path).view(self._dtype)
        self._path.unlink()
        return array

    def _write(self, array: Array, dtype: DTypeLike) -> None:
        contiguous = np.ascontiguousarray(array, dtype).view(np.uint8)
        try:
            with self._path.open("ab") as file:
                file.write(contiguous.data)
        except OSError as error:
            raise no_room(self._folder.parent, len(contiguous)) from error

    @staticmethod
    def _new_path(folder: Path) -> Path:
        descriptor, name = tempfile.mkstemp(dir=folder)
        os.close(descriptor)
        return Path(name)


class ColumnSpool:
    """Text and categories are kept as codes. A batch with no value in it has no say in the kind."""

    def __init__(self, folder: Path, subject: str, allowance: Allowance) -> None:
        self._folder, self._subject, self._allowance = folder, subject, allowance
        self._cells, self._n_rows = ArraySpool(folder), 0
        self._is_absent: ArraySpool | None = None  # For the types that have no NaN.
        self._like: Values | None = None  # Of the first batch with a value, but without its rows.
        self._empty = Values(Kind.NUMBER, np.empty(0))  # Of the last batch without one.
        self._code_of: dict[Level, int] = {}
        self._levels: list[Array] = []

    def append(self, values: Values) -> None:
        if self._like is None or _describe(values) != _describe(self._like):
            like = Values(values.kind, values.array[:0].copy(), None, values.declared)
            if not len(values.present()):
                self._empty, self._n_rows = like, self._n_rows + values.n_rows
                return
            if self._like is not None:
                raise TypeError(
                    f"Cannot read {self._subject}: it holds {_describe(values)} in one batch, but "
                    f"{_describe(self._like)} in an earlier one."
                )
            self._like = like
        self._pad(self._like)
        if _has_levels(values):
            self._cells.append(self._recode(values))
        else:
            self._append_plain(values)
        self._n_rows += values.n_rows

    def finish(self) -> Values:
        if self._like is None:
            self._like, self._levels = self._empty, [self._empty.array]
        self._pad(self._like)
        cells = self._cells.finish()
        if _has_levels(self._like):
            return self._like._replace(array=np.concatenate(self._levels), codes=cells)
        values = self._like._replace(array=cells)
        if self._is_absent is None:
            return values
        self._is_absent.pad(self._n_rows, False, np.bool_)
        return values.without(self._is_absent.finish())

    def _pad(self, like: Values) -> None:
        """Write the rows of the batches that had no value."""
        if _has_levels(like):
            self._cells.pad(self._n_rows, -1, np.int32)
        elif self._cells.n_items < self._n_rows:
            self._mark_absent().pad(self._n_rows, True, np.bool_)
            self._cells.pad(self._n_rows, 0, like.array.dtype)

    def _mark_absent(self) -> ArraySpool:
        self._is_absent = self._is_absent or ArraySpool(self._folder)
        self._is_absent.pad(self._cells.n_items, False, np.bool_)
        return self._is_absent

    def _append_plain(self, values: Values) -> None:
        array = values.array
        if array.dtype.kind == "O":
            raise TypeError(f"Cannot stream {self._subject}: it has integers of over 64 bits.")
        if values.codes is not None:
            self._mark_absent().append(values.codes < 0)
            array = np.append(array, np.zeros(1, array.dtype))[values.codes]
        self._cells.append(array)

    def _recode(self, values: Values) -> Array:
        rows = np.arange(values.n_rows) if values.codes is None else values.codes
        used = np.flatnonzero(np.bincount(rows[rows >= 0], minlength=len(values.array)))
        code_of, new = self._code_of, []
        codes = np.full(len(values.array) + 1, -1, np.int32)
        for position, level in zip(used.tolist(), as_levels(values.array[used]), strict=True):
            if level not in code_of:
                code_of[level] = len(code_of)
                new.append(position)
            codes[position] = code_of[level]
        if new:
            self._levels.append(values.array[new])
        self._allowance.n_levels -= len(new)
        if self._allowance.n_levels < 0:
            raise ValueError(
                f"The levels do not fit in memory_limit: {self._subject} has over "
                f"{len(code_of) - len(new):,}. If it holds ids, pass it as `ignored`."
            )
        return np.asarray(codes[rows])


def _has_levels(values: Values) -> bool:
    return values.declared or values.kind is Kind.CATEGORY


def _describe(values: Values) -> str:
    is_declared = values.declared and values.kind is not Kind.CATEGORY
    return "categories of " * is_declared + CONTENTS[values.kind]
