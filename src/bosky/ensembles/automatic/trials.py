"""Trains one style on all the folds together, until its held-out score stops improving."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bosky.ensembles.automatic.designs import Design
from bosky.ensembles.automatic.styles import Style, apply_style, start_style
from bosky.ensembles.boosting.callbacks import Round
from bosky.ensembles.boosting.folds import MeanOfBoosters
from bosky.ensembles.boosting.loop import run_rounds
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.boosting.stopping import BestRound
from bosky.model.links import Floats
from bosky.objectives.metrics import Metric
from bosky.runtime.team import Team

# A style stops once rounds whose learning rates add up to this have not improved its score.
PATIENCE = 3.0
TOLERANCE = 3e-4
MOST_PROGRESS = 200.0  # Rounds times the learning rate.
HOPELESS_GAP, LEAST_ROUNDS = 0.06, 50


class Trial(NamedTuple):
    style: Style
    n_rounds: int
    scores: list[float]  # After each round.
    # For the held-out rows of all the folds, as (outputs, rows).
    start: Floats
    steps: Floats  # What the trees add to it.


class _BestMargins(BestRound):
    """Keeps the held-out margins of the best round."""

    def __init__(self, metric: Metric, patience: int, tolerance: float, live: list[Floats]) -> None:
        super().__init__(metric, patience, tolerance)
        self._live, self.margins = live, np.hstack(live)

    def _judge(self, score: float) -> bool:
        must_stop = super()._judge(score)
        if self.n_rounds == self._n_seen:
            np.concatenate(self._live, axis=1, out=self.margins)
        return must_stop


def try_style(
    team: Team,
    plan: Plan,
    designs: Sequence[Design],
    style: Style,
    open_settings: frozenset[str],
    rivals: Sequence[Trial],
) -> Trial:
    """Each design is a fold, with one validation sample."""
    boosters = [start_style(team, design, style, open_settings) for design in designs]
    settings = apply_style(designs[0], style, open_settings)
    # A vector tree serves only one mix of the classes.
    rate = settings.learning_rate / (3 if settings.has_vector_leaves else 1)
    schedule, metric = plan.schedule, plan.schedule.metrics[-1]
    live, best = [booster.margins[1] for booster in boosters], None
    if schedule.n_rounds is None or schedule.patience:
        patience = schedule.patience or math.ceil(min(max(PATIENCE / rate, 10), 1000))
        best = _BestMargins(metric, patience, TOLERANCE * min(1, 5 * rate), live)
    n_rounds = schedule.n_rounds or math.ceil(min(MOST_PROGRESS / rate, schedule.most_rounds))
    callbacks = [partial(_is_outrun, metric, rivals)] if best and rivals else []
    schedule = replace(schedule, n_rounds=n_rounds, callbacks=callbacks)
    history = run_rounds(
        f"Trying {style.name} trees", MeanOfBoosters(boosters), schedule, best, None
    )
    scores = history["validation_0"][metric.name]

    starts = []
    for booster, design in zip(boosters, designs, strict=True):
        (sample,) = design.plain.validation
        given = booster.base_margin if sample.margins is None else sample.margins
        starts.append(np.broadcast_to(given, booster.margins[1].T.shape).T)
    start, margins = np.hstack(starts), best.margins if best else np.hstack(live)
    return Trial(style, best.n_rounds if best else len(scores), scores, start, margins - start)


def _is_outrun(metric: Metric, rivals: Sequence[Trial], finished: Round) -> bool:
    """Whether a rival was far better after as many rounds, and has nearly finished by then."""
    score, sign = finished.scores["validation_0"][metric.name], -1 if metric.higher_is_better else 1
    for rival in rivals:
        if finished.number >= max(rival.n_rounds / 2, LEAST_ROUNDS):
            theirs = rival.scores[min(finished.number, rival.n_rounds) - 1]
            scale = abs(theirs - rival.scores[0]) if metric.has_arbitrary_zero else abs(theirs)
            if sign * (score - theirs) > HOPELESS_GAP * scale:
                return True
    return False
