"""Early stopping."""

import math
from abc import ABC, abstractmethod
from collections import deque

from bosky.objectives.metrics import Metric


class Stopper(ABC):
    """Follows a score from round to round."""

    def __init__(self, metric: Metric, patience: int, tolerance: float = 0.0) -> None:
        self._metric, self._patience, self._tolerance = metric, patience, tolerance
        self._n_seen = 0
        self.n_rounds = 0  # To keep.
        self.score = math.nan  # Of the last of those.

    def update(self, score: float) -> bool:
        """Take the next round's score, and say whether to stop."""
        if math.isnan(score):
            raise ValueError(
                f"The metric {self._metric.name!r} is NaN on the validation rows, so it cannot "
                "choose the number of rounds."
            )
        self._n_seen += 1
        return self._judge(score)

    @abstractmethod
    def _judge(self, score: float) -> bool: ...

    def _improvement(self, old: float, new: float) -> float:
        return new - old if self._metric.higher_is_better else old - new


class BestRound(Stopper):
    """Keeps the rounds up to the last that beat the best by over `tolerance` of its score."""

    _zero = 0.0  # The first score takes its place, for a metric that has no natural one.

    def _judge(self, score: float) -> bool:
        if not self.n_rounds and self._metric.has_arbitrary_zero:
            self._zero = score
        size = abs(self.score - self._zero)
        least = self._tolerance * size if math.isfinite(size) else 0.0
        if not self.n_rounds or self._improvement(self.score, score) > least:
            self.n_rounds, self.score = self._n_seen, score
        return self._n_seen - self.n_rounds >= self._patience


class Plateau(Stopper):
    """scikit-learn's rule, which keeps every round.

    It stops at one that beats none of the `patience` before it by more than `tolerance`.
    """

    def __init__(self, metric: Metric, patience: int, tolerance: float) -> None:
        super().__init__(metric, patience, tolerance)
        self._recent: deque[float] = deque(maxlen=patience)

    def _judge(self, score: float) -> bool:
        self.n_rounds, self.score = self._n_seen, score
        is_flat = not any(self._improvement(old, score) > self._tolerance for old in self._recent)
        self._recent.append(score)
        return is_flat and self._n_seen > self._patience
