"""What a DMatrix holds beside its features: labels, weights, queries, names and types."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bosky.data.schema import check_distinct
from bosky.data.values import Array
from bosky.xgb.conventions import XGBoostError, prefers_keywords
from bosky.xgb.features import CATEGORY, read_numbers

BY_ROW = ("label", "base_margin", "label_lower_bound", "label_upper_bound")
FEATURE_TYPES = ("q", "float", "int", "i", CATEGORY)
_FIELDS = (*BY_ROW, "weight", "group_ptr")


class Info:
    def __init__(self, n_rows: int, n_columns: int) -> None:
        self._shape = n_rows, n_columns
        self._fields: dict[str, Array] = {}  # They are replaced, and never changed in place.
        self._names: list[str] | None = None
        self._types: list[str] | None = None
        self.n_changes = 0  # So that a booster can tell when what it has prepared is out of date.

    def num_row(self) -> int:
        return self._shape[0]

    def num_col(self) -> int:
        return self._shape[1]

    @prefers_keywords
    def set_info(
        self,
        *,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | str | None = None,
        feature_weights: Any = None,
    ) -> None:
        """Set those that are not None."""
        given = dict(locals())
        if group is not None and qid is not None:
            raise ValueError("Give either `group` or `qid`, but not both.")
        for name, values in given.items():
            if name in ("feature_names", "feature_types") and values is not None:
                setattr(self, name, values)
            elif name != "self" and values is not None:
                self.set_float_info(name, values)

    def set_float_info(self, field: str, data: Any) -> None:
        if field == "feature_weights":
            raise XGBoostError("bosky.xgb does not support feature_weights.")
        if field not in (*_FIELDS, "group", "qid"):
            raise XGBoostError(f"A DMatrix has no field {field!r}.")
        values = read_numbers(data, field)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if not 1 <= values.ndim <= 1 + (field in ("label", "base_margin")):
            raise XGBoostError(f"{field} cannot have the shape {values.shape}.")
        if not values.size:
            self._fields.pop("group_ptr" if field in ("group", "qid") else field, None)
        elif field in ("group", "qid", "group_ptr"):
            self._fields["group_ptr"] = _read_queries(field, values, self.num_row())
        else:
            self._fields[field] = _read_floats(field, values, self.num_row())
        self.n_changes += 1

    def get_float_info(self, field: str) -> Array:
        """A copy, which is empty if the field has not been set."""
        if field not in (*_FIELDS, "feature_weights"):
            raise XGBoostError(f"A DMatrix has no field {field!r}.")
        empty = np.empty(0, np.uint32 if field == "group_ptr" else np.float32)
        return self._fields.get(field, empty).copy()

    set_uint_info, get_uint_info = set_float_info, get_float_info

    def set_label(self, label: Any) -> None:
        self.set_float_info("label", label)

    def set_weight(self, weight: Any) -> None:
        """One for each row or, if there are groups, for each group."""
        self.set_float_info("weight", weight)

    def set_base_margin(self, margin: Any) -> None:
        """Each row's margins before any tree, in place of `base_score`."""
        self.set_float_info("base_margin", margin)

    def set_group(self, group: Any) -> None:
        """The number of rows in each query."""
        self.set_float_info("group", group)

    def get_label(self) -> Array:
        return self.get_float_info("label")

    def get_weight(self) -> Array:
        return self.get_float_info("weight")

    def get_base_margin(self) -> Array:
        return self.get_float_info("base_margin")

    def get_group(self) -> Array:
        return np.diff(self.get_float_info("group_ptr"))

    @property
    def feature_names(self) -> list[str] | None:
        return self._names and list(self._names)

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        listed = self._one_per_column(names, "feature_names")
        check_distinct(listed or (), "feature_names")
        if not all(isinstance(x, str) and not {*x} & {*"[]<"} for x in listed or ()):
            raise ValueError("feature_names must be text without [, ] or <, as dumps use those.")
        self._names = listed

    @property
    def feature_types(self) -> list[str] | None:
        return self._types and list(self._types)

    @feature_types.setter
    def feature_types(self, types: Sequence[str] | str | None) -> None:
        types = [types] * self.num_col() if isinstance(types, str) else types
        listed = self._one_per_column(types, "feature_types")
        if not set(listed or ()) <= set(FEATURE_TYPES):
            raise XGBoostError(f"feature_types must be among {FEATURE_TYPES}.")
        self._types = listed
        self.n_changes += 1

    def _one_per_column(self, texts: Sequence[str] | None, name: str) -> list[str] | None:
        if texts is not None and len(texts) != self.num_col():
            raise ValueError(f"{name} has {len(texts)} entries, for {self.num_col()} columns.")
        return None if texts is None else list(texts)


def _read_floats(field: str, values: Array, n_rows: int) -> Array:
    with np.errstate(over="ignore"):
        floats = np.array(values, np.float32, order="C")
    if field in BY_ROW and len(floats) != n_rows:
        if floats.ndim == 2 or not n_rows or len(floats) % n_rows or "bound" in field:
            raise XGBoostError(f"{field} has {len(floats)} rows, but the data has {n_rows}.")
        floats = floats.reshape(n_rows, -1)
    if np.isnan(floats).any() or ("bound" not in field and np.isinf(floats).any()):
        raise XGBoostError(f"{field.capitalize()} contains NaN, infinity or a value too large.")
    if field == "weight" and floats.min() < 0:
        raise XGBoostError("Weights must not be negative.")
    return floats


def _read_queries(field: str, values: Array, n_rows: int) -> Array:
    """The first row of each query, and then the number of rows."""
    if field == "qid":
        if len(values) != n_rows or not (values[1:] >= values[:-1]).all():
            raise XGBoostError("qid must have an entry for each row, in non-decreasing order.")
        bounds = np.r_[0, np.flatnonzero(values[1:] != values[:-1]) + 1, n_rows]
    else:
        bounds = np.append(0, np.cumsum(values)) if field == "group" else values
    if bounds[0] or bounds[-1] != n_rows or (bounds[1:] < bounds[:-1]).any() or (bounds % 1).any():
        raise XGBoostError(f"The sizes of the groups must be counts that add up to {n_rows} rows.")
    return np.asarray(bounds, np.uint32)
