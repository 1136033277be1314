"""Commands and their options. Each imports its work when it runs, so that `--help` is instant."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from bosky import __version__

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Fast tree models for tables."""
    if version:
        print(f"bosky {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(help="Keep the model in this file.", dir_okay=False)
    ] = None,
) -> None:
    """Train, score, save and reload a model on a real table."""
    if out is not None and not out.parent.is_dir():
        raise ValueError(f"cannot write {out}: there is no folder {out.parent}")

    from bosky.cli.demo import run_demo

    run_demo(out)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake is one line and status 2."""
    try:
        return app(arguments, prog_name="bosky", standalone_mode=False) or 0
    except typer.TyperException as error:
        message = error.format_message()
    except (OSError, TypeError, ValueError) as error:
        message = str(error)
    print("bosky:", *message.splitlines(), file=sys.stderr)
    return 2
