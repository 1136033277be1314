"""Fits to scans: the usual fit, on a copy of the rows in scratch files, within a memory limit."""

import inspect
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, TypeVar

from sklearn.base import is_classifier

from bosky.data.streams.part import FOR_VALIDATION, Part, Stream
from bosky.data.table import learn_table
from bosky.data.targets import learn_labels
from bosky.estimators.inputs import one_each, read_pairs

Estimator = TypeVar("Estimator", bound=Any)


def has_scan(X: Any, eval_set: Any) -> bool:
    return any(isinstance(one, Stream) for one in (X, *_list_sets(eval_set)))


def fit_to_scans(estimator: Estimator, arguments: dict[str, Any]) -> Estimator:
    """`arguments` holds all those of `estimator.fit`. The first scan sets the limit."""
    accepted = inspect.signature(estimator.fit).parameters
    arguments = {name: arguments[name] for name in accepted}
    X, sets = arguments["X"], _list_sets(arguments["eval_set"])
    first = next(one for one in (X, *sets) if isinstance(one, Stream))
    training = Part(**{name: arguments.get(name) for name in Part._fields})
    if isinstance(X, Stream):
        training = _read(X, training, "the scan", None)

    with first.within_limit():
        reading = X.reading if isinstance(X, Stream) else {}
        has_files = any(isinstance(one, Stream) and one.reads_files for one in sets)
        known = _describe_training(training, reading, estimator) if has_files else None
    lists = {
        name: one_each(arguments.get(plural), plural, len(sets))
        for name, plural in FOR_VALIDATION.items()
    }
    validation = []
    for i, one in enumerate(sets):
        others = {name: values[i] for name, values in lists.items()}
        if isinstance(one, Stream):
            validation.append(_read(one, Part(one, **others), f"eval_set[{i}]", known))
        else:
            validation.append(Part(*read_pairs([one])[0], **others))

    if "qid" not in accepted and any(part.qid is not None for part in (training, *validation)):
        raise ValueError(f"The scan has queries, which {type(estimator).__name__} cannot use.")
    arguments |= training._asdict() | {"eval_set": [part[:2] for part in validation]}
    for name, plural in FOR_VALIDATION.items():
        arguments[plural] = [getattr(part, name) for part in validation]
    with first.within_limit():
        estimator.fit(**{name: arguments[name] for name in accepted})
    # The new model is also a copy, which holds on to no scratch file.
    model = estimator.model_
    estimator.model_ = replace(
        model, details=model.details | ({"file": reading} if reading else {})
    )
    return estimator


def _list_sets(eval_set: Any) -> list[Any]:
    if isinstance(eval_set, Stream):
        return [eval_set]
    if isinstance(eval_set, list | tuple) and any(isinstance(one, Stream) for one in eval_set):
        return list(eval_set)
    pairs = read_pairs(eval_set)
    return [pair[0] if isinstance(pair[0], Stream) and pair[1] is None else pair for pair in pairs]


def _read(rows: Stream, given: Part, subject: str, known: Any) -> Part:
    for name, value in zip(Part._fields[1:], given[1:]):
        if value is not None:
            raise ValueError(f"With a scan, {name} must come from its own columns or batches.")
    stored = rows.store(known)
    if stored.y is None:
        raise ValueError(f"Name the target of {subject}, or give it batches (X, y).")
    return stored


def _describe_training(training: Part, reading: dict[str, Any], estimator: Any) -> Any:
    """As much of the coming model as a reader needs, to read validation files alike."""
    classes = learn_labels(training.y, len(training.y))[0] if is_classifier(estimator) else None
    schema = learn_table(training.X).schema
    return SimpleNamespace(schema=schema, classes=classes, details={"file": reading})
