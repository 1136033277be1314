"""Training that goes on from an earlier model: `init_model`."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from bosky.data.levels import learn_levels
from bosky.data.matching import find_categorical, match_columns
from bosky.data.schema import list_some
from bosky.data.source import read_source
from bosky.data.table import Table, read_table
from bosky.ensembles.boosting.settings import Settings
from bosky.estimators.base import TreeEstimator
from bosky.model.file import load
from bosky.model.model import Model
from bosky.model.obedience import find_unordered, mixes_groups
from bosky.objectives.objective import Objective


def read_init_model(init_model: Any) -> Model | None:
    if isinstance(init_model, TreeEstimator):
        return init_model._model
    if isinstance(init_model, str | os.PathLike):
        return load(init_model)
    if isinstance(init_model, Model | None):
        return init_model
    raise TypeError(
        "init_model must be a fitted bosky estimator, a bosky.Model or the path of a model file, "
        f"not {type(init_model).__name__}."
    )


def read_with_new_levels(
    X: Any, earlier: Model, *, missing: float, categorical_features: Any, rows: Any = None
) -> Table:
    """Read X by the earlier model's columns, with any new levels after those that it knows."""
    schema, source = earlier.schema, read_source(X)
    table, position_of = read_table(X, schema), match_columns(source, schema)
    if missing == missing and missing != schema.missing:
        raise ValueError(
            f"missing is {missing}, but init_model has {schema.missing}. XGBoost's files do not "
            f"record it, so open one with bosky.load(path, missing={missing})."
            if "xgboost" in earlier.details
            else f"missing is {missing}, but init_model was trained with {schema.missing}."
        )
    declared, columns = find_categorical(categorical_features, source), list(schema.columns)
    if numeric := [
        column.name
        for column, position in zip(columns, position_of.tolist(), strict=True)
        if position in declared and not column.is_category
    ]:
        raise ValueError(f"categorical_features has numbers of init_model: {list_some(numeric)}.")
    for i, column in enumerate(columns):
        if column.is_category and not column.is_open:
            found = learn_levels(source.column(position_of[i]).take(rows).hide(schema.missing))
            columns[i] = column._replace(levels=tuple(dict.fromkeys(column.levels + found)))
    if columns != list(schema.columns):
        table = read_table(X, replace(schema, columns=tuple(columns)))
    return table if rows is None else table.take(rows)


def check_same_task(earlier: Model, has_classes: bool) -> None:
    if has_classes != (earlier.classes is not None):
        kinds = ("regressor", "classifier") if has_classes else ("classifier", "regressor")
        raise ValueError("init_model is a {}, but this estimator is a {}.".format(*kinds))


def check_can_continue(earlier: Model, objective: Objective, settings: Settings) -> None:
    if (earlier.link, earlier.n_outputs) != (objective.link, objective.n_outputs):
        name = earlier.details.get("objective")
        raise ValueError(
            f"init_model has {earlier.n_outputs} output(s) and the {earlier.link} link, but "
            f"{objective.name!r} needs {objective.n_outputs} and the {objective.link} link."
            + (f" init_model was trained with objective={name!r}." if name else "")
        )
    width = objective.n_outputs if settings.has_vector_leaves else 1
    per_round = objective.n_outputs // width * settings.num_parallel_tree
    if earlier.trees_per_round != per_round or earlier.forest.width != width:
        raise ValueError(
            f"init_model has {earlier.trees_per_round} tree(s) a round, with "
            f"{earlier.forest.width} value(s) a leaf, but these settings give {per_round}, with "
            f"{width}. Check num_parallel_tree and multi_strategy."
        )
    score = settings.base_score
    if score is not None and not np.allclose(earlier.base_margin, objective.margin_of(score)):
        raise ValueError(f"base_score is {score}, but init_model starts from another.")
    _check_constraints(earlier, settings)


def _check_constraints(earlier: Model, settings: Settings) -> None:
    """They are a promise about the whole model, which new trees cannot keep for the old ones."""
    directions, groups = settings.monotone_constraints, settings.interaction_constraints
    if directions and (columns := find_unordered(earlier, directions)):
        raise ValueError(
            f"monotone_constraints cannot hold for {list_some(columns)}: "
            "the trees of init_model were not grown under them."
        )
    if groups and mixes_groups(earlier, groups):
        raise ValueError("interaction_constraints cannot hold: the trees of init_model break them.")
