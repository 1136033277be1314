"""The loss's derivatives before any tree. They stand in for the target, under any objective."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.boosting.newton_booster import choose_base_margin, weigh_classes
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.sample import Sample
from bosky.objectives.gradients import new_gradients
from bosky.runtime.team import Team

MAX_OUTPUTS = 8


class Slopes(NamedTuple):
    """For the few outputs of most curvature, as (outputs, rows). A row's hessian averages 1."""

    descent: NDArray[np.float64]  # Sums to 0.
    hessian: NDArray[np.float64]
    base_margin: NDArray[np.float64]
    margin_unit: float  # Of descent / hessian.


def find_slopes(team: Team, plan: Plan, sample: Sample) -> Slopes:
    objective, n_rows = plan.objective, sample.table.n_rows
    weights = weigh_classes(sample, plan.settings).weights
    base_margin = choose_base_margin(objective, plan.settings, sample, weights)
    margins = np.empty((objective.n_outputs, n_rows))
    margins.T[:] = base_margin if sample.margins is None else sample.margins
    unit = objective.margin_unit(sample.targets, margins)
    typical = objective.hessian_unit(sample.targets, sample.relative_weights)
    gradients = new_gradients(team, n_rows, margins, weights, unit, typical)
    differentiate, found = objective.bind(team, gradients, sample.targets), []
    for output in range(objective.n_outputs):
        gradients.output[0] = output
        differentiate()
        gradient, hessian = (
            own[:n_rows].astype(np.float64) for own in (gradients.gradient, gradients.hessian)
        )
        mean = hessian.mean() or 1.0
        hessian /= mean
        found.append((mean, (hessian * gradient.mean() - gradient) / mean, hessian))
        found = sorted(found, key=lambda one: -one[0])[:MAX_OUTPUTS]
    _, descents, hessians = zip(*found, strict=True)
    return Slopes(np.array(descents), np.array(hessians), base_margin, unit)
