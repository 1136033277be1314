"""`bosky evaluate` and `bosky report`."""

from pathlib import Path

import numpy as np

from bosky.cli.applying import find_record, open_table
from bosky.cli.console import progress, say, show_json
from bosky.cli.examples import Examples, read_examples
from bosky.cli.scores import find_task, number_classes, predict_for_scoring, score, show_scores
from bosky.data.files.opening import Reader
from bosky.data.files.options import Batch, Options, Roles
from bosky.data.files.reader import join_columns
from bosky.data.levels import as_levels
from bosky.data.schema import list_some
from bosky.model.explain.summary import count
from bosky.model.file import load
from bosky.model.model import Model
from bosky.runtime.team import count_threads


def run_evaluate(
    path: str, paths: list[str], options: Options, roles: Roles, threads: int | None, as_json: bool
) -> None:
    model, n_threads = load(path), count_threads(threads)
    reader = _open_with_target(model, paths, options, roles, n_threads)
    parts = []  # With the predictions in place of the columns, which need not be kept.
    with progress("Predicting", "rows") as advance:
        for batch in reader.batches():
            parts.append(batch._replace(X=predict_for_scoring(model, batch.X, n_threads)))
            advance(len(parts[-1].X))
    examples = read_examples(_join(parts), reader.roles)
    _find_known_labels(model, examples, reader.roles, "They count as wrongly predicted.")
    scores, task, n_rows = score(model, examples.X, examples), find_task(model), len(examples.y)
    if as_json:
        facts = {"task": task, "target": reader.roles.target, "rows": n_rows}
        show_json(facts | {"scores": scores.model, "baseline": scores.baseline})
    else:
        show_scores(f"On {count(n_rows, 'row')}", task, scores)


def run_report(path: str, paths: list[str], options: Options, roles: Roles, out: Path) -> None:
    from bosky.plot.page import report

    model = load(path)
    reader = _open_with_target(model, paths, options, roles, count_threads(None))
    examples = read_examples(reader.read(), reader.roles)
    is_known = _find_known_labels(model, examples, reader.roles, "Their rows are left out.")
    if not is_known.all():
        examples = examples.take(np.flatnonzero(is_known))
    title = f"{Path(path).name} on {', '.join(Path(name).name for name in paths[:3])}"
    report(model, examples.X, examples.y, out, title=title, sample_weight=examples.weights)
    say(f"Wrote {out}.")


def _open_with_target(
    model: Model, paths: list[str], options: Options, roles: Roles, n_threads: int
) -> Reader:
    roles = roles._replace(target=roles.target or find_record(model).get("target"))
    reader = open_table(model, paths, options, roles, n_threads)
    if reader.roles.target is None:
        raise ValueError("The model does not know the name of its target: give it with --target.")
    return reader


def _join(parts: list[Batch]) -> Batch:
    predictions, targets, weights, queries, _ = zip(*parts)
    target, weight, query = map(join_columns, (targets, weights, queries))
    return Batch(np.concatenate(predictions), target, weight, query, {})


def _find_known_labels(model: Model, examples: Examples, roles: Roles, fate: str) -> np.ndarray:
    if model.classes is None or isinstance(model.classes, list):
        return np.ones(len(examples.y), bool)
    is_known = number_classes(model, examples.y) < len(model.classes)
    if not is_known.all():
        strangers = examples.y.filter(~is_known).unique().to_pylist()
        finding = (
            f"Column {roles.target!r} has labels that training did not: {list_some(strangers)}. "
            f"The classes are {list_some(as_levels(model.classes))}."
        )
        if not is_known.any():
            raise ValueError(finding)
        say(f"{finding} {fate}")
    return is_known
