"""The rows on which choices are made: folds, and samples of a table that is large."""

from typing import NamedTuple

import numpy as np

from bosky.binning.reading import copy_columns, resolve_rows
from bosky.data.layout import Layout
from bosky.data.table import Table
from bosky.ensembles.automatic.choices import Choices
from bosky.ensembles.boosting.holdout import deal_folds
from bosky.ensembles.boosting.newton_booster import weigh_classes
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.draws import generator
from bosky.ensembles.sample import Sample
from bosky.runtime.team import Team

MAX_RACE_ROWS = 100_000


class Split(NamedTuple):
    kept: Sample
    held_out: Sample


def split_for_race(team: Team, plan: Plan, choices: Choices) -> tuple[Sample, list[Split]]:
    """All the held-out rows, in the order of the folds; and the folds, if a race can be judged."""
    if plan.schedule.n_rounds == 0:
        return plan.training, []
    if plan.validation:
        judge = plan.validation[-1]
        return judge, [Split(draw_rows(team, plan, plan.training, MAX_RACE_ROWS), judge)]
    sample, folds = plan.training, choices.folds
    if not folds:
        sample = draw_rows(team, plan, sample, MAX_RACE_ROWS)
        folds = deal_folds(plan, sample, choices.effort.held_out_rows)
    if not folds:
        return sample, []
    weighed = weigh_classes(sample, plan.settings)
    judges = weighed.take(np.concatenate([fold.held_out for fold in folds]))
    if not choices.folds and plan.classes is not None and not np.ptp(judges.targets):
        return sample, []  # One class alone would reward ever more certainty.
    return judges, [
        Split(draw_rows(team, plan, sample.take(kept), MAX_RACE_ROWS), weighed.take(held_out))
        for kept, held_out in folds
    ]


def draw_rows(team: Team, plan: Plan, sample: Sample, most_rows: int) -> Sample:
    """About `most_rows`, in whole queries. They are copied, so that derived columns stay short."""
    n_rows, random = sample.table.n_rows, generator(plan.settings.seed, "rows")
    if n_rows <= most_rows:
        return sample
    queries = plan.objective.queries(sample.targets)
    if queries is None:
        rows = np.sort(random.choice(n_rows, most_rows, replace=False, shuffle=False))
    else:
        turn = random.permutation(queries.max() + 1)[queries]
        rows = np.flatnonzero(turn <= np.partition(turn, most_rows)[most_rows])
    drawn = sample.take(rows)
    table = resolve_rows(team, drawn.table)
    if len(table.cells.rows):
        layout, columns = Layout(table.n_rows, table.n_columns), np.arange(table.n_columns)
        layout.place_matrix(columns, copy_columns(team, table, columns).T, np.nan)
        table = Table(table.schema, layout.cells, layout.memory)
    return drawn._replace(table=table)
