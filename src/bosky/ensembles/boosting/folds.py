"""Cross-validation: one booster for each fold, all advancing together."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.ensembles.boosting.booster import Booster
from bosky.ensembles.boosting.callbacks import Scores
from bosky.ensembles.boosting.newton_booster import weigh_classes
from bosky.ensembles.boosting.plan import Plan
from bosky.model.model import Model
from bosky.objectives.metrics import Metric
from bosky.runtime.team import Team


class Fold(NamedTuple):
    """Rows of the plan's training sample."""

    kept: NDArray[np.int64]
    held_out: NDArray[np.int64]


class MeanOfBoosters:
    """To the boosting loop they are one booster, whose score is the mean of theirs."""

    n_validation_sets = 1

    def __init__(
        self, boosters: Sequence[Booster], training_metrics: Sequence[Metric] = ()
    ) -> None:
        self.boosters, self._training_metrics = boosters, training_metrics
        # By sample (0 for training) and metric: for each round, each fold's score.
        self.scores: dict[tuple[int, str], list[list[float]]] = {}

    @property
    def n_rounds(self) -> int:
        return self.boosters[0].n_rounds

    def add_round(self) -> Scores:
        for booster in self.boosters:
            booster.add_round()
        if not self._training_metrics:
            return {}
        return {"training": {one.name: self.score(one, 0) for one in self._training_metrics}}

    def score(self, metric: Metric, sample: int) -> float:
        scores = [booster.score(metric, sample) for booster in self.boosters]
        self.scores.setdefault((sample, metric.name), []).append(scores)
        known = [score for score in scores if score == score]  # A fold may lack a class.
        return sum(known) / len(known) if known else np.nan

    def to_model(self, n_rounds: int, classes: object) -> Model:
        """The first fold's."""
        return self.boosters[0].to_model(n_rounds, classes)


class Folds(MeanOfBoosters):
    """A booster for each fold of the plan's training rows."""

    def __init__(
        self, team: Team, plan: Plan, folds: Iterable[Fold], scores_training: bool = False
    ) -> None:
        # Scores that are shown weigh rows as an eval_set does, and those that only choose, as the
        # loss does.
        judged = plan.training if scores_training else weigh_classes(plan.training, plan.settings)
        boosters = [
            plan.start_booster(team, plan.training.take(kept), [judged.take(held_out)])
            for kept, held_out in folds
        ]
        super().__init__(boosters, plan.schedule.metrics if scores_training else ())
