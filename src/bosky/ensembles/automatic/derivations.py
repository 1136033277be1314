"""Which columns to derive from single columns, and which to hide from the trees."""

from collections.abc import Sequence
from typing import NamedTuple

from bosky.data.derived import CALENDAR
from bosky.data.schema import Kind
from bosky.ensembles.automatic.recipes import COUNT, EFFECT, Recipe
from bosky.ensembles.automatic.slopes import MAX_OUTPUTS
from bosky.ensembles.boosting.plan import Plan

# Trees choose sets of levels by the very rows that they then fit, which overfits many levels.
MAX_NATIVE_LEVELS, MIN_ROWS_PER_LEVEL = 32, 10
ID_LEVELS_PER_ROW = 0.9


class Derivations(NamedTuple):
    hidden: Sequence[int] = ()  # Categories that the trees see only through derived columns.
    singles: Sequence[Recipe] = ()  # For every style.
    pairs: Sequence[Recipe] = ()  # For the styles that see them.
    crowded: Sequence[int] = ()  # Those of the hidden that have many rows for each level.


def hide_ids(plan: Plan) -> Derivations:
    """Derive nothing, but keep trees from memorising rows by categories that hardly repeat."""
    table = plan.training.table
    most_levels = max(MAX_NATIVE_LEVELS, ID_LEVELS_PER_ROW * table.n_rows)
    return Derivations(
        [i for i, own in enumerate(table.schema.columns) if len(own.levels) > most_levels]
    )


def derive_from_singles(plan: Plan) -> Derivations:
    """Calendar parts of dates, and statistics in place of categories of many levels."""
    table, hidden, recipes = plan.training.table, [], []
    most_crowded = max(3, table.n_rows // MIN_ROWS_PER_LEVEL)
    for i, column in enumerate(table.schema.columns):
        if column.kind is Kind.DATETIME and is_unconstrained(plan, i):
            recipes += [Recipe(part, (i,)) for part in CALENDAR]
        elif len(column.levels) > min(MAX_NATIVE_LEVELS, most_crowded):
            hidden.append(i)
            recipes += list_statistics(plan, (i,))
    crowded = [i for i in hidden if len(table.schema.columns[i].levels) <= most_crowded]
    return Derivations(hidden, recipes, crowded=crowded)


def list_statistics(plan: Plan, columns: tuple[int, ...]) -> list[Recipe]:
    outputs = range(min(plan.objective.n_outputs, MAX_OUTPUTS))
    return [Recipe(COUNT, columns), *(Recipe(EFFECT, columns, output) for output in outputs)]


def is_unconstrained(plan: Plan, column: int) -> bool:
    directions = plan.settings.monotone_constraints
    return not (directions and directions[column])
