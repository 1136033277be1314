"""A random part of the training rows, for decisions that do not need them all."""

import numpy as np

from bosky.binning.reading import copy_columns, resolve_rows
from bosky.data.layout import Layout
from bosky.data.table import Table
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.draws import generator
from bosky.ensembles.sample import Sample
from bosky.runtime.team import Team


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
