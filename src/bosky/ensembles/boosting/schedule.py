"""How long boosting runs, and who hears about it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import monotonic

from bosky.ensembles.boosting.callbacks import Callback
from bosky.ensembles.boosting.stopping import BestRound
from bosky.objectives.metrics import Metric

MAX_AUTO_ROUNDS = 10_000
AUTO_PATIENCE = 50
AUTO_TOLERANCE = 1e-4  # On easy tables the loss creeps down for ever.


@dataclass(frozen=True, kw_only=True)
class Schedule:
    n_rounds: int | None  # None to choose by validation.
    patience: int | None  # None for no early stopping, unless `n_rounds` is None.
    metrics: Sequence[Metric]  # The last decides when to stop.
    scores_training: bool  # Once, at the end, if there are no validation rows to score.
    callbacks: Sequence[Callback]
    shows_progress: bool
    deadline: float = math.inf  # By `time.monotonic`.

    @property
    def most_rounds(self) -> int:
        return MAX_AUTO_ROUNDS if self.n_rounds is None else self.n_rounds

    def for_trial(self, share_of_time: float) -> "Schedule":
        """For a fit that only informs the real one."""
        now = monotonic()
        deadline = now + share_of_time * (self.deadline - now)
        return replace(self, metrics=self.metrics[-1:], callbacks=(), deadline=deadline)

    def follow_best_round(self) -> BestRound | None:
        """None if all the rounds are to be kept."""
        if self.patience is not None:
            return BestRound(self.metrics[-1], self.patience)
        if self.n_rounds is None:
            return BestRound(self.metrics[-1], AUTO_PATIENCE, AUTO_TOLERANCE)
        return None
