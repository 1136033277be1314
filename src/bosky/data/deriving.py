"""Works out derived columns. `derive` is the one formula, for training and for serving."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.cells import Cells, read_column
from bosky.data.derived import MAX_SOURCES, OPERATIONS, Derived, check_derived, extend_schema
from bosky.data.lookups import Lookups, Pairs, build_lookups, look_up
from bosky.data.schema import Schema
from bosky.data.table import Table
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team
from bosky.runtime.vectors import select

_DIFFERENCE, _SUM, _PRODUCT, _RATIO, _MONTH, _DAY, _WEEKDAY, _HOUR, _LOOKUP = range(len(OPERATIONS))
_DAY_SECONDS = 86_400
_ERA_DAYS = 146_097  # 400 years, after which dates and weekdays repeat.
_EPOCH_IN_ERA = 135_080  # Days from 1600-03-01 to 1970-01-01. A leap day ends such a year.
_STRIP_ROWS = 1024


class Recipes(NamedTuple):
    """Derived columns as kernels see them. Each array has a row for each."""

    operation: NDArray[np.int64]
    n_sources: NDArray[np.int64]
    sources: NDArray[np.int64]  # (derived, MAX_SOURCES)
    bases: NDArray[np.int64]  # Of each source's digit in a lookup's key.
    origin: NDArray[np.int64]  # The first source's, in seconds within an era.
    lookups: Lookups


class _Extension(NamedTuple):
    columns: NDArray[np.float64]  # (derived, stored rows)
    operands: NDArray[np.float64]  # (workers, MAX_SOURCES + 1, _STRIP_ROWS)


def write_recipes(derived: Sequence[Derived], schema: Schema) -> Recipes:
    """`derived` must have been checked."""
    sources, bases = np.zeros((2, len(derived), MAX_SOURCES), np.int64)
    for index, one in enumerate(derived):
        for place, column in enumerate(one.columns):
            sources[index, place] = column
            bases[index, place] = len(schema.columns[column].levels) + 1
    origins = [schema.columns[one.columns[0]].origin for one in derived]
    return Recipes(
        operation=np.array([OPERATIONS.index(one.operation) for one in derived], np.int64),
        n_sources=np.array([len(one.columns) for one in derived], np.int64),
        sources=sources,
        bases=bases,
        origin=np.array([origin % (_ERA_DAYS * _DAY_SECONDS) for origin in origins], np.int64),
        lookups=build_lookups([Pairs(one.keys, one.values, one.default) for one in derived]),
    )


def extend_table(table: Table, derived: Sequence[Derived], n_threads: int = 1) -> Table:
    """The table with the derived columns after its own, as float64 numbers."""
    if not derived:
        return table
    derived = check_derived(derived, table.schema)
    extension = _Extension(
        columns=np.zeros((len(derived), table.n_stored_rows)),
        operands=np.empty((n_threads, MAX_SOURCES + 1, _STRIP_ROWS)),
    )
    with Team(n_threads) as team:
        recipes = write_recipes(derived, table.schema)
        team.bind(_extend, table.cells, recipes, extension).run(-(-table.n_rows // _STRIP_ROWS))
    return table.append(extend_schema(table.schema, derived), extension.columns.T)


@task
def _extend(strip: int, worker: int, cells: Cells, recipes: Recipes, extension: _Extension) -> None:
    start, operands = strip * _STRIP_ROWS, extension.operands[worker]
    out = operands[MAX_SOURCES][: cells.n_rows - start]
    for index in range(len(recipes.operation)):
        for place in range(recipes.n_sources[index]):
            read_column(cells, recipes.sources[index, place], start, operands[place][: len(out)])
        derive(recipes, index, operands, out)
        for i in range(len(out)):
            row = cells.rows[start + i] if len(cells.rows) else start + i
            extension.columns[index, row] = out[i]


@kernel
def derive(
    recipes: Recipes, index: int, operands: NDArray[np.float64], out: NDArray[np.float64]
) -> None:
    """Fill `out` with a derived column, from the cells of its sources: `operands[source, row]`."""
    operation, a, b = recipes.operation[index], operands[0], operands[1]
    if operation <= _SUM:
        sign = 1.0 if operation == _SUM else -1.0
        for row in range(len(out)):
            out[row] = a[row] + sign * b[row]
    elif operation <= _RATIO:
        for row in range(len(out)):
            # Adding 0 turns -0 into 0, which is all that a sparse matrix or a file can say.
            out[row] = a[row] * b[row] if operation == _PRODUCT else a[row] / (b[row] + 0.0)
    elif operation == _LOOKUP:
        for row in range(len(out)):
            key = 0
            for place in range(recipes.n_sources[index]):
                code = operands[place, row]
                key = key * recipes.bases[index, place] + int(select(code == code, code + 1, 0.0))
            out[row] = look_up(recipes.lookups, index, key)
    else:
        for row in range(len(out)):
            out[row] = _read_calendar(operation, a[row], recipes.origin[index])


@kernel
def _read_calendar(operation: int, cell: float, origin: int) -> float:
    if not abs(cell) < 2.0**62:
        return np.nan
    whole = np.floor(cell)
    seconds = int(whole) + origin
    days = seconds // _DAY_SECONDS
    if operation == _HOUR:
        return float((seconds - days * _DAY_SECONDS + (cell - whole)) / 3600)
    if operation == _WEEKDAY:
        return float((days + 3) % 7)  # 1970 began on a Thursday.
    # In quarter days, a century lasts _ERA_DAYS and a year 1461. From March, months average 153/5.
    in_century = (4 * (days + _EPOCH_IN_ERA) + 3) % _ERA_DAYS // 4
    in_year = (4 * in_century + 3) % 1461 // 4
    fifths = 5 * in_year + 2
    return float((fifths // 153 + 2) % 12 + 1 if operation == _MONTH else fifths % 153 // 5 + 1)
