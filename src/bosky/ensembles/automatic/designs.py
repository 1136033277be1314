"""A design: a table's derived columns, learnt from some rows and applied to others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bosky.data.schema import Schema
from bosky.ensembles.automatic.derivations import Derivations
from bosky.ensembles.automatic.recipes import Learnt, extend, learn
from bosky.ensembles.automatic.slopes import Slopes, find_slopes
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.boosting.settings import Settings
from bosky.ensembles.sample import Sample
from bosky.runtime.team import Team


@dataclass(frozen=True)
class Design:
    slopes: Slopes
    learnt: list[Learnt]
    plain: Plan  # Its tables have the columns that are derived from single ones.
    with_pairs: Plan
    with_levels: Plan  # As `plain`, but crowded categories stand beside their statistics.


def build_design(
    team: Team,
    plan: Plan,
    derivations: Derivations,
    training: Sample,
    others: Sequence[Sample] = (),
) -> Design:
    slopes = find_slopes(team, plan, training)
    learnt = learn(
        training.table, slopes, [*derivations.singles, *derivations.pairs], plan.settings.seed
    )

    def with_columns(own: list[Learnt], hidden: Sequence[int] = derivations.hidden) -> Plan:
        return replace(
            plan,
            settings=_extend_constraints(plan.settings, training.table.schema, own),
            training=extend(training, own, hidden, is_training=True),
            validation=[extend(other, own, hidden, is_training=False) for other in others],
        )

    singles = learnt[: len(derivations.singles)]
    plain = with_pairs = with_levels = with_columns(singles)
    if derivations.pairs:
        with_pairs = with_columns(learnt)
    if derivations.crowded:
        with_levels = with_columns(singles, sorted({*derivations.hidden} - {*derivations.crowded}))
    return Design(slopes, learnt, plain, with_pairs, with_levels)


def _extend_constraints(settings: Settings, schema: Schema, learnt: list[Learnt]) -> Settings:
    """A derived column joins the groups that hold all its sources. None has a monotone source."""
    directions, groups = settings.monotone_constraints, settings.interaction_constraints
    sources = {i: set(one.derived.columns) for i, one in enumerate(learnt, start=len(schema))}
    if groups:
        alone = set().union(*sources.values()).difference(*groups)
        groups = tuple(
            (*group, *(i for i, own in sources.items() if own.issubset(group)))
            for group in (*groups, *((column,) for column in sorted(alone)))
        )
    directions += (0,) * len(learnt) if directions else ()
    return replace(settings, monotone_constraints=directions, interaction_constraints=groups)
