"""Finds the metric that an entry of `eval_metric` stands for."""

import re
from collections.abc import Callable

from bosky.objectives.custom import custom_metric
from bosky.objectives.metrics import Metric
from bosky.objectives.objective import Objective

# XGBoost names these by the number of classes, though the definitions agree. Either name will do.
SYNONYMS = {"logloss": "mlogloss", "mlogloss": "logloss", "error": "merror", "merror": "error"}
_WITH_NUMBER = re.compile(r"(.+)@([0-9]+\.?[0-9]*|\.[0-9]+)(-?)")


def find_metric(wanted: str | Callable[..., float], objective: Objective) -> Metric:
    """The metric of this name, or one that calls the user's function."""
    if callable(wanted):
        return custom_metric(wanted, objective)
    if not isinstance(wanted, str):
        raise TypeError(f"eval_metric must hold names or functions, not {wanted!r}.")
    metrics, parts = objective.metrics(), _WITH_NUMBER.fullmatch(wanted)
    for metric in metrics:
        if metric.name in (wanted, SYNONYMS.get(wanted)):
            return metric._replace(name=wanted)
        if parts and metric.at and metric.name == parts[1] + parts[3]:
            return metric._replace(name=wanted, bind=metric.at(float(parts[2])))
    names = ", ".join(repr(metric.name) for metric in metrics)
    raise ValueError(
        f"eval_metric must be {names} or a function for objective {objective.name!r}, "
        f"not {wanted!r}."
    )
