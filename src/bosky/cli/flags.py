"""The arguments and flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from bosky.data.files.options import Options, Roles


class Learner(StrEnum):
    BOOST = "boost"
    CART = "cart"
    FOREST = "forest"
    EXTRA_TREES = "extra-trees"
    BAGGING = "bagging"
    ADABOOST = "adaboost"
    GBDT = "gbdt"


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"
    RANKING = "ranking"


class Recipe(NamedTuple):
    """What to learn, and how."""

    roles: Roles
    task: Task | None
    learner: Learner
    settings: list[str]
    seed: int
    memory_limit: str | None


def _flag(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text, show_default=False)


Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        help="CSV, TSV, Parquet, xlsx or LIBSVM files, a pattern, or - for standard input.",
    ),
]
ModelFile = Annotated[str, Argument(metavar="MODEL", help="A saved model.")]
Json = Annotated[bool, Option("--json", help="Write the results as JSON.")]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="Default: all processors.")]
Target = Annotated[
    str | None,
    _flag("--target", "COLUMN", "The column to predict: a name, a position from 1, or 'last'."),
]
Weight = Annotated[str | None, _flag("--weight", "COLUMN", "The weight of each row.")]
Query = Annotated[str | None, _flag("--query", "COLUMN", "The query or group of each row.")]
Ids = Annotated[
    list[str] | None, _flag("--id", "COLUMN", "An identifier, to copy beside the predictions.")
]


def read_recipe(
    target: Target = None,
    task: Annotated[Task | None, Option(help="Default: inferred from the target.")] = None,
    learner: Annotated[Learner, Option(help="The kind of model.")] = Learner.BOOST,
    settings: Annotated[
        list[str] | None, _flag("--set", "KEY=VALUE", "A parameter of the learner.")
    ] = None,
    ignored: Annotated[
        list[str] | None, _flag("--ignore", "COLUMN", "A column not to learn from.")
    ] = None,
    ids: Ids = None,
    weight: Weight = None,
    query: Query = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="For random draws.")] = 0,
    memory_limit: Annotated[
        str | None, _flag("--memory-limit", "SIZE", "Such as 2GB. The rest goes to scratch files.")
    ] = None,
) -> Recipe:
    roles = Roles(target, weight, query, tuple(ids or ()), tuple(ignored or ()))
    return Recipe(roles, task, learner, settings or [], seed, memory_limit)


def read_roles(target: Target = None, weight: Weight = None, query: Query = None) -> Roles:
    return Roles(target, weight, query)


def read_options(
    separator: Annotated[
        str | None, _flag("--separator", "CHARACTER", "Between cells, or 'tab' or 'space'.")
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="Such as cp1252 or utf-16.")] = "utf-8",
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the columns have names.")
    ] = None,
    skip: Annotated[int | None, _flag("--skip", "N", "The rows above the header.")] = None,
    no_quotes: Annotated[bool, Option("--no-quotes", help='Read " as any other letter.')] = False,
    sheet: Annotated[str | None, _flag("--sheet", "NAME", "Default: the first.")] = None,
    decimal: Annotated[
        str | None, _flag("--decimal", ".|,", "The decimal mark, where 1,234 leaves doubt.")
    ] = None,
    dates: Annotated[
        str | None, _flag("--dates", "dmy|mdy|ymd", "The order, where 3/4/2024 leaves doubt.")
    ] = None,
    missing: Annotated[
        list[str] | None, _flag("--missing", "TEXT", "One more spelling of a missing value.")
    ] = None,
    text: Annotated[
        list[str] | None, _flag("--text", "COLUMN", "A column of categories, taken as written.")
    ] = None,
    numbers: Annotated[
        list[str] | None,
        _flag("--number", "COLUMN", "A column of numbers, though they look like 007."),
    ] = None,
) -> Options:
    return Options(
        separator={"tab": "\t", r"\t": "\t", "space": " "}.get(separator or "", separator),
        encoding=encoding,
        quotes=not no_quotes,
        header=header,
        skip=skip,
        sheet=sheet,
        decimal={"point": ".", "comma": ","}.get(decimal or "", decimal),
        dates=dates and dates.lower(),
        missing=tuple(missing or ()),
        text=tuple(text or ()),
        numbers=tuple(numbers or ()),
    )


def with_flags(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Any]:
    """Give a command the flags of each function, and pass it the result under that keyword."""

    def decorate(command: Callable[..., None]) -> Any:
        flags = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @functools.wraps(command)
        def run(**given: Any) -> None:
            results = {
                name: group(**{flag: given.pop(flag) for flag in flags[name]})
                for name, group in groups.items()
            }
            command(**given, **results)

        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for parameter in (flags[name].values() if name in flags else [own])
        ]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
