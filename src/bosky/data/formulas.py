"""What a model works out for each block of rows that it predicts: codes, and derived columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.absence import STORED_ZERO
from bosky.data.cells import Cells, read_column
from bosky.data.derived import MAX_SOURCES, Derived
from bosky.data.deriving import Recipes, derive, write_recipes
from bosky.data.lookups import Lookups, Pairs, build_lookups, look_up
from bosky.data.schema import Column, Schema
from bosky.data.values import EXACT_INTEGERS
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import reinterpret

_AS_IT_IS = -1


class Formulas(NamedTuple):
    n_columns: int  # Of the table. Any further column is derived.
    recipes: Recipes
    # For each column, or for none: the table of `codes` that turns its numbers into codes.
    code_table: NDArray[np.int64]
    codes: Lookups


NO_FORMULAS = Formulas(
    2**62, write_recipes((), Schema(())), np.zeros(0, np.int64), build_lookups(())
)


def write_formulas(schema: Schema, derived: Sequence[Derived]) -> tuple[Formulas, Schema]:
    """The formulas, and the schema to read tables by. In it, categories of numbers are numbers."""
    recoded = [position for position in schema.converted if _has_exact_levels(schema, position)]
    code_table = np.full(len(schema) if recoded else 0, _AS_IT_IS, np.int64)
    code_table[recoded] = np.arange(len(recoded))
    columns, tables = list(schema.columns), []
    for position in recoded:
        levels = np.array(columns[position].levels, np.float64) + 0.0
        codes = np.arange(float(len(levels)))
        if schema.absent_is_missing:  # A stored 0 of a sparse matrix arrives as its stand-in.
            codes = np.append(codes, codes[levels == 0])
            levels = np.append(levels, levels[levels == 0] + STORED_ZERO)
        tables.append(Pairs(levels.view(np.int64), codes, columns[position].unseen_code))
        columns[position] = Column(columns[position].name)
    recipes = write_recipes(derived, schema)
    formulas = Formulas(len(schema), recipes, code_table, build_lookups(tables))
    return formulas, replace(schema, columns=tuple(columns)) if recoded else schema


def _has_exact_levels(schema: Schema, position: int) -> bool:
    """Whether the levels are numbers to which no other number is rounded in float64."""
    column = schema.columns[position]
    if column.temporal_levels or not column.levels:
        return False
    return all(not isinstance(x, str) and abs(x) < EXACT_INTEGERS for x in column.levels)


@kernel
def is_recoded(formulas: Formulas, column: int) -> bool:
    return bool(len(formulas.code_table) and formulas.code_table[column] != _AS_IT_IS)


@kernel
def code_of(formulas: Formulas, column: int, number: float) -> float:
    # Adding zero turns -0.0 into 0.0.
    code = look_up(formulas.codes, formulas.code_table[column], reinterpret(number + 0.0, np.int64))
    return code if number == number else number


@kernel
def read_input(
    cells: Cells,
    formulas: Formulas,
    column: int,
    start: int,
    n_rows: int,
    numbers: NDArray[np.float64],
) -> None:
    """Fill `numbers[MAX_SOURCES, :n_rows]` with a column as trees see it. The rest is scratch."""
    recipes, index = formulas.recipes, column - formulas.n_columns
    for place in range(recipes.n_sources[index] if index >= 0 else 1):
        source = recipes.sources[index, place] if index >= 0 else column
        out = numbers[place if index >= 0 else MAX_SOURCES][:n_rows]
        read_column(cells, source, start, out)
        if is_recoded(formulas, source):
            for row in range(n_rows):
                out[row] = code_of(formulas, source, out[row])
    if index >= 0:
        derive(recipes, index, numbers, numbers[MAX_SOURCES][:n_rows])
