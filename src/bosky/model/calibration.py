"""What a model keeps for its prediction intervals, and the JSON form of that."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

PREDICTION = -1  # Stands for the model's own prediction, where a column's position is expected.


class Factor(NamedTuple):
    """A step function of one column's cells. A cell on an edge is in the step below it."""

    column: int
    edges: tuple[float, ...]
    values: tuple[float, ...]  # One for each step, and last one for a missing cell.


class Calibration(NamedTuple):
    """For one output. A row's *spread* is the product of the factors.

    With a probability of at least `coverages[i]`, its error is within `scores[i]` spreads.
    """

    factors: tuple[Factor, ...]
    scores: tuple[float, ...]
    coverages: tuple[float, ...]


def check_calibrations(calibrations: Sequence[Calibration], n_columns: int, n_outputs: int) -> None:
    if type(calibrations) is not tuple or not all(isinstance(c, Calibration) for c in calibrations):
        raise TypeError("calibrations must be a tuple of Calibration")
    if len(calibrations) not in (0, n_outputs):
        raise ValueError(f"there must be a calibration for each of {n_outputs} outputs, or none")
    for factors, scores, coverages in calibrations:
        if not (len(scores) == len(coverages) and _rise_within(scores, 0, math.inf)):
            raise ValueError("a calibration's scores must rise from 0, one for each coverage")
        if not (coverages and _rise_within(coverages, 0, 1)):
            raise ValueError("a calibration's coverages must rise between 0 and 1")
        for column, edges, values in factors:
            if not PREDICTION <= column < n_columns:
                raise ValueError("a calibration's column is out of range")
            if not _rise_within(edges, -math.inf, math.inf) or len(values) != len(edges) + 2:
                raise ValueError("a calibration's edges must rise, and have two more values")
            if not all(0 < value < math.inf for value in values):
                raise ValueError("a calibration's values must be positive and finite")


def calibration_to_json(calibration: Calibration) -> dict[str, Any]:
    return calibration._asdict() | {"factors": [one._asdict() for one in calibration.factors]}


def calibration_from_json(obj: Any) -> Calibration:
    match obj:
        case {"factors": list(factors), "scores": scores, "coverages": coverages} if len(obj) == 3:
            return Calibration(
                tuple(map(_to_factor, factors)), *map(_to_floats, (scores, coverages))
            )
    raise ValueError("a calibration must have just 'factors', 'scores' and 'coverages'")


def _to_factor(obj: Any) -> Factor:
    match obj:
        case {"column": int(column), "edges": edges, "values": values} if len(obj) == 3:
            return Factor(column, _to_floats(edges), _to_floats(values))
    raise ValueError("a calibration's factor must have just 'column', 'edges' and 'values'")


def _to_floats(obj: Any) -> tuple[float, ...]:
    if not isinstance(obj, list) or not all(type(number) is float for number in obj):
        raise ValueError(f"a calibration has {obj!r:.50} where a list of floats belongs")
    return tuple(obj)


def _rise_within(numbers: Sequence[float], low: float, high: float) -> bool:
    return all(a <= b for a, b in pairwise((low, *numbers, high)))
