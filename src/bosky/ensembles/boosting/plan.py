"""All that a fit by second-order boosting is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bosky.ensembles.boosting.dart import DartBooster
from bosky.ensembles.boosting.newton_booster import NewtonBooster
from bosky.ensembles.boosting.schedule import Schedule
from bosky.ensembles.boosting.settings import Settings
from bosky.ensembles.boosting.vector_booster import VectorBooster
from bosky.ensembles.sample import Sample
from bosky.model.model import Model
from bosky.objectives.objective import Objective
from bosky.runtime.team import Team

# A thread needs about this many cells of the table to gain more than it costs.
CELLS_PER_THREAD = 10_000
SORTED_CELL_COST = 3  # In a small table, against a cell of the histogram search.


def count_useful_threads(n_cells: int, tree_method: str) -> int:
    cost = 1 if tree_method == "hist" else SORTED_CELL_COST
    return max(1, cost * n_cells // CELLS_PER_THREAD)


@dataclass(frozen=True, kw_only=True)
class Plan:
    objective: Objective
    settings: Settings
    schedule: Schedule
    training: Sample
    validation: Sequence[Sample]
    classes: Any
    earlier: Model | None  # To go on from. Its schema is that of the samples.
    n_threads: int

    def start_team(self) -> Team:
        n_cells = self.training.table.n_rows * self.training.table.n_columns
        return Team(min(self.n_threads, count_useful_threads(n_cells, self.settings.tree_method)))

    def start_booster(
        self, team: Team, training: Sample, validation: Sequence[Sample]
    ) -> NewtonBooster:
        kind: type[NewtonBooster] = DartBooster if self.settings.dropout else NewtonBooster
        if self.settings.has_vector_leaves:
            kind = VectorBooster
        return kind(team, self.objective, self.settings, training, validation, self.earlier)
