"""What the user has left for bosky to choose."""

from collections.abc import Sequence
from dataclasses import dataclass

from bosky.ensembles.boosting.folds import Fold


@dataclass(frozen=True, kw_only=True)
class Choices:
    effort: int  # From 1 to 3.
    open_settings: frozenset[str]
    derives_columns: bool
    folds: Sequence[Fold]  # Empty if bosky is to deal its own.
