"""The parameters that say how much a booster may choose for itself."""

from typing import Any

from bosky.ensembles.automatic.choices import EFFORTS, Choices
from bosky.ensembles.automatic.styles import OPEN_SETTINGS
from bosky.ensembles.boosting.folds import Fold
from bosky.ensembles.boosting.holdout import ENOUGH_ROWS
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.boosting.settings import Settings
from bosky.estimators.booster.fold_parameters import hold_out_groups, read_folds
from bosky.estimators.checks import check_choice
from bosky.estimators.inputs import Training
from bosky.model.model import Model
from bosky.objectives.objective import Objective
from bosky.runtime.arguments import check_integer

DEFAULT_EFFORT, MAX_EFFORT = 2, 3
_COLUMN_SHARES = "colsample_bytree", "colsample_bylevel", "colsample_bynode"


def read_effort(estimator: Any, init_model: Any) -> int:
    if estimator.derived_columns not in (None, False, True):
        raise TypeError(
            f"derived_columns must be True, False or None: {estimator.derived_columns!r}."
        )
    if init_model is not None:
        refuse_choices(estimator, "init_model")
        return 0
    if estimator.effort is None:
        is_asked = isinstance(estimator.n_estimators, str) or estimator.derived_columns
        return DEFAULT_EFFORT if is_asked else 0
    effort = check_integer("effort", estimator.effort, 0, MAX_EFFORT)
    if estimator.derived_columns and not effort:
        raise ValueError("derived_columns=True needs an effort above 0.")
    return effort


def refuse_choices(estimator: Any, subject: str) -> None:
    for name in "effort", "derived_columns":
        if getattr(estimator, name):
            raise ValueError(
                f"{subject} trains with the settings as given, so {name} must be None."
            )


def wants_vector_leaves(
    estimator: Any, settings: Settings, objective: Objective, effort: int, earlier: Model | None
) -> bool:
    """Whether a leaf is to hold a value for every class."""
    obstacles = {
        "fewer than three classes": objective.link != "softmax" or objective.n_outputs < 3,
        "a custom objective": callable(estimator.objective),
        "monotone_constraints": settings.monotone_constraints,
        "booster='dart'": settings.dropout,
        "num_parallel_tree": settings.num_parallel_tree > 1,
    }
    obstacle = next((name for name, is_there in obstacles.items() if is_there), None)
    if estimator.multi_strategy is None:
        is_wanted = earlier.forest.width > 1 if earlier else effort > 0
        return is_wanted and not obstacle
    strategies = ["one_output_per_tree", "multi_output_tree"]
    is_vector = (
        check_choice("multi_strategy", estimator.multi_strategy, strategies) == strategies[1]
    )
    if is_vector and obstacle:
        raise ValueError(f"multi_strategy='multi_output_tree' does not work with {obstacle}.")
    return is_vector


def read_judging_folds(
    estimator: Any, plan: Plan, training: Training, effort: int, groups: Any
) -> list[Fold]:
    """Those that follow from `folds` and `groups`. Without either, the fit deals its own."""
    if estimator.folds is None and groups is None:
        return []
    if plan.validation or not (effort or plan.schedule.follow_best_round()):
        reason = "eval_set does the judging" if plan.validation else "nothing is left to choose"
        raise ValueError(f"folds and groups have no effect, since {reason}.")
    if estimator.folds is not None:
        return read_folds(plan, training, estimator.folds, groups)
    enough_rows = EFFORTS[effort].held_out_rows if effort else ENOUGH_ROWS
    return hold_out_groups(plan, training, groups, enough_rows)


def read_choices(estimator: Any, plan: Plan, effort: int, folds: list[Fold]) -> Choices:
    fixed = {name for name in OPEN_SETTINGS if getattr(estimator, name) is not None}
    if any(getattr(estimator, name) is not None for name in _COLUMN_SHARES):
        fixed.update(_COLUMN_SHARES)
    if plan.settings.max_leaves:
        fixed.add("max_depth")
    return Choices(
        effort=EFFORTS[effort],
        open_settings=frozenset(OPEN_SETTINGS) - fixed,
        derives_columns=estimator.derived_columns is None or bool(estimator.derived_columns),
        folds=folds,
    )
