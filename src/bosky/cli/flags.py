"""The arguments and flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

import click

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
    settings: tuple[str, ...]
    seed: int
    memory_limit: str | None


Decorator = Callable[[Any], Any]


def flag(names: str, metavar: str | None, text: str, **more: Any) -> Decorator:
    """`names` may add to the flag the keyword that the command takes it by."""
    return click.option(*names.split(), metavar=metavar, help=text, **more)


def gather(keyword: str, *flags: Decorator) -> Callable[[Callable[..., Any]], Decorator]:
    """Make a function of these flags into a decorator, which passes a command its result."""

    def decorate(read: Callable[..., Any], command: Any) -> Any:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            own = {name: given.pop(name) for name in inspect.signature(read).parameters}
            command(**given, **{keyword: read(**own)})

        return functools.reduce(lambda inner, add: add(inner), reversed(flags), run)

    return lambda read: functools.partial(decorate, read)


def _choose_from(names: type[StrEnum]) -> Any:
    return click.Choice(list(map(str, names)))


with_data = click.argument("data", nargs=-1, required=True)
with_model = click.argument("model")
with_json = flag("--json as_json", None, "Write the results as JSON.", is_flag=True)
with_threads = flag("--threads", "N", "Default: all processors.", type=click.IntRange(1))
with_ids = flag("--id ids", "COLUMN", "An identifier, to copy beside predictions.", multiple=True)
_ROLES = (
    flag("--target", "COLUMN", "The column to predict: a name, a position from 1, or 'last'."),
    flag("--weight", "COLUMN", "The weight of each row."),
    flag("--query", "COLUMN", "The query or group of each row."),
)


@gather("roles", *_ROLES)
def with_roles(target: str | None, weight: str | None, query: str | None) -> Roles:
    return Roles(target, weight, query)


@gather(
    "recipe",
    *_ROLES,
    with_ids,
    flag("--ignore ignored", "COLUMN", "A column not to learn from.", multiple=True),
    flag("--task", None, "Default: inferred from the target.", type=_choose_from(Task)),
    flag("--learner", None, "Default: boost.", type=_choose_from(Learner), default="boost"),
    flag("--set settings", "KEY=VALUE", "A parameter of the learner.", multiple=True),
    flag("--seed", "N", "For random draws.", type=click.IntRange(0, 2**32 - 1), default=0),
    flag("--memory-limit", "SIZE", "Such as 2GB. The rest goes to scratch files."),
)
def with_recipe(
    target: str | None,
    weight: str | None,
    query: str | None,
    ids: tuple[str, ...],
    ignored: tuple[str, ...],
    task: str | None,
    learner: str,
    settings: tuple[str, ...],
    seed: int,
    memory_limit: str | None,
) -> Recipe:
    roles = Roles(target, weight, query, ids, ignored)
    return Recipe(
        roles, Task(task) if task else None, Learner(learner), settings, seed, memory_limit
    )


@gather(
    "options",
    flag("--separator", "CHARACTER", "Between cells, or 'tab' or 'space'."),
    flag("--encoding", "NAME", "Such as cp1252 or utf-16.", default="utf-8", show_default=True),
    flag("--header/--no-header", None, "Whether the columns have names.", default=None),
    flag("--skip", "N", "The rows above the header.", type=int),
    flag("--no-quotes", None, 'Read " as any other letter.', is_flag=True),
    flag("--sheet", "NAME", "Default: the first."),
    flag("--decimal", ".|,", "The decimal mark, where 1,234 leaves doubt."),
    flag("--dates", "dmy|mdy|ymd", "The order, where 3/4/2024 leaves doubt."),
    flag("--missing", "TEXT", "One more spelling of a missing value.", multiple=True),
    flag("--text", "COLUMN", "A column of categories, taken as written.", multiple=True),
    flag("--number numbers", "COLUMN", "A column of numbers, though like 007.", multiple=True),
)
def with_options(
    separator: str | None,
    encoding: str,
    header: bool | None,
    skip: int | None,
    no_quotes: bool,
    sheet: str | None,
    decimal: str | None,
    dates: str | None,
    missing: tuple[str, ...],
    text: tuple[str, ...],
    numbers: tuple[str, ...],
) -> Options:
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(separator or "", separator)
    decimal = {"point": ".", "comma": ","}.get(decimal or "", decimal)
    layout = separator, encoding, not no_quotes, header, skip, sheet
    return Options(*layout, decimal, dates and dates.lower(), missing, text, numbers)
