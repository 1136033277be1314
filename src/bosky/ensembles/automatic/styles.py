"""The styles of tree that race. They differ in many ways at once, so that their errors differ."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from bosky.ensembles.automatic.designs import Design
from bosky.ensembles.automatic.linear import fit_linear_start
from bosky.ensembles.boosting.newton_booster import NewtonBooster
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.boosting.settings import Settings
from bosky.runtime.team import Team

# Lambda restrains small leaves smoothly, so there is next to no floor. Both count in typical rows.
MIN_CHILD_WEIGHT = 0.01
# But a leaf far lighter than a large lambda hardly moves, so finding it is a waste of time.
MUTED_SHARE, MIN_LEAVES = 0.3, 200
# With fewer to choose from, a tree seldom gets both columns of an interaction.
MIN_TREE_COLUMNS, MIN_NODE_COLUMNS = 6, 3
OPEN_SETTINGS = (
    "learning_rate",
    "max_depth",
    "reg_lambda",
    "min_child_weight",
    "subsample",
    "colsample_bytree",
    "colsample_bynode",
)


class Style(NamedTuple):
    name: str
    learning_rate: float  # In the race.
    max_depth: int
    reg_lambda: float
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    colsample_bynode: float = 1.0
    sees_pairs: bool = False  # Whether it sees the columns derived from pairs.
    starts_linear: bool = False
    # Whether it splits on large categories themselves, whose effects miss their interactions.
    sees_levels: bool = False


AUDITION = Style("audition", 0.25, 5, 3, 0.8, colsample_bytree=0.3, sees_pairs=True)
UNRACED = Style("plain", 0.1, 3, 1)  # For too few rows to hold any out.

# The best alone comes first, since a time limit may end the race there.
STYLES = [
    Style("rich", 0.18, 6, 20, 0.8, 0.5, 0.4, sees_pairs=True, starts_linear=True),
    Style("plain", 0.14, 6, 1, colsample_bynode=0.7, sees_levels=True),
    Style("shallow", 0.25, 3, 1, colsample_bynode=0.5),
    Style("deep", 0.18, 9, 20, 0.8, 0.5, 0.5, sees_pairs=True),
    Style("rich and shallow", 0.12, 4, 1, colsample_bytree=0.4, sees_pairs=True),
    Style("random", 0.12, 6, 20, 0.8, colsample_bynode=0.3),
]
VECTOR_STYLES = [
    Style("deep", 0.3, 8, 0.2, colsample_bytree=0.6, colsample_bynode=0.5, sees_pairs=True),
    Style("shallow", 0.4, 4, 5, colsample_bynode=0.5),
    Style("plain", 0.3, 7, 0.05, colsample_bynode=0.3, sees_levels=True),
]
# From this depth, a style's trees get one more level each time that the rows double past these.
DEEP, DEEP_ROWS, MAX_DEPTH = 8, 16_000, 12


def choose_styles(n_styles: int, settings: Settings, n_rows: int) -> list[Style]:
    styles = VECTOR_STYLES if settings.has_vector_leaves else STYLES
    extra = max(0, round(math.log2(n_rows / DEEP_ROWS)))
    return [
        style._replace(
            max_depth=min(style.max_depth + extra * (style.max_depth >= DEEP), MAX_DEPTH)
        )
        for style in styles[:n_styles]
    ]


def apply_style(
    design: Design, style: Style, open_settings: frozenset[str], rate_factor: float = 1.0
) -> Settings:
    """The plan's settings, with the open ones filled in by the style."""
    plan = _plan_of(design, style)
    training = plan.training
    unit = plan.objective.hessian_unit(training.targets, training.relative_weights)
    unit *= training.mean_weight
    n_rows, n_columns = training.table.n_rows, training.table.n_columns
    least_weight = min(MUTED_SHARE * (style.reg_lambda - 1), n_rows / MIN_LEAVES)
    tree_share = min(1.0, max(style.colsample_bytree, MIN_TREE_COLUMNS / n_columns))
    node_share = min(1.0, max(style.colsample_bynode, MIN_NODE_COLUMNS / (tree_share * n_columns)))
    values: dict[str, Any] = style._asdict() | {
        "colsample_bytree": tree_share,
        "colsample_bynode": node_share,
        "learning_rate": style.learning_rate * rate_factor,
        "reg_lambda": style.reg_lambda * unit,
        "min_child_weight": max(MIN_CHILD_WEIGHT, least_weight) * unit,
    }
    return replace(plan.settings, **{name: values[name] for name in open_settings})


def start_style(
    team: Team,
    design: Design,
    style: Style,
    open_settings: frozenset[str],
    rate_factor: float = 1.0,
) -> NewtonBooster:
    settings = apply_style(design, style, open_settings, rate_factor)
    plan = replace(_plan_of(design, style), settings=settings)
    if style.starts_linear:
        n_own_columns = design.with_pairs.training.table.n_columns - len(design.learnt)
        plan = replace(plan, earlier=fit_linear_start(team, plan, design.slopes, n_own_columns))
    return plan.start_booster(team, plan.training, plan.validation)


def _plan_of(design: Design, style: Style) -> Plan:
    if style.sees_levels:
        return design.with_levels
    return design.with_pairs if style.sees_pairs else design.plain
