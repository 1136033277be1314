"""One pass over a scan, which leaves it in scratch files as arguments that `fit` reads in place."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bosky.data.source import is_frame, is_sparse, read_source
from bosky.data.streams.part import Part
from bosky.data.streams.spools import Allowance, ColumnSpool
from bosky.data.streams.tables import FrameSpool, MatrixSpool, SparseSpool, to_arrow
from bosky.data.streams.thrift import ROOMY_LIMIT, without_huge_pages
from bosky.data.targets import read_columns, split_outputs
from bosky.data.values import Values
from bosky.runtime.spill import spilling


def store_parts(parts: Iterable[Part], scratch: Path, memory_limit: int) -> Part:
    if os.name != "posix":
        raise NotImplementedError("Training on a scan needs a POSIX system, such as Linux.")
    with (
        tempfile.TemporaryDirectory(prefix="bosky-", dir=scratch) as folder,
        without_huge_pages(memory_limit),
    ):
        spool, allowance = None, Allowance(memory_limit // 4)
        for number, part in enumerate(parts):
            try:
                spool = spool or _PartSpool(Path(folder), part, allowance)
                spool.append(part)
            except (TypeError, ValueError) as error:
                raise type(error)(f"In batch {number} of the scan: {error}") from None
            if memory_limit < ROOMY_LIMIT:
                pa.default_memory_pool().release_unused()
        pa.default_memory_pool().release_unused()
        if spool is None:
            raise ValueError("The scan has no rows.")
        with spilling(scratch, 0):  # These arrays last for the whole fit.
            return spool.finish()


class _PartSpool:
    def __init__(self, folder: Path, first: Part, allowance: Allowance) -> None:
        self._form = _describe(first)
        self._table: SparseSpool | MatrixSpool | FrameSpool
        if is_sparse(first.X):
            self._table = SparseSpool(folder)
        elif (source := read_source(first.X)).names is None and not source.singles:
            self._table = MatrixSpool(folder)
        else:
            self._table = FrameSpool(folder, source, allowance)
        self._folder, self._allowance = folder, allowance
        self._n_columns = np.shape(first.X)[1]
        self._others: dict[str, list[ColumnSpool]] = {}

    def append(self, part: Part) -> None:
        if (form := _describe(part)) != self._form:
            raise ValueError(f"It has {form}, but the first had {self._form}.")
        n_rows = self._table.append(part.X)
        for name, given in zip(Part._fields[1:], part[1:]):
            if given is None:
                continue
            if name not in self._others:
                outputs = split_outputs(given, name, n_rows)
                self._others[name] = [
                    ColumnSpool(self._folder, name, self._allowance) for _ in outputs
                ]
            spools = self._others[name]
            for spool, values in zip(spools, read_columns(given, name, n_rows, len(spools))):
                spool.append(values)

    def finish(self) -> Part:
        others = {
            name: _to_argument([spool.finish() for spool in spools])
            for name, spools in self._others.items()
        }
        return Part(self._table.finish(self._n_columns), **others)


def _describe(part: Part) -> str:
    """What all batches must have in common."""
    form = "a sparse matrix" if is_sparse(part.X) else "a frame" if is_frame(part.X) else "an array"
    others = [name for name, given in zip(Part._fields[1:], part[1:]) if given is not None]
    return ", ".join([f"{form} of {np.shape(part.X)[-1]} columns", *others])


def _to_argument(columns: list[Values]) -> Any:
    """Labels, weights or the like."""
    if all(values.codes is None for values in columns):
        arrays = [values.array for values in columns]
        return arrays[0] if len(arrays) == 1 else np.stack(arrays, axis=1)
    arrays = [to_arrow(values) for values in columns]
    return arrays[0] if len(arrays) == 1 else pa.table(arrays, list(map(str, range(len(arrays)))))
