"""The parameters that say how much a booster may choose for itself."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bosky.ensembles.automatic.choices import Choices
from bosky.ensembles.automatic.fit import EFFORTS
from bosky.ensembles.automatic.styles import OPEN_SETTINGS
from bosky.ensembles.boosting.folds import Fold
from bosky.ensembles.boosting.holdout import ENOUGH_QUERIES, ENOUGH_ROWS, N_FOLDS
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.boosting.settings import Settings
from bosky.estimators.booster.splitting import read_folds
from bosky.estimators.checks import check_choice
from bosky.estimators.inputs import Training
from bosky.model.model import Model
from bosky.objectives.objective import Objective
from bosky.runtime.arguments import check_integer

DEFAULT_EFFORT, MAX_EFFORT = 2, 3
_COLUMN_SHARES = "colsample_bytree", "colsample_bylevel", "colsample_bynode"


def read_effort(given: Any, init_model: Any) -> int:
    if given.derived_columns not in (None, False, True):
        raise TypeError(f"derived_columns must be True, False or None: {given.derived_columns!r}.")
    if init_model is not None:
        refuse_choices(given, "init_model")
        return 0
    if given.effort is None:
        is_asked = isinstance(given.n_estimators, str) or given.derived_columns
        return DEFAULT_EFFORT if is_asked else 0
    effort = check_integer("effort", given.effort, 0, MAX_EFFORT)
    if given.derived_columns and not effort:
        raise ValueError("derived_columns=True needs an effort above 0.")
    return effort


def refuse_choices(given: Any, subject: str) -> None:
    for name in "effort", "derived_columns":
        if getattr(given, name):
            raise ValueError(
                f"{subject} trains with the settings as given, so {name} must be None."
            )


def read_leaves(
    given: Any, settings: Settings, objective: Objective, effort: int, earlier: Model | None
) -> Settings:
    """Decide whether a leaf holds a value for every class."""
    obstacles = {
        "fewer than three classes": objective.link != "softmax" or objective.n_outputs < 3,
        "a custom objective": callable(given.objective),
        "monotone_constraints": settings.monotone_constraints,
        "booster='dart'": settings.dropout,
        "num_parallel_tree": settings.num_parallel_tree > 1,
    }
    obstacle = next((name for name, is_there in obstacles.items() if is_there), None)
    if given.multi_strategy is None:
        is_wanted = earlier.forest.width > 1 if earlier else effort > 0
        return replace(settings, has_vector_leaves=is_wanted and not obstacle)
    strategies = ["one_output_per_tree", "multi_output_tree"]
    is_vector = check_choice("multi_strategy", given.multi_strategy, strategies) == strategies[1]
    if is_vector and obstacle:
        raise ValueError(f"multi_strategy='multi_output_tree' does not work with {obstacle}.")
    return replace(settings, has_vector_leaves=is_vector)


def read_choices(given: Any, plan: Plan, training: Training, effort: int, groups: Any) -> Choices:
    folds = []
    if given.folds is not None or groups is not None:
        if plan.validation or not (effort or plan.schedule.follow_best_round()):
            reason = "eval_set does the judging" if plan.validation else "nothing is left to choose"
            raise ValueError(f"folds and groups have no effect, since {reason}.")
        if given.folds is None:
            folds = _hold_out_groups(plan, training, effort, groups)
        else:
            folds = read_folds(plan, training, given.folds, groups)
    fixed = {name for name in OPEN_SETTINGS if getattr(given, name) is not None}
    if any(getattr(given, name) is not None for name in _COLUMN_SHARES):
        fixed.update(_COLUMN_SHARES)
    if plan.settings.max_leaves:
        fixed.add("max_depth")
    return Choices(
        effort=effort,
        open_settings=frozenset(OPEN_SETTINGS) - fixed,
        derives_columns=given.derived_columns is None or bool(given.derived_columns),
        folds=folds,
    )


def _hold_out_groups(plan: Plan, training: Training, effort: int, groups: Any) -> list[Fold]:
    """As many of the folds as it takes to hold out enough rows, and enough groups."""
    n_groups, labels = N_FOLDS, np.asarray(groups)
    if labels.shape == (training.n_given_rows,):  # Or else `read_folds` refuses them.
        n_groups = len(set(labels[training.rows].tolist()))
    if n_groups < 2:
        raise ValueError("groups has only one label, so no rows can be held out.")
    n_folds, targets = min(N_FOLDS, n_groups), plan.training.targets
    has_strata = plan.classes is not None and targets.ndim == 1
    if has_strata and np.unique(targets, return_counts=True)[1].min() < n_folds:
        # A class cannot reach every fold, so all of them judge.
        from sklearn.model_selection import GroupKFold  # Slow to import.

        splitter = GroupKFold(n_folds, shuffle=True, random_state=plan.settings.seed % 2**32)
        return read_folds(plan, training, splitter, groups)
    folds = read_folds(plan, training, n_folds, groups)
    enough_rows = EFFORTS[effort].held_out_rows if effort else ENOUGH_ROWS
    share = max(enough_rows / len(training.rows), ENOUGH_QUERIES / n_groups)
    return folds[: math.ceil(N_FOLDS * share)]
