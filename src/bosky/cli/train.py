"""`bosky train` and `bosky cv`."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from bosky.cli.console import progress, show, show_json, show_table, strict_json
from bosky.cli.describe import rank_columns
from bosky.cli.flags import Recipe
from bosky.cli.job import Job
from bosky.cli.learners import fit
from bosky.cli.scores import Scores, show_scores
from bosky.cli.splits import deal_folds, hold_out
from bosky.data.values import CONTENTS
from bosky.model.explain.summary import count

_HELD_SHARE, _MAX_HELD_ROWS = 0.2, 10_000
_MIN_ROWS_TO_SCORE = 10
# So few more rows would not repay training a second time.
_NEGLIGIBLE_SHARE = 0.02
_TOP_COLUMNS = 10


def run_train(job: Job, recipe: Recipe, share: float | None, out: Path, as_json: bool) -> None:
    n_rows = len(job.examples.y)
    if share is None:
        share = min(_HELD_SHARE, _MAX_HELD_ROWS / n_rows) if n_rows >= _MIN_ROWS_TO_SCORE else 0
    is_held = hold_out(job.examples, job.task, share, recipe.seed)
    n_held, n_trained = int(is_held.sum()), n_rows
    model, scores = job.fit_and_score(is_held) if n_held else (None, None)
    calibrations = job.calibrate(model, is_held) if model else ()
    if model is None or n_held > _NEGLIGIBLE_SHARE * n_rows:
        model = fit(job.estimator, job.task, job.examples)
    else:
        n_trained -= n_held
    model = model.with_calibrations(model.calibrations or calibrations)

    details = {"file": job.record | {"task": job.task.value}}
    if scores is not None:
        details["held_out"] = strict_json({"rows": n_held, **scores.model})
    model.with_details(details).save(out)
    leaks, top = job.warn_of_leaks(model), dict(list(rank_columns(model).items())[:_TOP_COLUMNS])
    if as_json:
        show_json(
            _summarise(job, recipe, scores)
            | {"model": str(out), "trees": model.n_trees, "trained_rows": n_trained}
            | {"held_out_rows": n_held, "top_columns": top, "leaks": leaks}
        )
        return
    kinds = Counter(CONTENTS[column.kind] for column in model.schema.columns)
    show(
        f"Saved {out}: {count(model.n_trees, 'tree')} for the {job.task} of "
        f"{job.record['target']!r}, from {count(n_trained, 'row')}.\n"
        f"Columns: {', '.join(f'{n:,} of {kind}' for kind, n in kinds.items())}.\n"
    )
    if scores is None:
        show("No rows were held out, so there are no scores.")
    else:
        show_scores(f"On {count(n_held, 'held-out row')}", job.task, scores)
    if top:
        show("")
        shares = [[name, f"{gain:.1%}"] for name, gain in top.items()]
        show_table([["Top columns", "share of gain"], *shares])


def run_cv(job: Job, recipe: Recipe, n_folds: int, as_json: bool) -> None:
    """Each fold trains as `train` would, so its held-out rows play no part in any choice."""
    fold_of_row = deal_folds(job.examples, job.task, n_folds, recipe.seed)
    folds = []
    with progress("Cross-validating", "folds", n_folds) as advance:
        for fold in range(n_folds):
            model, scores = job.fit_and_score(fold_of_row == fold)
            folds.append(scores)
            advance(1)
    leaks = job.warn_of_leaks(model)
    own, baselines = [fold.model for fold in folds], [fold.baseline for fold in folds]
    means, spreads = Scores(_pool(own, np.mean), _pool(baselines, np.mean)), _pool(own, np.std)
    if as_json:
        show_json(_summarise(job, recipe, means) | {"std": spreads, "folds": own, "leaks": leaks})
    else:
        title = f"Mean of {n_folds} folds, {count(len(fold_of_row), 'row')}"
        show_scores(title, job.task, means, list(spreads.values()))


def _summarise(job: Job, recipe: Recipe, scores: Scores | None) -> dict[str, Any]:
    return {
        "task": job.task,
        "target": job.record["target"],
        "learner": recipe.learner,
        "rows": len(job.examples.y),
        "scores": scores and scores.model,
        "baseline": scores and scores.baseline,
    }


def _pool(folds: list[dict[str, float]], statistic: Any) -> dict[str, float]:
    """Of each score, over the folds in which it is defined."""
    names = [name for name in folds[0] if all(name in fold for fold in folds)]
    defined = {name: [fold[name] for fold in folds if not np.isnan(fold[name])] for name in names}
    return {name: float(statistic(own)) if own else np.nan for name, own in defined.items()}
