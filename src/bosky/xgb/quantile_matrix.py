"""`QuantileDMatrix`, and its form on disk. Bins are made by training, as for any DMatrix."""

from typing import Any

from bosky.xgb.batches import DataIter
from bosky.xgb.conventions import XGBoostError, prefers_keywords
from bosky.xgb.matrix import MEMORY_LIMIT, DMatrix


class QuantileDMatrix(DMatrix):
    """A DMatrix with a `max_bin`. Validation rows always take the training rows' bins."""

    @prefers_keywords
    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        max_quantile_batches: int | None = None,
        **others: Any,
    ) -> None:
        super().__init__(data, label, weight=weight, base_margin=base_margin, **others)
        if ref is not None and ref.num_col() != self.num_col():
            raise XGBoostError(f"ref has {ref.num_col()} columns, and the data {self.num_col()}.")
        self.max_bin = ref.max_bin if ref is not None and max_bin is None else max_bin


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """The batches of a `DataIter`, in scratch files. Training keeps near `memory_limit`."""

    def __init__(
        self,
        data: DataIter,
        *,
        memory_limit: int | str = MEMORY_LIMIT,
        cache_host_ratio: float | None = None,
        **others: Any,
    ) -> None:
        if not isinstance(data, DataIter):
            raise TypeError(f"ExtMemQuantileDMatrix takes a DataIter, not {type(data).__name__}.")
        self._memory_limit = memory_limit
        super().__init__(data, **others)
