"""`DataIter`: a table that the user's code hands over in batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import vstack

from bosky.data.streams.scan import Scan, scan
from bosky.xgb.conventions import XGBoostError
from bosky.xgb.features import Features, read_features, read_numbers

_BY_COLUMN = ("feature_names", "feature_types", "feature_weights")

Batch = tuple[Features, dict[str, Any]]  # With the arguments of `set_info`.


class DataIter(ABC):
    """Subclass it with `next` and `reset`. With a `cache_prefix`, a DMatrix of it lives on disk."""

    def __init__(
        self,
        cache_prefix: str | None = None,
        release_data: bool = True,
        *,
        on_host: bool = True,
        min_cache_page_bytes: int | None = None,
    ) -> None:
        self.cache_prefix = cache_prefix

    @abstractmethod
    def next(self, input_data: Callable[..., None]) -> bool:
        """Call `input_data(data=..., label=...)` and return True, or return False at the end."""

    @abstractmethod
    def reset(self) -> None:
        """Go back to the first batch."""


def read_batches(
    source: DataIter, missing: float | None, enable_categorical: bool
) -> Iterator[Batch]:
    """One pass. Each batch is a copy, since the source may use its memory again."""
    waiting: list[Batch] = []

    def input_data(*others: Any, data: Any = None, **info: Any) -> None:
        if others:
            raise TypeError("Keyword arguments only, as in input_data(data=X, label=y).")
        given = {name: values for name, values in info.items() if values is not None}
        for name in given.keys() - _BY_COLUMN:
            given[name] = read_numbers(given[name], name).copy()
        waiting.append((read_features(data, missing, enable_categorical).rounded(copy=True), given))

    source.reset()
    first = None
    while source.next(input_data):
        if len(waiting) != 1:
            raise XGBoostError("DataIter.next must call input_data once before it returns True.")
        features, info = waiting.pop()
        form = features.cells.shape[1], features.is_sparse, features.names, features.levels, {*info}
        first = first or form
        if form != first:
            raise XGBoostError("All batches must have the same columns, categories and fields.")
        yield features, info
    source.reset()
    if first is None:
        raise XGBoostError("The DataIter has no batches.")


def gather_batches(batches: Iterator[Batch]) -> Batch:
    parts, infos = zip(*batches)
    pieces = [part.cells for part in parts]
    cells = vstack(pieces, format="csr") if parts[0].is_sparse else np.concatenate(pieces)
    return replace(parts[0], cells=cells), _join(infos)


def store_batches(
    batches: Iterator[Batch], cache_prefix: str | None, memory_limit: int | str
) -> tuple[Batch, Scan]:
    """The cells go to scratch files in the folder of the prefix, and the labels stay in memory."""
    first, info = next(batches)
    infos = [info]

    def cells() -> Iterator[Any]:
        yield first.cells
        for features, info in batches:
            infos.append(info)
            yield features.cells

    folder = Path(cache_prefix).parent if cache_prefix else None
    rows = scan(cells(), memory_limit=memory_limit, scratch=folder)
    with rows.within_limit():
        stored = replace(first, cells=rows.store().X)
    return (stored, _join(infos)), rows


def _join(infos: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        name: values if name in _BY_COLUMN else np.concatenate([own[name] for own in infos])
        for name, values in infos[0].items()
    }
