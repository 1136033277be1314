"""`DMatrix`: a float32 copy of a table, with its labels."""

import math
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from bosky.data.matching import check_rows
from bosky.data.streams.scan import Scan
from bosky.estimators.booster.parameters import DEFAULT_MAX_BIN, MAX_BIN
from bosky.runtime.arguments import check_integer
from bosky.xgb.batches import DataIter, gather_batches, read_batches, store_batches
from bosky.xgb.categories import Categories
from bosky.xgb.conventions import XGBoostError, prefers_keywords, reporting
from bosky.xgb.cuts import list_cuts
from bosky.xgb.features import Features, read_features
from bosky.xgb.matrix_files import read_file, write_binary
from bosky.xgb.matrix_info import BY_ROW, Info

Floats = NDArray[np.float64]

MEMORY_LIMIT = "1GB"


class DMatrix(Info):
    """Rows to train on, to score or to predict.

    Args:
        data: An array, a SciPy sparse matrix, a pandas, Polars or Arrow table, a `DataIter`, or a
            path such as "train.txt?format=libsvm". An absent sparse entry is missing.
        missing: A number that marks a missing cell, as NaN always does.
        feature_types: "c" marks a column of category codes.
        group: The number of rows in each query. Or else `qid` has each row's query, sorted.
        label_lower_bound: With `label_upper_bound`, the labels for "survival:aft".
    """

    max_bin: int | None = None
    _memory_limit: int | str | None = None
    _scan: Scan | None = None

    @prefers_keywords
    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | Categories | None = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = True,
        data_split_mode: int = 0,
    ) -> None:
        if data_split_mode:
            raise XGBoostError("bosky.xgb does not support data_split_mode, other than by row.")
        self.missing = math.nan if missing is None else missing
        self.nthread, self.silent = -1 if nthread is None else nthread, silent
        info: dict[str, Any] = {}
        is_borrowed = False
        if isinstance(data, str | os.PathLike):
            features, info = read_file(data, missing)
        elif isinstance(data, DataIter):
            batches = read_batches(data, missing, enable_categorical)
            if data.cache_prefix or self._memory_limit:
                limit = self._memory_limit or MEMORY_LIMIT
                (features, info), self._scan = store_batches(batches, data.cache_prefix, limit)
            else:
                features, info = gather_batches(batches)
        else:
            features = read_features(data, missing, enable_categorical)
            is_borrowed = features is not data and (features.is_sparse or _is_view(features, data))
        self.features = features.rounded(copy=is_borrowed)
        super().__init__(*features.cells.shape)
        with reporting(TypeError):  # A damaged file may name other fields.
            self.set_info(**info)
        if feature_types is None or isinstance(feature_types, Categories):
            feature_types = features.types
        self.set_info(
            label=label,
            weight=weight,
            base_margin=base_margin,
            group=group,
            qid=qid,
            label_lower_bound=label_lower_bound,
            label_upper_bound=label_upper_bound,
            feature_names=features.names if feature_names is None else feature_names,
            feature_types=feature_types,
            feature_weights=feature_weights,
        )

    def num_nonmissing(self) -> int:
        cells = self.features.cells
        return int(cells.nnz if self.features.is_sparse else np.count_nonzero(cells == cells))

    def get_data(self) -> Any:
        """The cells that are not missing, as a CSR matrix."""
        cells = self.features.cells
        if self.features.is_sparse:
            return csr_matrix(cells, copy=True)
        present = np.nonzero(cells == cells)
        return csr_matrix((cells[present], present), cells.shape)

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        return Categories(self._names, self.num_col(), self.features.levels)

    def get_quantile_cut(self) -> tuple[NDArray[np.uint64], NDArray[np.float32]]:
        """Where each column's entries start, and the edges of its bins under `max_bin`."""
        max_bin = check_integer("max_bin", self.max_bin or DEFAULT_MAX_BIN, 2, MAX_BIN)
        return list_cuts(self.features, self._types, self.row_weights(), max_bin)

    def slice(self, rindex: Any, allow_groups: bool = False) -> "DMatrix":
        """A matrix of these rows. Groups are dropped, and so must be allowed to be."""
        if "group_ptr" in self._fields and not allow_groups:
            raise XGBoostError("A slice loses the groups. Allow that with allow_groups=True.")
        with reporting():
            rows = check_rows(rindex, self.num_row())
        part = DMatrix(replace(self.features, cells=self.features.cells[rows]))
        part.set_info(feature_names=self._names, feature_types=self._types)
        for name, values in self._fields.items():
            if name in BY_ROW or (name == "weight" and len(values) == self.num_row()):
                part.set_float_info(name, values[rows])
        return part

    def save_binary(self, fname: str | os.PathLike[str], silent: bool = True) -> None:
        """Write a file that `DMatrix(fname)` opens. XGBoost cannot read it."""
        info: dict[str, Any] = {name: self._fields.get(name) for name in (*BY_ROW, "weight")}
        info |= {"feature_names": self._names, "feature_types": self._types}
        with reporting(OSError):
            write_binary(fname, self.features, info | {"group": self.get_group()})

    def within_limit(self) -> AbstractContextManager[None]:
        """If the matrix lives on disk, so do the large arrays that are made in this block."""
        return self._scan.within_limit() if self._scan else nullcontext()

    @property
    def start(self) -> NDArray[np.float32] | None:
        """The base margins, if there are any."""
        return self._fields.get("base_margin")

    def row_weights(self) -> Floats | None:
        """The weight of each row. Those of groups are scaled to a mean of 1, as XGBoost does."""
        if "weight" not in self._fields:
            return None
        weights, sizes = self._fields["weight"].astype(np.float64), self.get_group()
        if not weights.any():
            raise XGBoostError("The weights must not all be zero.")
        if len(weights) == len(sizes):
            return np.repeat(weights / weights.mean(), sizes)
        if len(weights) != self.num_row():
            raise XGBoostError(
                f"There are {len(weights)} weights, for {self.num_row()} rows in {len(sizes)} "
                "groups."
            )
        return weights


def _is_view(features: Features, data: Any) -> bool:
    return features.cells is data or not features.cells.flags.owndata
