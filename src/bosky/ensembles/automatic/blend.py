"""Several boosters as one, whose margins are a weighted sum of theirs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.derived import Derived
from bosky.ensembles.boosting.callbacks import Scores
from bosky.ensembles.boosting.newton_booster import NewtonBooster
from bosky.ensembles.boosting.plan import Plan
from bosky.model.forest import LEAF, Forest
from bosky.model.model import Model
from bosky.objectives.metrics import Metric, Scored, Scorer
from bosky.runtime.team import Team


class Member(NamedTuple):
    booster: NewtonBooster
    weight: float
    n_rounds: int  # To add.


class Blend:
    """The members take turns, so that all finish together and any earlier round is a model too."""

    def __init__(
        self, team: Team, plan: Plan, members: Sequence[Member], derived: Sequence[Derived]
    ) -> None:
        """The members' tables have the plan's columns, and then some or all of the `derived`."""
        self._team, self._plan, self._members, self._derived = team, plan, members, derived
        self.n_validation_sets = len(plan.validation)
        done = [member.booster.n_rounds for member in members]
        due = [
            np.append(np.zeros(n_done), np.arange(1, member.n_rounds + 1) / max(member.n_rounds, 1))
            for member, n_done in zip(members, done, strict=True)
        ]
        owners = np.repeat(np.arange(len(members)), list(map(len, due)))
        self._turns = owners[np.argsort(np.concatenate(due), kind="stable")]
        self.n_rounds = sum(done)
        self._scorers: dict[tuple[str, int], tuple[Scored, Scorer]] = {}

    def add_round(self) -> Scores:
        self._members[self._turns[self.n_rounds]].booster.add_round()
        self.n_rounds += 1
        return {}

    def score(self, metric: Metric, sample: int) -> float:
        first = self._members[0].booster
        _, targets, weights, given = [self._plan.training, *self._plan.validation][sample]
        if (metric.name, sample) not in self._scorers:
            scored = Scored(targets, first.margins[sample].copy(), weights)
            self._scorers[metric.name, sample] = scored, metric.bind(self._team, scored)
        scored, scorer = self._scorers[metric.name, sample]
        start = first.base_margin[:, np.newaxis] if given is None else given.T
        scored.margins[:] = start
        for booster, weight, _ in self._members:
            scored.margins[:] += weight * (booster.margins[sample] - start)
        return scorer()

    def to_model(self, n_rounds: int, classes: Any) -> Model:
        turns, forests = self._turns[:n_rounds], []
        for i, (booster, weight, _) in enumerate(self._members):
            forest = booster.forest_after(int(np.count_nonzero(turns == i)))
            forests.append(forest._replace(weight=weight * forest.weight))
        first, schema = self._members[0].booster, self._plan.training.table.schema
        owners = np.repeat(turns, first.trees_per_round)
        forest = Forest.concatenate(forests).take(np.argsort(np.argsort(owners, kind="stable")))
        first.check_finite(forest.value)
        forest, derived = _drop_unused(forest, self._derived, len(schema))
        empty = first.to_model(0, classes)
        return replace(
            empty,
            forest=forest,
            schema=schema,
            derived=derived,
            complete_columns=empty.complete_columns[: len(schema)],
        )


def _drop_unused(
    forest: Forest, derived: Sequence[Derived], n_own: int
) -> tuple[Forest, tuple[Derived, ...]]:
    is_used = np.bincount(forest.feature - LEAF, minlength=1 + n_own + len(derived)) > 0
    is_used[: 1 + n_own] = True
    new_feature: NDArray[np.int32] = np.cumsum(is_used, dtype=np.int32) - 2
    kept = tuple(one for one, used in zip(derived, is_used[1 + n_own :], strict=True) if used)
    return forest._replace(feature=new_feature[forest.feature - LEAF]), kept
