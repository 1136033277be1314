"""Early stopping."""

import math

from bosky.objectives.metrics import Metric


class BestRound:
    """Follows a score from round to round."""

    def __init__(self, metric: Metric, patience: int, tolerance: float = 0.0) -> None:
        """A round is the new best if it beats the old by more than `tolerance` of its score."""
        self._metric, self._patience, self._tolerance = metric, patience, tolerance
        self._n_seen = 0
        self.n_rounds = 0
        self.score = math.nan

    def update(self, score: float) -> bool:
        """Take the next round's score, and say whether patience has run out."""
        if math.isnan(score):
            raise ValueError(
                f"The metric {self._metric.name!r} is NaN on the validation rows, so it cannot "
                "choose the number of rounds."
            )
        self._n_seen += 1
        improvement = score - self.score if self._metric.higher_is_better else self.score - score
        least = self._tolerance * abs(self.score) if math.isfinite(self.score) else 0.0
        if not self.n_rounds or improvement > least:
            self.n_rounds, self.score = self._n_seen, score
        return self._n_seen - self.n_rounds >= self._patience
