"""Objectives in which a row's derivatives follow from its own margin and target."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.formulas import Formula, by_column
from bosky.objectives.gradients import Gradients, bind_rows, rows_of_task, weigh_and_total
from bosky.objectives.line_search import Floats
from bosky.objectives.metrics import Metric
from bosky.objectives.objective import Objective
from bosky.objectives.scores.errors import error_metrics
from bosky.objectives.totals import mean_of_all
from bosky.runtime.compiler import Task, kernel
from bosky.runtime.formulas import task_of_formula
from bosky.runtime.team import Team


class Targets(NamedTuple):
    values: NDArray[Any]  # (columns, rows). A lone column serves every output.
    constants: Floats  # Per output.


class Pointwise(Objective):
    """A subclass states its formula, with `derivatives`."""

    differentiate: ClassVar[Task]

    def __init__(self, n_outputs: int = 1, constants: float | Floats = 0.0) -> None:
        self.n_outputs, self.constants = n_outputs, np.full(n_outputs, constants, np.float64)

    def bind(self, team: Team, gradients: Gradients, targets: NDArray[Any]) -> Callable[[], None]:
        record = Targets(by_column(targets), self.constants)
        return bind_rows(team, self.differentiate, gradients, record)

    def metrics(self) -> list[Metric]:
        return error_metrics(self.link)


def derivatives(formula: Formula) -> Task:
    """Mark a formula that returns a row's gradient and hessian, both float32 or both float64."""
    derive = kernel(formula)

    def loop(index: int, _: int, gradients: Gradients, targets: Targets) -> None:
        start, stop = rows_of_task(gradients, index)
        output = gradients.output[0]
        margins, constant = gradients.margins[output], targets.constants[output]
        values = targets.values[min(output, len(targets.values) - 1)]
        hessian_scale = 1 / gradients.hessian_unit
        gradient_scale = hessian_scale / gradients.margin_unit
        for row in range(start, stop):
            gradient, hessian = derive(margins[row], values[row], constant)
            gradients.gradient[row] = gradient * type(gradient)(gradient_scale)
            gradients.hessian[row] = hessian * type(hessian)(hessian_scale)
        weigh_and_total(gradients, start, stop)

    return task_of_formula(loop, formula)


def column_means(targets: NDArray[Any], weights: Floats | None) -> Floats:
    return np.array([mean_of_all(column, weights) for column in by_column(targets)])
