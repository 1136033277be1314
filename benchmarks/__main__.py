"""Measure bosky beside the installed peers, and print Markdown. Needs Linux."""

import argparse
import json
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from time import perf_counter

from benchmarks.machine import describe_machine
from benchmarks.markdown import table
from benchmarks.options import MODULES, Options, installed_libraries, matches

# Each package here is a suite, with three functions:
#   list_cases(options) -> {name: case}
#   measure(name, case, options) -> yields records, which are dicts fit for JSON
#   report(records) -> Markdown
SUITES = {
    found.name: import_module(f"benchmarks.{found.name}")
    for found in pkgutil.iter_modules([str(Path(__file__).parent)])
    if found.ispkg
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    installed = installed_libraries()
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="folder of real tables, with a datasets.json")
    add(
        "--cases",
        nargs="+",
        default=["*"],
        metavar="PATTERN",
        help="as in 'boosting/1M*' '*/forest'",
    )
    add("--threads", nargs="+", type=positive, default=[1, 2], metavar="N", help="default: 1 2")
    add("--libraries", nargs="+", choices=installed, default=installed, help="default: all")
    add("--repeats", type=positive, metavar="N", help="runs to time; default: fewer when slow")
    add("--json", type=Path, metavar="FILE", help="write every measurement here, as it is made")
    add("--list", action="store_true", help="name the chosen cases and exit")
    return parser


def choose_cases(options: Options) -> list[tuple[str, str, object]]:
    """The suite, name and description of each case that a pattern matches."""
    cases = [
        (suite, name, case)
        for suite, module in SUITES.items()
        for name, case in module.list_cases(options).items()
    ]
    for pattern in options.cases:
        if not any(matches(pattern, suite, name) for suite, name, _ in cases):
            raise ValueError(f"no case matches {pattern!r}; --list names them")
    return [
        (suite, name, case)
        for suite, name, case in cases
        if any(matches(pattern, suite, name) for pattern in options.cases)
    ]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser()
    given = parser.parse_args(arguments)
    options = Options(given.data, given.cases, given.threads, given.libraries, given.repeats)
    results = {"machine": describe_machine(), "suites": {}}

    def save() -> None:
        if given.json:
            given.json.write_text(json.dumps(results, indent=1))

    try:
        cases = choose_cases(options)
        if given.list:
            print("\n".join(f"{suite}/{name}" for suite, name, _ in cases))
            return
        save()
    except (OSError, ValueError) as error:
        parser.error(str(error))

    print("# Benchmarks\n")
    print(table(["Machine", ""], results["machine"].items()), end="\n\n")
    if options.data is None:
        print("The real tables are skipped: give their folder with --data.\n")
    if absent := sorted(set(MODULES) - set(installed_libraries())):
        print(f"Not installed: {', '.join(absent)}.\n")

    start = perf_counter()
    for number, (suite, name, case) in enumerate(cases, start=1):
        minutes = (perf_counter() - start) / 60
        print(f"[{number}/{len(cases)}, {minutes:.1f} min] {suite}/{name}", file=sys.stderr)
        for record in SUITES[suite].measure(name, case, options):
            results["suites"].setdefault(suite, []).append(record)
            save()
    for suite, records in results["suites"].items():
        print(SUITES[suite].report(records), end="\n\n")


if __name__ == "__main__":
    main()
