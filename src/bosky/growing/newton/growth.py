"""What the grower shares with its searches."""

from typing import NamedTuple, Protocol

from bosky.growing.newton.batch import Batch
from bosky.growing.newton.columns import Columns
from bosky.growing.newton.nodes import Tree
from bosky.growing.newton.rows import Rows
from bosky.growing.newton.rules import Rules


class Growth(NamedTuple):
    tree: Tree
    batch: Batch
    rows: Rows
    columns: Columns
    rules: Rules


class Finder(Protocol):
    """Searches some of the features, which it has divided into *tiles*."""

    n_tiles: int

    def bind(self, growth: Growth) -> None: ...

    def find(self, n_parents: int, n_builds: int) -> None:
        """Fill its tiles of `batch.candidates`, for the parents' children or else for the root."""
