"""`bosky.scan`: names a table that is read a batch at a time."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bosky.data.files.opening import (
    Reader,
    find_files,
    open_for_model,
    open_for_training,
    record_reading,
)
from bosky.data.files.options import Options, Roles
from bosky.data.schema import list_some
from bosky.data.source import is_frame, is_sparse
from bosky.data.streams.part import Part, Stream
from bosky.data.streams.storing import store_parts
from bosky.data.streams.thrift import without_huge_pages
from bosky.runtime.spill import spilling

MIN_LIMIT = 10**5
# A batch is held several times over while it is decoded. Larger ones only leave the cache.
BATCHES_IN_LIMIT, MAX_BATCH_BYTES = 16, 2**24
_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([KMGT])(I?))?B?\s*")


def scan(
    source: Any,
    target: str | None = None,
    *,
    weight: str | None = None,
    query: str | None = None,
    ignored: str | Sequence[str] = (),
    memory_limit: int | str = "1GB",
    scratch: str | os.PathLike[str] | None = None,
    **options: Any,
) -> "Scan":
    """A table to pass as X to `fit` or `predict`, or in `eval_set`. Nothing is read yet.

    Args:
        source: A path, a pattern or a list of those; or batches, as an iterable or a function that
            returns one. A batch is a table, a tuple (X, y) or (X, y, sample_weight), or a dict of
            `fit`'s arguments X, y, sample_weight, base_margin and qid.
        target: The column to predict, in files and in batches that are frames.
        weight: The column of sample weights.
        query: The column of query ids, for a ranker.
        ignored: Columns to leave out.
        memory_limit: The most memory for rows, in bytes or as text such as "512MB" or "2GiB".
        scratch: The folder for what does not fit. None means the system's temporary one.
        options: How text files are written: separator, encoding, quotes, header, skip, sheet,
            decimal, dates, missing, text and numbers.
    """
    folder = Path(tempfile.gettempdir() if scratch is None else scratch).absolute()
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise ValueError(f"scratch must be a folder that can be written to, but {folder} is not.")
    if unknown := sorted(options.keys() - vars(Options()).keys()):
        raise TypeError(f"scan has no parameter {list_some(unknown)}.")
    lists = options.keys() & {"missing", "text", "numbers"}
    options |= {name: _as_tuple(options[name]) for name in lists}
    roles, limit = Roles(target, weight, query, (), _as_tuple(ignored)), read_size(memory_limit)

    paths = source if isinstance(source, list | tuple) else [source]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        return FileScan(find_files(source), roles, limit, folder, Options(**options))
    if options:
        raise ValueError(f"{list_some(sorted(options))} is for files, but the source is batches.")
    if _is_table(source) or not (callable(source) or isinstance(source, Iterable)):
        raise TypeError(
            "The source of a scan must be paths, batches or a function that yields batches, "
            f"not {type(source).__name__}."
        )
    return BatchScan(source, roles, limit, folder)


def read_size(size: Any) -> int:
    usage = f"memory_limit must be a number of bytes, or text such as '512MB', not {size!r}."
    if isinstance(size, bool) or not isinstance(size, int | float | str):
        raise TypeError(usage)
    if not (found := _SIZE.fullmatch(str(size).upper())):
        raise ValueError(usage)
    number, prefix, is_binary = found.groups()
    n_bytes = int(float(number) * (1024 if is_binary else 1000) ** " KMGT".index(prefix or " "))
    if n_bytes < MIN_LIMIT:
        raise ValueError(f"memory_limit must be at least {MIN_LIMIT:,} bytes, not {size!r}.")
    return n_bytes


class Scan(Stream):
    def __init__(self, source: Any, roles: Roles, memory_limit: int, scratch: Path) -> None:
        self._source, self._roles = source, roles
        self.memory_limit, self.scratch = memory_limit, scratch
        self.reading = {}

    def store(self, model: Any = None) -> Part:
        return store_parts(self.batches(model, is_labelled=True), self.scratch, self.memory_limit)

    @contextmanager
    def within_limit(self) -> Iterator[None]:
        # The system's allocator may hold on to as much again, and levels take the rest.
        with spilling(self.scratch, self.memory_limit // 3), without_huge_pages(self.memory_limit):
            yield

    def predict(self, model: Any, method: str = "predict") -> Iterator[Any]:
        """The results of this method of a model or a fitted estimator, a batch at a time."""
        apply = getattr(model, method)
        for part in self.batches(getattr(model, "_model", model)):
            margins = {} if part.base_margin is None else {"base_margin": part.base_margin}
            yield apply(part.X, **margins)


class FileScan(Scan):
    reads_files = True

    def __init__(
        self, paths: list[Path], roles: Roles, memory_limit: int, scratch: Path, options: Options
    ) -> None:
        super().__init__(paths, roles, memory_limit, scratch)
        self._options = options

    def batches(self, model: Any = None, *, is_labelled: bool = False) -> Iterator[Part]:
        reader: Reader
        if model is None:
            reader = open_for_training(self._source, self._roles, self._options)
        else:
            known = model.schema, model.classes, model.details.get("file", {})
            roles = self._roles if is_labelled else Roles()
            reader = open_for_model(self._source, *known, roles, self._options)
        for batch in reader.batches(min(self.memory_limit // BATCHES_IN_LIMIT, MAX_BATCH_BYTES)):
            yield Part(batch.X, batch.target, batch.weight, qid=batch.query)
        if model is None:
            self.reading = record_reading(reader, self._options)


class BatchScan(Scan):
    _is_spent = False

    def batches(self, model: Any = None, *, is_labelled: bool = False) -> Iterator[Part]:
        if self._is_spent:
            raise ValueError(
                "The batches of this scan came from an iterator, which has been used up. To read "
                "them again, give scan a function that yields them."
            )
        self._is_spent = isinstance(self._source, Iterator)
        for batch in self._source() if callable(self._source) else self._source:
            part = _to_part(batch)
            if part.X.shape[0] if hasattr(part.X, "shape") else len(part.X):
                yield self._assign_roles(part, needs_all=model is None or is_labelled)

    def _assign_roles(self, part: Part, needs_all: bool) -> Part:
        roles, frame = self._roles, part.X
        is_arrow = hasattr(type(frame), "column_names")
        labels = list(frame.column_names if is_arrow else frame.columns if is_frame(frame) else ())
        if needs_all and (absent := [name for name in roles.names if name not in labels]):
            raise ValueError(f"A batch has no column {list_some(absent)}.")
        features = [label for label in labels if label not in roles.names]
        if len(features) == len(labels):
            return part
        found = {"X": frame[features] if hasattr(type(frame), "iloc") else frame.select(features)}
        for field, name in zip(("y", "sample_weight", "qid"), roles):
            if name in labels:
                if getattr(part, field) is not None:
                    raise ValueError(f"A batch has {field}, though column {name!r} is named as it.")
                found[field] = frame[name]
        return part._replace(**found)


def _to_part(batch: Any) -> Part:
    if isinstance(batch, Part):
        return batch
    if isinstance(batch, Mapping) and "X" in batch and batch.keys() <= set(Part._fields):
        return Part(**batch)
    if isinstance(batch, tuple | list) and len(batch) in (2, 3):
        return Part(*batch)
    if _is_table(batch):
        return Part(batch)
    raise TypeError(
        "A batch must be a table, a tuple (X, y) or (X, y, sample_weight), or a dict with keys "
        f"among {list_some(Part._fields)}, not {batch!r:.60}."
    )


def _is_table(obj: Any) -> bool:
    return is_frame(obj) or is_sparse(obj) or hasattr(obj, "shape")


def _as_tuple(names: Any) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
