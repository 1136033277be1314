"""Works out the columns of a LightGBM model, of which its file keeps only traces."""

import json
import re
import warnings
from typing import Any

from bosky.data.schema import Column, Kind, Level, Schema
from bosky.model.formats.nodes import require

_DECLARED = re.compile(r"^\[categorical_feature: ([\d,]{1,1000000})\]", re.MULTILINE)
_CODE_RANGE = re.compile(r"\[\d{1,10}:(\d{1,10})\]")
_CODES = re.compile(r"-?\d{1,10}(?::-?\d{1,10})*+")


def read_columns(
    header: dict[str, str], tail: str, n_columns: int, listed: dict[int, list[int]]
) -> tuple[Schema, set[int]]:
    """The schema, and the columns whose levels are their codes. `listed` are those in splits."""
    names, infos = (header.get(key, "").split(" ") for key in ("feature_names", "feature_infos"))
    require(len(names) == len(infos) == n_columns, "it must name and describe each feature")
    named = names != [f"Column_{i}" for i in range(n_columns)]
    columns = [Column(name if named else f"x{i}") for i, name in enumerate(names)]
    codes = {i: set(own) for i, own in listed.items()}
    for position, info in enumerate(infos):
        if _CODES.fullmatch(info):
            codes.setdefault(position, set()).update(map(int, info.split(":")))
    levels: dict[int, Any] = {i: sorted(own - {-1}) for i, own in codes.items()}
    from_pandas = _place_levels(_read_pandas_levels(tail), tail, infos, codes)
    for position, own in (levels | from_pandas).items():
        columns[position] = Column(columns[position].name, Kind.CATEGORY, tuple(own))
    # The way through JSON checks the names and the levels.
    schema = Schema.from_json(Schema(tuple(columns), named, underscored=named).to_json())
    return schema, levels.keys() - from_pandas.keys()


def _read_pandas_levels(tail: str) -> list[list[Level]]:
    _, found, text = tail.rpartition("\npandas_categorical:")
    require(found or not text.partition("end of parameters")[2].strip(), "it is cut short")
    try:
        lists = json.loads(text) if found else None
    except (ValueError, RecursionError):
        raise ValueError("its pandas_categorical is cut short or damaged") from None
    lists = [] if lists is None else lists
    is_sound = isinstance(lists, list) and all(
        isinstance(levels, list) and all(isinstance(x, str | int | float) for x in levels)
        for levels in lists
    )
    require(is_sound, "its pandas_categorical must be lists of text or numbers")
    return list(lists)


def _place_levels(
    lists: list[list[Level]], tail: str, infos: list[str], codes: dict[int, set[int]]
) -> dict[int, list[Level]]:
    """Which column each list of levels belongs to: the file gives only their order.

    LightGBM treats an ordered pandas category as a number, and may be told to treat a number as a
    category. So the declared categories are tried first, and then any column that could hold codes.
    """
    declared = set(codes)
    if found := _DECLARED.search(tail):
        declared.update(int(text) for text in found[1].split(",") if 0 < len(text) < 10)
    needs = {position: max(own, default=-1) + 1 for position, own in codes.items()}
    for position, info in enumerate(infos):
        if position not in needs and (info == "none" or (found := _CODE_RANGE.fullmatch(info))):
            needs[position] = int(found[1]) + 1 if found and info != "none" else 0
    sizes = list(map(len, lists))
    for candidates in sorted(declared & needs.keys()), sorted(needs):
        earliest = _match(sizes, candidates, needs)
        if len(earliest) == len(lists):
            if earliest == _match(sizes[::-1], candidates[::-1], needs)[::-1]:
                return dict(zip(earliest, lists))
            break
    warnings.warn(
        "The file does not show which columns were pandas categories, so those must hold "
        "category codes, such as pandas' .cat.codes, and not values.",
        stacklevel=6,
    )
    return {}


def _match(sizes: list[int], candidates: list[int], needs: dict[int, int]) -> list[int]:
    """For each size in turn, the next candidate whose codes fit in it."""
    chosen: list[int] = []
    for position in candidates:
        if len(chosen) < len(sizes) and needs[position] <= sizes[len(chosen)]:
            chosen.append(position)
    return chosen
