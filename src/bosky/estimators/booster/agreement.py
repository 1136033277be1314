"""On a cluster, each worker has learnt columns and classes from its own rows. They need one set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bosky.data.schema import Column, Kind, Schema, list_some
from bosky.data.table import read_table
from bosky.estimators.inputs import Training
from bosky.model.model import Model
from bosky.model.outputs import classes_by_output
from bosky.runtime.collective import combine, own_shard


def agree_with_workers(training: Training, X: Any, earlier: Model | None) -> Training:
    """The same rows, none of weight 0, as they would be read as a part of the whole table."""
    if not own_shard():
        return training
    sample, classes = training.sample, training.classes
    schema = _merge_schemas(combine([sample.table.schema]), earlier)
    if schema != sample.table.schema:
        sample = sample._replace(table=read_table(X, schema))
    if classes is not None and earlier is None:
        own = classes_by_output(classes)
        merged = combine(own, lambda *two: list(map(np.union1d, *two)))
        codes = [
            np.searchsorted(whole, labels).astype(np.int32)[column]
            for whole, labels, column in zip(merged, own, training.target_columns.T, strict=True)
        ]
        classes = merged if isinstance(classes, list) else merged[0]
        sample = sample._replace(targets=np.stack(codes, axis=1).reshape(sample.targets.shape))
    return training._replace(sample=sample, classes=classes)


def _merge_schemas(schemas: Sequence[Schema], earlier: Model | None) -> Schema:
    first = schemas[0]
    for schema in schemas:
        if schema.names != first.names:
            raise ValueError(
                f"The partitions of X differ in their columns: {list_some(first.names)} and "
                f"{list_some(schema.names)}."
            )
    known = earlier.schema.columns if earlier else [Column("")] * len(first)
    versions = zip(*(schema.columns for schema in schemas), strict=True)
    return replace(first, columns=tuple(map(_merge_column, versions, known)))


def _merge_column(versions: Sequence[Column], known: Column) -> Column:
    """A worker without a value may be wrong about the kind. Reading finds any true conflict."""
    if with_levels := [column for column in versions if column.levels]:
        new = set().union(*(column.levels for column in with_levels)).difference(known.levels)
        return with_levels[0]._replace(levels=known.levels + tuple(sorted(new)))
    column = min(versions, key=lambda one: (one.is_category, one.kind is Kind.NUMBER))
    origins = sorted(one.origin for one in versions if one.origin) or [0]
    return column._replace(origin=origins[len(origins) // 2])
