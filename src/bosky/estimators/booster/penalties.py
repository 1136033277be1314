"""Warns when a penalty is so large, for the scale of the weights, that nothing is learnt."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from bosky.ensembles.sample import Sample
from bosky.model.model import Model
from bosky.objectives.totals import range_of
from bosky.runtime.collective import combine

_PENALTIES = "min_child_weight", "gamma", "reg_alpha", "reg_lambda"
_CRUSHING_LAMBDA = 100  # Times the total weight: no leaf then takes 1% of its step.


class Extent(NamedTuple):
    """How much there was to learn from, on all the workers together."""

    n_rows: int
    mean_weight: float
    has_varied_targets: bool


def measure_extent(training: Sample) -> Extent:
    least, largest = range_of(training.targets)
    return Extent(combine(training.table.n_rows), training.mean_weight, least < largest)


def warn_of_heavy_penalties(parameters: Mapping[str, Any], model: Model, extent: Extent) -> None:
    given = [f"{name}={value}" for name in _PENALTIES if (value := parameters[name])]
    if not (given and model.n_trees and extent.has_varied_targets):
        return
    if model.n_trees == len(model.forest.feature):
        problem = "No tree has a split, so the model is a constant"
    elif (parameters["reg_lambda"] or 0) > _CRUSHING_LAMBDA * extent.mean_weight * extent.n_rows:
        problem = "reg_lambda far outweighs all the rows, so the model is almost a constant"
    else:
        return
    warnings.warn(
        f"{problem}. Check {', '.join(given)}: penalties are absolute, and the mean sample "
        f"weight is {extent.mean_weight:.3g}.",
        stacklevel=5,
    )
