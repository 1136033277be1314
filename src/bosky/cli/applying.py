"""Opens a table as a saved model's training table was opened."""

from typing import Any

from bosky.data.files.opening import Reader, open_for_model
from bosky.data.files.options import Options, Roles
from bosky.model.model import Model


def find_record(model: Model) -> dict[str, Any]:
    """Empty unless the model was trained from a file."""
    record = model.details.get("file")
    return record if isinstance(record, dict) else {}


def open_table(
    model: Model, paths: list[str], options: Options, roles: Roles, n_threads: int
) -> Reader:
    if options.text or options.numbers:
        raise ValueError("--text and --number are for training: the model has settled the types.")
    classes = None if isinstance(model.classes, list) else model.classes
    return open_for_model(
        paths, model.schema, classes, find_record(model), roles, options, n_threads
    )
