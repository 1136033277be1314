"""Commands and their options. Each imports its work when it runs, so that `--help` is instant."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from bosky import __version__
from bosky.cli.console import say, telling_of_warnings
from bosky.cli.flags import (
    Recipe,
    flag,
    with_data,
    with_ids,
    with_json,
    with_model,
    with_options,
    with_recipe,
    with_roles,
    with_threads,
)
from bosky.cli.paths import check_output, spooled
from bosky.data.files.options import Options, Roles

Data = tuple[str, ...]

_ON_DATA = "DATA is CSV, TSV, Parquet, xlsx or LIBSVM files, a pattern, or - for standard input."
_INTERRUPTED = 130


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="bosky %(version)s")
@click.pass_context
def app(context: click.Context) -> None:
    """Fast tree models for tables."""
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command(epilog=_ON_DATA)
@with_data
@flag("--out", "MODEL", "Where to save the model.", type=Path, required=True)
@with_recipe
@flag(
    "--holdout",
    "SHARE",
    "The rows to score on; 0 for none. Default: 0.2, but at most 10,000 rows.",
    type=click.FloatRange(0, 0.9),
)
@with_threads
@with_json
@with_options
def train(
    data: Data,
    out: Path,
    recipe: Recipe,
    holdout: float | None,
    threads: int | None,
    as_json: bool,
    options: Options,
) -> None:
    """Train a model, score it on held-out rows, and save it."""
    check_output(out, data)

    from bosky.cli.job import prepare
    from bosky.cli.train import run_train

    with spooled(data) as paths, prepare(paths, options, recipe, threads) as job:
        run_train(job, recipe, holdout, out, as_json)


@app.command(epilog=_ON_DATA)
@with_model
@with_data
@flag("--out", "FILE", "A .csv, .tsv, .jsonl or .parquet file. Default: print CSV.", type=Path)
@with_ids
@flag("--interval", "COVERAGE", "Add bounds that hold this share of true values: 0.9.", type=float)
@flag("--shap", None, "Add each column's part in the result.", is_flag=True)
@with_threads
@with_json
@with_options
def predict(
    model: str,
    data: Data,
    out: Path | None,
    ids: tuple[str, ...],
    interval: float | None,
    shap: bool,
    threads: int | None,
    as_json: bool,
    options: Options,
) -> None:
    """Predict each row, in order."""
    if out is not None and str(out) != "-":
        check_output(out, [model, *data])
    else:
        out = None

    from bosky.cli.predict import Extras, run_predict

    with spooled(data) as paths:
        run_predict(model, paths, options, Extras(ids, interval, shap), out, threads, as_json)


@app.command(epilog=_ON_DATA)
@with_model
@with_data
@with_roles
@with_threads
@with_json
@with_options
def evaluate(
    model: str, data: Data, roles: Roles, threads: int | None, as_json: bool, options: Options
) -> None:
    """Score a model on rows whose target is known."""
    from bosky.cli.judge import run_evaluate

    with spooled(data) as paths:
        run_evaluate(model, paths, options, roles, threads, as_json)


@app.command(epilog=_ON_DATA)
@with_data
@with_recipe
@flag("--folds", "N", "The number of folds.", type=click.IntRange(2), default=5, show_default=True)
@with_threads
@with_json
@with_options
def cv(
    data: Data, recipe: Recipe, folds: int, threads: int | None, as_json: bool, options: Options
) -> None:
    """Score a learner by cross-validation."""
    from bosky.cli.job import prepare
    from bosky.cli.train import run_cv

    with spooled(data) as paths, prepare(paths, options, recipe, threads) as job:
        run_cv(job, recipe, folds, as_json)


@app.command(epilog=_ON_DATA)
@with_model
@with_data
@flag("--out", "FILE.html", "Where to write the page.", type=Path, required=True)
@with_roles
@with_options
def report(model: str, data: Data, out: Path, roles: Roles, options: Options) -> None:
    """Write a page of charts on how a model does, and why."""
    check_output(out, [model, *data])

    from bosky.cli.judge import run_report

    with spooled(data) as paths:
        run_report(model, paths, options, roles, out)


@app.command()
@with_model
@with_json
def describe(model: str, as_json: bool) -> None:
    """Say what a model is, and which columns it relies on."""
    from bosky.cli.describe import run_describe

    run_describe(model, as_json)


@app.command(epilog="FILE is a .onnx file, or XGBoost's .json or .ubj.")
@with_model
@click.argument("file", type=Path)
def export(model: str, file: Path) -> None:
    """Write a model for another library."""
    check_output(file, [model])

    from bosky.model.file import load

    load(model).export(file)
    say(f"Wrote {file}.")


@app.command()
def warmup() -> None:
    """Compile every learner now, so that no later run waits."""
    from bosky.cli.warmup import run_warmup

    run_warmup()


@app.command()
@flag("--out", "MODEL", "Keep the model here.", type=click.Path(dir_okay=False, path_type=Path))
def demo(out: Path | None) -> None:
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
    except click.Abort:
        return _INTERRUPTED
    except click.ClickException as error:
        say(error.format_message())
    except MemoryError:
        say("There is not enough memory. To train on a large table, see --memory-limit.")
    except OSError as error:
        say(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ImportError, NotImplementedError, TypeError, ValueError) as error:
        say(str(error))
    return 2
