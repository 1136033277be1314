"""The line search of the absolute and quantile losses, on a team of threads."""

import numpy as np
from numpy.typing import NDArray

from bosky.objectives.formulas import by_column
from bosky.objectives.gradients import Gradients
from bosky.objectives.line_search import Leaves
from bosky.objectives.selection import (
    Floats,
    Groups,
    Wanted,
    count_part,
    gather_part,
    new_groups,
    select_in_group,
    turn_counts_into_starts,
)
from bosky.runtime.collective import own_shard
from bosky.runtime.compiler import task
from bosky.runtime.team import Call, Team


class LeafQuantiles:
    """Gives each leaf a quantile of its rows' errors, for the output of the gradients."""

    def __init__(
        self, team: Team, gradients: Gradients, targets: Floats, shares: tuple[float, ...]
    ) -> None:
        self._team, self._gradients, self._shares = team, gradients, shares
        self._targets, self._weights = by_column(targets), gradients.weights.astype(np.float64)
        self._errors = np.empty(gradients.n_rows)
        self._groups: Groups | None = None

    def take_errors(self) -> None:
        """Once for all the trees that share the gradients."""
        output, targets = self._gradients.output[0], self._targets
        margins = self._gradients.margins[output, : len(self._errors)]
        np.subtract(targets[min(output, len(targets) - 1)], margins, out=self._errors)

    def __call__(self, n_nodes: int, of_row: NDArray[np.int32]) -> Floats:
        groups, output = self._groups, self._gradients.output[0]
        if own_shard():
            leaves = Leaves(n_nodes, of_row, self._weights)
            return leaves.quantiles(self._errors, self._shares[output])
        if (
            not groups
            or n_nodes > len(groups.quantiles)
            or not np.may_share_memory(groups.of_row, of_row)
        ):
            groups = self._bind(2 * n_nodes, of_row)
        self._count.run(len(groups.ends))
        self._find_starts()
        self._gather.run(len(groups.ends))
        self._selections[output].run(n_nodes)
        return groups.quantiles[:n_nodes]

    def _bind(self, capacity: int, of_row: NDArray[np.int32]) -> Groups:
        team = self._team
        groups = self._groups = new_groups(capacity, team.size, of_row, self._errors, self._weights)
        self._count, self._find_starts = team.bind(_count, groups), Call(_find_starts, groups)
        self._gather = team.bind(_gather, groups)
        self._selections = [team.bind(_select, groups, Wanted(share)) for share in self._shares]
        return groups


@task
def _count(part: int, _: int, groups: Groups) -> None:
    count_part(groups, part)


@task
def _find_starts(_: int, __: int, groups: Groups) -> None:
    turn_counts_into_starts(groups)


@task
def _gather(part: int, _: int, groups: Groups) -> None:
    gather_part(groups, part)


@task
def _select(leaf: int, _: int, groups: Groups, wanted: Wanted) -> None:
    select_in_group(groups, leaf, wanted.share)
