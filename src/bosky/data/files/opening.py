"""Opens a path or a pattern of files, to train on or to apply a model to."""

import glob
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from bosky.data.files.columns import ANY_SPELLING, FileColumn, KnownColumn, NewColumn
from bosky.data.files.delimited import Delimited
from bosky.data.files.disputes import Judge
from bosky.data.files.libsvm import LibsvmReader, is_libsvm
from bosky.data.files.names import Names
from bosky.data.files.options import Options, Roles
from bosky.data.files.parquet import Parquet
from bosky.data.files.reader import TableReader
from bosky.data.files.source import Source, note, open_bytes
from bosky.data.files.workbook import Workbook
from bosky.data.levels import as_levels
from bosky.data.schema import Column, Kind, Schema
from bosky.data.values import Array

Reader = TableReader | LibsvmReader
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls.
_HEAD_BYTES = 2**16


def open_for_training(paths: Paths, roles: Roles, options: Options, n_threads: int = 1) -> Reader:
    """Every column without a role is a feature, of the type that its cells show."""
    files = find_files(paths)
    if is_libsvm(_read_head(files[0])):
        return LibsvmReader(files, roles, None)
    sources = _open_sources(files, options, [*roles.names, *options.text, *options.numbers])
    first = sources[0]
    names = Names(first.names, first.path)
    roles = names.find_roles(roles)
    if roles.target is not None and roles.names.count(roles.target) > 1:
        raise ValueError(f"Column {roles.target!r} is the target, so it can have no other role.")
    taken = set(roles.names)
    features = [name for name in first.names if name not in taken]
    if not features:
        raise ValueError(f"{first.path} has no column left to learn from. Check --separator.")

    spellings: dict[str | None, Sequence[str]] = {
        roles.target: [spelling for spelling in ANY_SPELLING if spelling != "boolean"],
        roles.query: (),
    }
    spellings |= dict.fromkeys(map(names.find, options.text), ())
    columns: dict[str, FileColumn] = {
        name: NewColumn(name, spellings.get(name, ANY_SPELLING), options.missing, first.is_typed)
        for name in [*features, *filter(None, roles[:3])]
    }
    for name in filter(columns.__contains__, map(names.find, options.numbers)):
        columns[name] = KnownColumn(Column(name), options.missing)
    judge = Judge(options, first.separator, {})
    return TableReader(sources, columns, features, roles, judge, n_threads)


def open_for_model(
    paths: Paths,
    schema: Schema,
    classes: Array | None,
    trained: Mapping[str, Any],
    roles: Roles,
    options: Options,
    n_threads: int = 1,
) -> Reader:
    """The features are the schema's. `trained` is what `record_reading` gave in training, or {}."""
    files = find_files(paths)
    if is_libsvm(_read_head(files[0])):
        return LibsvmReader(files, roles, len(schema))
    sources = _open_sources(files, options, [*schema.names, *roles.names])
    for source in sources:
        _name_by_position(source, schema, trained, roles)
    first = sources[0]
    names = Names(first.names, first.path)
    features = names.find_all(schema.names, "the model")
    roles = names.find_roles(_inherit_roles(roles, trained, names))

    known = dict(zip(features, schema.columns))
    if roles.weight is not None:
        known.setdefault(roles.weight, Column(roles.weight))
    if roles.query is not None:
        known.setdefault(roles.query, Column(roles.query, Kind.CATEGORY))
    if roles.target is not None:
        levels = () if classes is None else tuple(as_levels(classes))
        known[roles.target] = Column(roles.target, Kind.CATEGORY if levels else Kind.NUMBER, levels)
    missing = [*options.missing, *trained.get("missing", ())]
    columns: dict[str, FileColumn] = {
        name: KnownColumn(column, missing) for name, column in known.items()
    }
    judge = Judge(options, first.separator, trained)
    return TableReader(sources, columns, features, roles, judge, n_threads)


def record_reading(reader: Reader, options: Options) -> dict[str, Any]:
    """What a model keeps of its training file, as `details["file"]`, once that has been read."""
    return {**reader.roles._asdict(), "missing": options.missing, **reader.record()}


def find_files(paths: Paths) -> list[Path]:
    """The files that paths or patterns name. Those of a pattern are in order of name and number."""
    if not isinstance(paths, str | os.PathLike):
        if not paths:
            raise ValueError("The list of files is empty.")
        return [file for path in paths for file in find_files(path)]
    path = Path(paths)
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Name a file, or a pattern such as '{path}/*.csv'.")
    found = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not (files := sorted(filter(Path.is_file, found), key=_natural_order)):
        raise ValueError(f"There is no file {path}.")
    return files


def _inherit_roles(roles: Roles, trained: Mapping[str, Any], names: Names) -> Roles:
    """Add the ids of training that the file has; and to a target, its weight and query."""
    ids = roles.ids or tuple(filter(names.get, trained.get("ids", ())))
    inherited = {
        role: trained[role]
        for role in ("weight", "query")
        if roles.target and not getattr(roles, role) and names.get(trained.get(role) or "")
    }
    return roles._replace(ids=ids, **inherited)


def _natural_order(path: Path) -> list[Any]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(path)))]


def _read_head(path: Path) -> bytes:
    try:
        with open_bytes(path) as stream:
            return bytes(stream.read(_HEAD_BYTES))
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror or error}.") from None


def _open_sources(files: list[Path], options: Options, expected: Collection[str]) -> list[Source]:
    sources: list[Source] = []
    for path in files:
        head = _read_head(path)
        if head.startswith(_WORKBOOKS):
            sources.append(Workbook(path, options, expected))
        elif options.sheet is not None:
            raise ValueError(f"--sheet is for spreadsheets, and {path} is none.")
        elif head.startswith(b"PAR1\x15"):
            sources.append(Parquet(path))
        else:
            sources.append(Delimited(path, options, expected))
        if sources[-1].is_typed != sources[0].is_typed:
            raise ValueError(f"{files[0]} and {path} are not of one kind.")
    return sources


def _name_by_position(
    source: Source, schema: Schema, trained: Mapping[str, Any], roles: Roles
) -> None:
    """If either table has no names, give the source those of training, going by its width."""
    names = Names(source.names, source.path)
    was_named = schema.named and trained.get("header", True)
    if source.has_header and (was_named or all(map(names.get, schema.names))):
        return
    everything = trained.get("columns", schema.names)
    layouts = [everything, [n for n in everything if n != trained.get("target")], schema.names]
    layout = next((own for own in layouts if len(own) == len(source.names)), None)
    if layout is None:  # Perhaps the rest are the columns that the user has named.
        taken = {names.find(name) for name in roles.names}
        if len(source.names) - len(taken) != len(schema):
            raise ValueError(
                f"{source.path} has {len(source.names)} columns, but the model has {len(schema)}, "
                "and there are no names to match them by. If the file has a header, pass --header."
            )
        features = iter(schema.names)
        layout = [name if name in taken else next(features) for name in source.names]
    if source.has_header or was_named:
        note(f"The columns of {source.path} are matched to the model's by position.")
    source.names = list(layout)
