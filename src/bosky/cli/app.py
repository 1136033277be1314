"""Commands and their options. Each imports its work when it runs, so that `--help` is instant."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bosky import __version__
from bosky.cli.console import say, telling_of_warnings
from bosky.cli.flags import (
    Data,
    Ids,
    Json,
    ModelFile,
    Recipe,
    Threads,
    read_options,
    read_recipe,
    read_roles,
    with_flags,
)
from bosky.cli.paths import check_output, spooled
from bosky.data.files.options import Options, Roles

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Fast tree models for tables."""
    if version:
        print(f"bosky {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
@with_flags(recipe=read_recipe, options=read_options)
def train(
    data: Data,
    *,
    out: Annotated[Path, Option(metavar="MODEL", help="Where to save the model.")],
    recipe: Recipe,
    holdout: Annotated[
        float | None,
        Option(
            min=0,
            max=0.9,
            metavar="SHARE",
            help="The rows to score on; 0 for none. Default: 0.2, but at most 10,000 rows.",
        ),
    ] = None,
    threads: Threads = None,
    as_json: Json = False,
    options: Options,
) -> None:
    """Train a model, score it on held-out rows, and save it."""
    check_output(out, data)

    from bosky.cli.job import prepare
    from bosky.cli.train import run_train

    with spooled(data) as paths, prepare(paths, options, recipe, threads) as job:
        run_train(job, recipe, holdout, out, as_json)


@app.command()
@with_flags(options=read_options)
def predict(
    model: ModelFile,
    data: Data,
    *,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .csv, .tsv, .jsonl or .parquet file. Default: print CSV."),
    ] = None,
    ids: Ids = None,
    interval: Annotated[
        float | None,
        Option(metavar="COVERAGE", help="Add bounds that hold this share of true values: 0.9."),
    ] = None,
    shap: Annotated[bool, Option("--shap", help="Add each column's part in the result.")] = False,
    threads: Threads = None,
    as_json: Json = False,
    options: Options,
) -> None:
    """Predict each row, in order."""
    if out is not None and str(out) != "-":
        check_output(out, [model, *data])
    else:
        out = None

    from bosky.cli.predict import Extras, run_predict

    with spooled(data) as paths:
        extras = Extras(tuple(ids or ()), interval, shap)
        run_predict(model, paths, options, extras, out, threads, as_json)


@app.command()
@with_flags(roles=read_roles, options=read_options)
def evaluate(
    model: ModelFile,
    data: Data,
    *,
    roles: Roles,
    threads: Threads = None,
    as_json: Json = False,
    options: Options,
) -> None:
    """Score a model on rows whose target is known."""
    from bosky.cli.judge import run_evaluate

    with spooled(data) as paths:
        run_evaluate(model, paths, options, roles, threads, as_json)


@app.command()
@with_flags(recipe=read_recipe, options=read_options)
def cv(
    data: Data,
    *,
    recipe: Recipe,
    folds: Annotated[int, Option(min=2, metavar="N", help="The number of folds.")] = 5,
    threads: Threads = None,
    as_json: Json = False,
    options: Options,
) -> None:
    """Score a learner by cross-validation."""
    from bosky.cli.job import prepare
    from bosky.cli.train import run_cv

    with spooled(data) as paths, prepare(paths, options, recipe, threads) as job:
        run_cv(job, recipe, folds, as_json)


@app.command()
@with_flags(roles=read_roles, options=read_options)
def report(
    model: ModelFile,
    data: Data,
    *,
    out: Annotated[Path, Option(metavar="FILE.html", help="Where to write the page.")],
    roles: Roles,
    options: Options,
) -> None:
    """Write a page of charts on how a model does, and why."""
    check_output(out, [model, *data])

    from bosky.cli.judge import run_report

    with spooled(data) as paths:
        run_report(model, paths, options, roles, out)


@app.command()
def describe(model: ModelFile, as_json: Json = False) -> None:
    """Say what a model is, and which columns it relies on."""
    from bosky.cli.describe import run_describe

    run_describe(model, as_json)


@app.command()
def export(
    model: ModelFile,
    file: Annotated[
        Path, Argument(metavar="FILE", help="A .onnx file, or XGBoost's .json or .ubj.")
    ],
) -> None:
    """Write a model for another library."""
    check_output(file, [model])

    from bosky.model.file import load

    load(model).export(file)
    say(f"Wrote {file}.")


@app.command()
def warmup() -> None:
    """Compile every learner now, so that no later run waits for it."""
    from bosky.cli.warmup import run_warmup

    run_warmup()


@app.command()
def demo(
    out: Annotated[Path | None, Option(help="Keep the model in this file.", dir_okay=False)] = None,
) -> None:
    """Train, score, save and reload a model on a real table."""
    if out is not None:
        check_output(out, [])

    from bosky.cli.demo import run_demo

    run_demo(out)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake is one line and status 2."""
    try:
        with telling_of_warnings():
            status = app(arguments, prog_name="bosky", standalone_mode=False) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader has had enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except typer.TyperException as error:
        say(error.format_message())
    except MemoryError:
        say("There is not enough memory. To train on a large table, see --memory-limit.")
    except OSError as error:
        say(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ImportError, NotImplementedError, TypeError, ValueError) as error:
        say(str(error))
    return 2
