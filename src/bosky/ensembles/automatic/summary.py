"""Keeps in the model what was chosen, and what the held-out rows tell of its errors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from bosky.ensembles.automatic.choices import Choices
from bosky.ensembles.automatic.race import Verdict
from bosky.ensembles.automatic.styles import OPEN_SETTINGS
from bosky.ensembles.boosting.loop import Outcome
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.boosting.settings import Settings
from bosky.model.intervals import attach_calibration, has_intervals
from bosky.model.links import LINKS


class Winner(NamedTuple):
    """A style as it was trained on all the rows."""

    name: str
    weight: float
    n_rounds: int
    settings: Settings


def record_choices(
    plan: Plan, choices: Choices, outcome: Outcome, verdict: Verdict, winners: Sequence[Winner]
) -> Outcome:
    model, metric = outcome.model, plan.schedule.metrics[-1].name
    open_names = [name for name in OPEN_SETTINGS if name in choices.open_settings]
    chosen: dict[str, Any] = {
        "derived columns": list(model.extended_schema.names[len(model.schema) :])
    }
    for winner in winners:
        own = {name: getattr(winner.settings, name) for name in open_names}
        chosen[f"{winner.name} trees"] = {"weight": winner.weight, "rounds": winner.n_rounds} | own
    if verdict.temperature != 1:
        chosen["factor on the margins"] = verdict.temperature
    chosen[f"held-out {metric}"] = verdict.score
    history = outcome.history or {
        f"held out, {trial.style.name} trees": {metric: trial.scores} for trial in verdict.trials
    }
    settings = model.details["settings"] | dict.fromkeys(open_names)  # They differ by style.
    details = {"settings": settings, "choices": chosen, "history": history}
    model = replace(model, details=model.details | details)

    table, targets, weights, margins = verdict.held_out
    if has_intervals(model) and plan.objective.name.startswith(("reg:", "count:")):
        assert margins is not None
        model = attach_calibration(model, table, LINKS[model.link](margins), targets, weights)
    best_score = verdict.score if outcome.best_score is None else outcome.best_score
    return outcome._replace(model=model, best_score=best_score)
