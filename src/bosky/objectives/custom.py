"""Objectives and metrics that are the user's own functions. They get copies of all arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.outputs import to_numbers
from bosky.objectives.gradients import Gradients, bind_totals
from bosky.objectives.line_search import Floats
from bosky.objectives.metrics import Metric, Scored
from bosky.objectives.objective import Objective
from bosky.objectives.queries import RELEVANCE
from bosky.objectives.totals import unit_of
from bosky.runtime.team import Team


class Custom(Objective):
    """A function of (targets, margins) that returns gradients and hessians, without the weights."""

    name = "custom"

    def __init__(self, function: Callable[..., Any], usual: Objective) -> None:
        """The estimator's `usual` objective lends its link, its outputs and its metrics."""
        self._function, self._usual = function, usual
        self.link, self.n_outputs, self.metric = usual.link, usual.n_outputs, usual.metric

    def best_constant(self, targets: NDArray[Any], weights: Floats | None) -> Floats:
        """Nothing is known of the loss, not even the units of its margins."""
        return np.zeros(self.n_outputs)

    def metrics(self) -> list[Metric]:
        return self._usual.metrics()

    def queries(self, targets: NDArray[Any]) -> NDArray[np.int64] | None:
        return self._usual.queries(targets)

    def margin_unit(self, targets: NDArray[Any], margins: Floats) -> float:
        gradients, hessians = self._derive(targets, margins)
        if gradients.any() and not hessians.any():
            raise ValueError(
                "The objective returned no hessian above 0. For a loss without curvature, return 1."
            )
        return unit_of(gradients)

    def bind(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> Callable[[], None]:
        n_rows, finish = gradients.n_rows, bind_totals(team, gradients)
        latest: list[Floats] = []

        def differentiate() -> None:
            output = gradients.output[0]
            if output == 0:  # One call serves the whole round.
                latest[:] = self._derive(targets, gradients.margins[:, :n_rows])
            with np.errstate(over="ignore"):  # The grower reports it.
                np.multiply(
                    latest[0][output], 1 / gradients.margin_unit, gradients.gradient[:n_rows]
                )
                gradients.hessian[:n_rows] = latest[1][output]
            finish()

        return differentiate

    def _derive(self, targets: NDArray[Any], margins: Floats) -> list[Floats]:
        """Both of shape (outputs, rows). Negative hessians count as 0."""
        given = to_numbers(margins.T, "identity").copy()
        result = _call(self._function, self, targets, given)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise TypeError(f"The objective must return (gradients, hessians), not {result!r:.60}.")
        arrays = [np.asarray(part, np.float64) for part in result]
        for name, array in zip(["gradients", "hessians"], arrays, strict=True):
            if array.shape not in (given.shape, margins.T.shape):
                raise ValueError(
                    f"The objective must return {name} of shape {given.shape}, not {array.shape}."
                )
            if not np.isfinite(array).all():
                raise ValueError(f"The objective returned {name} that are NaN or infinite.")
        gradients, hessians = (array.reshape(margins.T.shape).T for array in arrays)
        return [gradients, hessians if hessians.min() >= 0 else np.maximum(hessians, 0)]


def custom_metric(function: Callable[..., float], objective: Objective) -> Metric:
    """For a function of (targets, predictions), as scikit-learn's metrics are."""

    def score(rows: Scored) -> float:
        predictions = to_numbers(rows.margins.T.copy(), objective.link)
        options = {} if rows.weights is None else {"sample_weight": rows.weights.copy()}
        return float(_call(function, objective, rows.targets, predictions, **options))

    name = getattr(function, "__name__", type(function).__name__)
    # scikit-learn's rule: functions named "..._score" are to be maximised.
    return Metric(name, lambda _, rows: lambda: score(rows), name.endswith("_score"))


def _call(
    function: Callable[..., Any],
    objective: Objective,
    targets: NDArray[Any],
    outputs: Floats,
    **options: Any,
) -> Any:
    if (queries := objective.queries(targets)) is not None:
        targets, options["qid"] = targets[:, RELEVANCE], queries
    return function(targets.copy(), outputs, **options)
