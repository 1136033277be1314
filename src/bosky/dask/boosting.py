"""Second-order boosting on a cluster."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from distributed import Client

from bosky.dask.crew import Crew
from bosky.dask.partitions import Partitioned
from bosky.dask.remote import RemoteBooster
from bosky.data.streams.part import Part
from bosky.ensembles.boosting.holdout import MIN_HELD_OUT_ROWS, UNVALIDATED_ROUNDS
from bosky.ensembles.boosting.loop import best_of, boost, run_rounds
from bosky.estimators.booster.automatic_parameters import refuse_choices
from bosky.estimators.booster.continuation import read_init_model
from bosky.estimators.booster.parameters import read_schedule
from bosky.model.model import Model
from bosky.objectives.cox import Cox

# The first three need the rows in one order: by a column's values, within a node, or by time.
REFUSED = {
    "tree_method": "exact",
    "proposal": "local",
    "objective": Cox.name,
    "multi_strategy": "multi_output_tree",
}


def fit_booster(
    client: Client, estimator: Any, training: Part, validation: Sequence[Part], init_model: Any
) -> None:
    earlier = read_init_model(init_model)
    _check_distributable(estimator, earlier)
    rows = Partitioned(client, training, "")
    sets = [Partitioned(client, part, f" of eval_set[{i}]") for i, part in enumerate(validation)]
    recipe = copy.copy(estimator)  # Callbacks stay with the client, and so does an earlier fit.
    recipe.__dict__ = estimator.get_params(deep=False) | {"callbacks": None}
    # A model does not say what weights DART's trees had in earlier rounds.
    can_resume = estimator.booster != "dart"

    hire = partial(Crew, client, rows, sets)
    with RemoteBooster(hire, (recipe, earlier, rows.n_rows), can_resume) as booster:
        outline = booster.read()
        schedule = read_schedule(estimator, outline.objective)
        if (best := schedule.follow_best_round()) and not sets:
            n_rounds = min(UNVALIDATED_ROUNDS, schedule.most_rounds)
            if outline.n_held_out >= MIN_HELD_OUT_ROWS:
                trial = schedule.for_trial(0.4)
                booster.start(trial, 1, holds_out=True)
                run_rounds("Choosing the rounds", booster, trial, best, None)
                n_rounds = best.n_rounds
            schedule = replace(schedule, n_rounds=n_rounds)
        booster.start(schedule, len(sets), holds_out=False)
        outcome = boost(booster, schedule, best if sets else None, None)
        outcome = outcome._replace(best_score=best_of(best))
        estimator._keep_outcome(outcome, outline.extent, cluster_=booster.describe())


def _check_distributable(estimator: Any, earlier: Model | None) -> None:
    refuse_choices(estimator, "bosky.dask")
    refused = [
        f"{name}={one!r}" for name, one in REFUSED.items() if getattr(estimator, name) == one
    ]
    if estimator.folds is not None:
        refused.append("folds")
    if earlier and earlier.forest.width > 1:
        refused.append("init_model, whose leaves hold a value for every class,")
    if refused:
        raise ValueError(f"{refused[0]} cannot be distributed. Try bosky.scan instead.")
