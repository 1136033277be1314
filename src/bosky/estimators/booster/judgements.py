"""Reads what a ranker learns from: each row's relevance, query and weight."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.targets import read_numbers, read_queries


class Judged(NamedTuple):
    """What stands in for y, so that a row's query goes wherever its relevance goes."""

    relevance: Any
    qid: Any
    qid_name: str = "qid"


def read_judged(y: Judged, name: str, n_rows: int) -> NDArray[np.float64]:
    columns = read_numbers(y.relevance, name, n_rows), read_queries(y.qid, y.qid_name, n_rows)
    return np.stack(columns, axis=1)


def weights_by_row(weights: Any, name: str, judged: Judged) -> Any:
    """Spread weights that are given for each query over its rows."""
    if not (hasattr(weights, "__len__") and hasattr(judged.qid, "__len__")):
        return weights
    if len(weights) == len(judged.qid):
        return weights
    queries = read_queries(judged.qid, judged.qid_name, len(judged.qid))
    if len(weights) != (n_queries := int(queries.max()) + 1):
        raise ValueError(
            f"{name} must have one weight for each of the {len(queries)} rows or of the "
            f"{n_queries} queries, but has {len(weights)}."
        )
    return read_numbers(weights, name, n_queries)[queries]
