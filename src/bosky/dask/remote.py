"""A booster whose rows are on a cluster. The boosting loop drives it from the client.

So callbacks, early stopping and Ctrl-C work as they do in memory. The workers run ahead of the loop
by a fraction of a second, and the loop never learns that one was lost.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from bosky.dask.crew import Crew
from bosky.dask.links import PeerLost
from bosky.dask.shard import Outline, Scores
from bosky.ensembles.boosting.schedule import Schedule
from bosky.model.model import Model
from bosky.objectives.metrics import Metric

Result = TypeVar("Result")

STRIDE_SECONDS = 0.4
MAX_GROWTH = 8  # Of one stride over the last.
CHECKPOINT_SHARE = 0.02  # Of the time.
MAX_LOSSES = 3  # In a row, with no progress between them.


class RemoteBooster:
    def __init__(self, hire: Callable[[], Crew], reading: Sequence[Any], can_resume: bool) -> None:
        """`reading` has the arguments of `ShardFit.read`."""
        self._hire, self._reading, self._can_resume = hire, reading, can_resume
        self._crew: Crew | None = None
        self._holds_out: bool | None = None
        self.n_restarts = 0

    def __enter__(self) -> "RemoteBooster":
        return self

    def __exit__(self, *_: object) -> None:
        if self._crew:
            crew, self._crew = self._crew, None
            crew.close()

    def read(self) -> Outline:
        return self._persist(lambda _: self._outline)

    def start(self, schedule: Schedule, n_validation_sets: int, holds_out: bool) -> None:
        """Begin afresh: on all the rows, or with one fold of them for validation."""
        self.n_validation_sets, self._holds_out = n_validation_sets, None
        self.n_rounds = self._n_grown = self._outline.n_earlier_rounds
        self._last_round = self.n_rounds + schedule.most_rounds
        samples = range(1, n_validation_sets + 1)
        self._wanted = [(metric.name, i) for i in samples for metric in schedule.metrics]
        # The training rows are scored at the end, when the workers must not be ahead.
        may_end_early = schedule.callbacks or schedule.deadline < math.inf
        self._may_run_ahead = bool(samples or not (schedule.scores_training and may_end_early))
        self._ahead: deque[Scores] = deque()
        self._checkpoint: Model | None = None
        self._stride, self._next_checkpoint = 1, time.monotonic() + STRIDE_SECONDS
        self._ask("start", holds_out, None)
        self._holds_out = holds_out

    def add_round(self) -> dict[str, dict[str, float]]:
        if not self._ahead:
            self._take_checkpoint()
            start, goal = time.monotonic(), min(self._n_grown + self._stride, self._last_round)
            self._ahead.extend(self._ask("advance", goal, self._wanted)[0])
            self._n_grown, growth = goal, STRIDE_SECONDS / (time.monotonic() - start)
            if self._may_run_ahead:
                self._stride = max(1, int(self._stride * min(growth, MAX_GROWTH)))
        self._scores = self._ahead.popleft()
        self.n_rounds += 1
        return {}

    def score(self, metric: Metric, sample: int) -> float:
        key = metric.name, sample
        return self._scores[key] if sample else float(self._ask("score", [key])[0][key])

    def to_model(self, n_rounds: int, classes: Any = None) -> Model:
        model: Model = self._ask("to_model", n_rounds)[0]
        return model

    def describe(self) -> dict[str, int]:
        n_bytes, n_round_trips = zip(*self._ask("count_traffic"), strict=True)
        return {
            "workers": len(n_bytes),
            "restarts": self.n_restarts,
            "bytes_sent": sum(n_bytes),
            "round_trips": n_round_trips[0],
        }

    def _take_checkpoint(self) -> None:
        start = time.monotonic()
        if self._can_resume and self._n_grown and start >= self._next_checkpoint:
            self._checkpoint = self.to_model(self._n_grown)
            self._next_checkpoint = start + (time.monotonic() - start) / CHECKPOINT_SHARE

    def _ask(self, method: str, *arguments: Any) -> list[Any]:
        return self._persist(lambda crew: crew.ask(method, *arguments))

    def _persist(self, work: Callable[[Crew], Result]) -> Result:
        n_losses = 0
        while True:
            try:
                return work(self._crew or self._catch_up())
            except PeerLost as error:
                self.__exit__()
                n_losses += 1
                if n_losses == MAX_LOSSES:
                    raise RuntimeError(
                        f"The fit lost a worker {n_losses} times. {error}"
                    ) from error
                self.n_restarts += 1

    def _catch_up(self) -> Crew:
        """Bring the workers that there are now to where the fit stands."""
        crew = self._crew = self._hire()
        crew.connect()
        self._outline: Outline = crew.ask("read", *self._reading)[0]
        if self._holds_out is not None:
            crew.ask("start", self._holds_out, self._checkpoint)
            crew.ask("advance", self._n_grown, [])
        return crew
