"""What the grower shares with its searches."""

from typing import NamedTuple, Protocol

from bosky.growing.newton.batch import Batch
from bosky.growing.newton.columns import Columns
from bosky.growing.newton.nodes import Tree
from bosky.growing.newton.rows import Rows
from bosky.growing.newton.rules import Rules
from bosky.runtime.loop import Step


class Growth(NamedTuple):
    tree: Tree
    batch: Batch
    rows: Rows
    columns: Columns
    rules: Rules


class Finder(Protocol):
    """Searches some of the features, which it has divided into *tiles*."""

    n_tiles: int

    def bind(self, growth: Growth) -> list[Step]:
        """The steps that fill its tiles of `batch.candidates`."""
