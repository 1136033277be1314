"""Copies scans to scratch files, so that the usual fit can read them within a memory limit."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from bosky.data.streams.part import Part, Stream
from bosky.data.table import learn_table
from bosky.data.targets import learn_labels


def find_scan(parts: Sequence[Part]) -> Stream | None:
    """The first one, whose memory limit holds for the whole fit."""
    return next((part.X for part in parts if isinstance(part.X, Stream)), None)


def store_scans(
    first: Stream, training: Part, eval_sets: Sequence[Part], has_classes: bool
) -> tuple[Part, list[Part], dict[str, Any]]:
    """The same rows with no scan among them; and how the files were read, for `Model.details`."""
    stored = _store(training, "the scan", None)
    reading = training.X.reading if isinstance(training.X, Stream) else {}
    like_model = None
    if any(isinstance(part.X, Stream) and part.X.reads_files for part in eval_sets):
        # Validation files are read as the coming model would read them.
        with first.within_limit():
            classes = learn_labels(stored.y, len(stored.y))[0] if has_classes else None
            schema = learn_table(stored.X).schema
        like_model = SimpleNamespace(schema=schema, classes=classes, details={"file": reading})
    stored_sets = [_store(part, f"eval_set[{i}]", like_model) for i, part in enumerate(eval_sets)]
    return stored, stored_sets, {"file": reading} if reading else {}


def _store(part: Part, subject: str, like_model: Any) -> Part:
    if not isinstance(part.X, Stream):
        return part
    for name, value in zip(Part._fields[1:], part[1:]):
        if value is not None:
            raise ValueError(f"With a scan, {name} must come from its own columns or batches.")
    stored = part.X.store(like_model)
    if stored.y is None:
        raise ValueError(f"Name the target of {subject}, or give it batches (X, y).")
    return stored
