"""From `eval_set`, and the lists that go with it, to samples that follow the training rows."""

from typing import Any

from bosky.data.streams.part import FOR_VALIDATION, Part, Stream
from bosky.data.table import read_table
from bosky.data.targets import read_margins, read_weights, split_outputs
from bosky.ensembles.sample import Sample
from bosky.estimators.targets import TargetReader, find_weighted_rows, read_outputs


def list_eval_sets(
    eval_set: Any, weight_sets: Any = None, margin_sets: Any = None, qid_sets: Any = None
) -> list[Part]:
    """Put each pair (X, y), or scan, together with its entries in the other lists."""
    pairs, lists = _list_pairs(eval_set), [weight_sets, margin_sets, qid_sets]
    for name, values in zip(FOR_VALIDATION.values(), lists, strict=True):
        if not (values is None or (_is_list(values) and len(values) == len(pairs))):
            raise ValueError(
                f"{name} must be a list of {len(pairs)}: one entry for each pair in eval_set."
            )
    return [
        Part(X, y, *(values and values[i] for values in lists)) for i, (X, y) in enumerate(pairs)
    ]


def read_eval_set(
    part: Part,
    index: int,
    training: Sample,
    classes: Any,
    n_outputs: int = 1,
    read_targets: TargetReader | None = None,
) -> Sample:
    """Read `eval_set[index]` by the columns and classes of training, without rows of weight 0."""
    if training.margins is not None and part.base_margin is None:
        raise ValueError(f"Training has a base_margin, so base_margin_eval_set[{index}] must too.")
    try:
        table = read_table(part.X, training.table.schema)
    except (TypeError, ValueError) as error:
        raise type(error)(f"In eval_set[{index}]: {error}") from None
    n_rows, name = table.n_rows, f"y of eval_set[{index}]"
    if not n_rows:
        raise ValueError(f"eval_set[{index}] has no rows.")
    weights = read_weights(part.sample_weight, f"sample_weight_eval_set[{index}]", n_rows)
    rows = find_weighted_rows(weights)
    if read_targets:
        targets = read_targets(part.y, name, n_rows)
    else:
        outputs = split_outputs(part.y, name, n_rows) if training.targets.ndim == 2 else [part.y]
        if len(outputs) != (n_columns := training.targets[0].size):
            raise ValueError(f"{name} must have {n_columns} columns, as y has.")
        targets = read_outputs(outputs, name, n_rows, classes, rows)
    margins = read_margins(part.base_margin, f"base_margin_eval_set[{index}]", n_rows, n_outputs)
    sample = Sample(table, targets, weights, margins)
    return sample if rows is None else sample.take(rows)


def _list_pairs(eval_set: Any) -> list[Any]:
    if eval_set is None:
        return []
    entries = eval_set if _is_list(eval_set) else [eval_set]
    pairs = [(entry, None) if isinstance(entry, Stream) else entry for entry in entries]
    if all(map(_is_pair, pairs)):
        return pairs
    if _is_pair(eval_set):
        return [eval_set]
    raise TypeError("eval_set must be a pair (X, y), or a list of such pairs.")


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _is_pair(value: Any) -> bool:
    return _is_list(value) and len(value) == 2
