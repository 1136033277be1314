"""What the user has left for bosky to choose, and how hard it tries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bosky.ensembles.boosting.folds import Fold


class Effort(NamedTuple):
    n_styles: int
    held_out_rows: int  # Folds are added until they hold out this many.
    n_pairs: int
    n_votes: int
    # The final rate is lowered until a member has about this many rounds, but by at most `slowing`.
    n_rounds: int
    slowing: float


EFFORTS = {
    1: Effort(n_styles=1, held_out_rows=500, n_pairs=12, n_votes=1, n_rounds=100, slowing=1.5),
    2: Effort(n_styles=4, held_out_rows=600, n_pairs=20, n_votes=4, n_rounds=300, slowing=2),
    3: Effort(n_styles=6, held_out_rows=20_000, n_pairs=32, n_votes=8, n_rounds=2000, slowing=4),
}


@dataclass(frozen=True, kw_only=True)
class Choices:
    effort: Effort
    open_settings: frozenset[str]  # Those that the user left at None.
    derives_columns: bool
    folds: Sequence[Fold]  # Empty if bosky is to deal its own.
