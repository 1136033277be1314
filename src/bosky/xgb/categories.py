"""`Categories`: the levels that a matrix or a model knows, as `get_categories` returns them."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from bosky.data.schema import Level


class Categories:
    """It may be given as `feature_types`, but need not be: levels are always matched by value."""

    def __init__(
        self, names: list[str] | None, n_columns: int, levels: Mapping[int, tuple[Level, ...]]
    ) -> None:
        self._names, self._levels = names or list(map(str, range(n_columns))), levels

    def empty(self) -> bool:
        return not self._levels

    def to_arrow(self) -> list[tuple[str, Any]]:
        """Each column's name, with its levels in the order of their codes, or else None."""
        arrays = {position: pa.array(levels) for position, levels in self._levels.items()}
        return [(name, arrays.get(position)) for position, name in enumerate(self._names)]
