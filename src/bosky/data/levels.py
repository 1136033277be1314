"""Learns the levels of a category, and matches values to them."""

from itertools import repeat

import numpy as np

from bosky.data.from_numpy import to_text
from bosky.data.measures import measure
from bosky.data.schema import Kind, Level
from bosky.data.values import Array, Values


def distinct_values(values: Values) -> Array:
    """The values that occur, sorted, in their own dtype."""
    present = values.present()
    if present.dtype.kind == "O":  # Several times quicker than NumPy's sort of objects.
        return np.array(sorted(set(present.tolist())), dtype=object)
    return _sorted_distinct(present)


def as_levels(array: Array) -> list[Level]:
    """Python values that are equal when the cells mean the same, whatever their dtype."""
    levels: list[Level]
    match array.dtype.kind:
        case "M":
            # "auto" writes the shortest exact text, so the unit leaves no trace.
            days = array if np.datetime_data(array.dtype)[0] not in "YMW" else array.astype("M8[D]")
            levels = np.datetime_as_string(days, unit="auto").tolist()
        case "m" | "f":
            levels = [int(x) if x.is_integer() else x for x in measure(array).tolist()]
        case "S":
            levels = list(map(to_text, array.tolist()))
        case _:
            levels = array.tolist()
    return levels


def learn_levels(values: Values) -> tuple[Level, ...]:
    return tuple(dict.fromkeys(as_levels(distinct_values(values))))


def encode(values: Values, levels: tuple[Level, ...], unseen: float = np.nan) -> Array:
    """The position in `levels` of each row's value, `unseen` if it has none, or NaN if missing."""
    if values.kind is not Kind.CATEGORY:
        # Leave Python only the distinct values to look up.
        values = _factorize(values)
    code_of = dict(zip(levels, range(len(levels))))
    found = map(code_of.get, as_levels(values.array), repeat(unseen))
    dtype = np.float32 if len(levels) <= 2**24 else np.float64
    return values.spread(np.fromiter(found, dtype, len(values.array)))


def _factorize(values: Values) -> Values:
    array = values.array
    if array.dtype.kind == "O":
        return values
    distinct = _sorted_distinct(array[array == array])
    codes = np.searchsorted(distinct, array)  # NaN and NaT sort last.
    codes[codes == len(distinct)] = -1
    factorized = Values(values.kind, distinct, codes)
    return factorized if values.codes is None else factorized.look_up(values.codes)


def _sorted_distinct(array: Array) -> Array:
    # `np.unique` hashes where it can, which takes longer than NumPy's vectorised sort.
    ordered = np.sort(array)
    is_first = np.ones(len(ordered), dtype=bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]
