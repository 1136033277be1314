"""Which columns to derive from pairs. Strong ones audition in a short fit on a few rows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.binning.reading import copy_columns
from bosky.data.derived import ARITHMETIC
from bosky.data.schema import Kind
from bosky.ensembles.automatic.derivations import Derivations, is_unconstrained, list_statistics
from bosky.ensembles.automatic.designs import build_design
from bosky.ensembles.automatic.recipes import Recipe
from bosky.ensembles.automatic.rows import draw_rows
from bosky.ensembles.automatic.styles import AUDITION, OPEN_SETTINGS, start_style
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.sample import Sample
from bosky.runtime.team import Team

MIN_AUDITION_ROWS, NUMBER_ROWS, CATEGORY_ROWS = 200, 6_000, 30_000
AUDITION_ROUNDS = 30
STRONG_NUMBERS, STRONG_CATEGORIES = 10, 8
MIN_PAIR_LEVELS = 1000  # Trees cross smaller categories well enough themselves.
MAX_LIKENESS = 0.995  # A rank correlation above this marks a mere copy of another column.
LIKENESS_ROWS = 256
_AUDITION_SETTINGS: dict[str, Any] = {
    "tree_method": "hist",
    "max_bin": 64,
    "max_leaves": 0,
    "num_parallel_tree": 1,
    "dropout": None,
}


def add_pairs(
    team: Team, plan: Plan, derivations: Derivations, sample: Sample, n_wanted: int
) -> Derivations:
    """Add up to `n_wanted` columns from pairs of numbers, and twice that from categories."""
    if sample.table.n_rows < MIN_AUDITION_ROWS:
        return derivations
    few, columns = draw_rows(team, plan, sample, NUMBER_ROWS), sample.table.schema.columns
    by_feature, _ = _audition(team, plan, derivations, few)
    sources = [*range(len(columns)), *(recipe.columns[0] for recipe in derivations.singles)]
    merits = np.bincount(sources, by_feature)
    strong = [i for i in np.argsort(-merits, kind="stable")[:100].tolist() if merits[i] > 0]

    numbers = [i for i in strong if not columns[i].is_category and is_unconstrained(plan, i)]
    is_varied = [len(np.unique(own)) > 2 for own in copy_columns(team, few.table, numbers)]
    numbers = [i for i, varies in zip(numbers, is_varied, strict=True) if varies][:STRONG_NUMBERS]
    arithmetic = [
        Recipe(operation, pair)
        for pair, operation in product(_pairs_of(plan, numbers), ARITHMETIC)
        if operation == "difference" or all(columns[i].kind is Kind.NUMBER for i in pair)
    ]
    pairs = _choose_best(team, plan, derivations, few, arithmetic, n_wanted)

    categories = [i for i in strong if columns[i].is_category][:STRONG_CATEGORIES]
    lookups = [
        recipe
        for a, b in _pairs_of(plan, categories)
        if len(columns[a].levels) * len(columns[b].levels) >= MIN_PAIR_LEVELS
        for recipe in list_statistics(plan, (a, b))[:3]
    ]
    if lookups:
        more = draw_rows(team, plan, sample, CATEGORY_ROWS)
        best = _choose_best(team, plan, derivations, more, lookups, 2 * n_wanted)
        pairs += sorted(best, key=lambda recipe: recipe.columns)
    return derivations._replace(pairs=pairs)


def _pairs_of(plan: Plan, columns: Sequence[int]) -> list[tuple[int, int]]:
    groups = plan.settings.interaction_constraints
    return [
        (a, b)
        for a, b in combinations(columns, 2)
        if not groups or any(a in group and b in group for group in groups)
    ]


def _choose_best(
    team: Team,
    plan: Plan,
    derivations: Derivations,
    sample: Sample,
    recipes: list[Recipe],
    n_wanted: int,
) -> list[Recipe]:
    """Those that the trees use most, but for near copies of a source or of a better one."""
    if not recipes:
        return []
    merits, ranks = _audition(team, plan, derivations._replace(pairs=recipes), sample)
    first, chosen = len(merits) - len(recipes), list[int]()
    for i in np.argsort(-merits[first:], kind="stable").tolist():
        if len(chosen) == n_wanted or not merits[first + i]:
            break
        rivals = [*recipes[i].columns, *(first + other for other in chosen)]
        if np.abs(ranks[rivals] @ ranks[first + i]).max() < MAX_LIKENESS:
            chosen.append(i)
    return [recipes[i] for i in chosen]


def _audition(
    team: Team, plan: Plan, derivations: Derivations, sample: Sample
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each column's merit, and its ranks in a few rows, scaled so that products are correlations.

    Gain alone favours the first splits, and the number of splits favours noise, so merit is both.
    """
    quick = replace(plan.settings, **_AUDITION_SETTINGS)
    design = build_design(team, replace(plan, settings=quick), derivations, sample)
    booster = start_style(team, design, AUDITION, frozenset(OPEN_SETTINGS))
    n_rounds = AUDITION_ROUNDS * (3 if plan.settings.has_vector_leaves else 1)
    for _ in range(n_rounds):
        booster.add_round()
    forest = booster.to_model(n_rounds, plan.classes).forest
    table = design.with_pairs.training.table
    shares = forest.gain / (forest.gain.max() or 1.0)
    gains, splits = (
        np.bincount(forest.feature + 1, amounts, table.n_columns + 1)[1:]
        for amounts in (shares, None)
    )
    ranks = np.zeros((table.n_columns, min(LIKENESS_ROWS, table.n_rows)))
    if derivations.pairs:
        sources = {column for recipe in derivations.pairs for column in recipe.columns}
        wanted = [*sources, *range(table.n_columns - len(derivations.pairs), table.n_columns)]
        rows = np.linspace(0, table.n_rows - 1, ranks.shape[1]).astype(np.int64)
        values = np.nan_to_num(copy_columns(team, table.take(rows), wanted))
        ranks[wanted] = [_centred_ranks(own) for own in values]
        ranks[wanted] /= np.maximum(np.linalg.norm(ranks[wanted], axis=1, keepdims=True), 1)
    return np.asarray(gains * splits, np.float64), ranks


def _centred_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ties share their mean rank. Importing SciPy's would take longer than a small fit."""
    ordered = np.sort(values)
    doubled = ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)
    return np.asarray(doubled / 2, np.float64)
