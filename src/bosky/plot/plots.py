"""The plots. Each takes a Model or a fitted estimator, and returns the matplotlib Axes."""

from typing import Any

import numpy as np

from bosky.model.explain.inspection import Inspection
from bosky.plot.credit_charts import chart_importance, chart_swarm, chart_waterfall
from bosky.plot.drawing import draw
from bosky.plot.effect_charts import chart_dependence
from bosky.plot.fitted import find_history, find_model, inspect
from bosky.plot.training_charts import chart_learning, chart_pruning, chart_validated_pruning
from bosky.plot.tree_chart import chart_tree
from bosky.runtime.arguments import check_integer


def tree(model: Any, tree: int = 0, *, max_depth: int | None = 4, ax: Any = None) -> Any:
    """One tree, down to `max_depth`."""
    if max_depth is not None:
        check_integer("max_depth", max_depth)
    return draw(chart_tree(find_model(model), check_integer("tree", tree), max_depth), ax)


def importance(
    model: Any,
    kind: str = "gain",
    X: Any = None,
    y: Any = None,
    *,
    top: int = 15,
    ax: Any = None,
    **options: Any,
) -> Any:
    """The `top` columns by `Model.importance`, which takes the other arguments."""
    check_integer("top", top, 1)
    options.setdefault("n_jobs", getattr(model, "n_jobs", None))
    amounts = find_model(model).importance(kind, X, y, **options)
    return draw(chart_importance(amounts, kind, top), ax)


def learning_curve(model: Any, metric: str | None = None, *, ax: Any = None) -> Any:
    """The scores that training recorded after each round; by default those of the last metric."""
    history = find_history(model)
    if not history:
        raise ValueError(
            "This model has no record of scores by round: fit a booster with eval_set."
        )
    return draw(chart_learning(history, metric, find_model(model).n_rounds), ax)


def pruning_path(model: Any, *, ax: Any = None) -> Any:
    """A decision tree's subtrees, by their number of leaves.

    An estimator that chose `ccp_alpha` shows their validation errors. Any other shows how much
    each lowers the impurity in training.
    """
    if table := getattr(model, "pruning_table_", None):
        return draw(chart_validated_pruning(table, model.ccp_alpha_), ax)
    return draw(chart_pruning(find_model(model)), ax)


def shap_summary(
    model: Any, X: Any, *, output: Any = None, top: int = 15, max_rows: int = 1000, ax: Any = None
) -> Any:
    """The SHAP values of the `top` columns, with a dot for each of up to `max_rows` rows of X.

    `output` is a class label, or else the position of an output.
    """
    return draw(chart_swarm(_sample(model, X, max_rows), output, check_integer("top", top, 1)), ax)


def shap_waterfall(
    model: Any, X: Any, row: int = 0, *, output: Any = None, top: int = 10, ax: Any = None
) -> Any:
    """How the columns lead from the average margin to that of the row at position `row` of X."""
    rows = inspect(model, X)
    if check_integer("row", row) >= rows.table.n_rows:
        raise ValueError(f"There is no row {row} in an X of {rows.table.n_rows:,} rows.")
    return draw(
        chart_waterfall(rows.take(np.array([row])), output, check_integer("top", top, 1)), ax
    )


def partial_dependence(
    model: Any,
    X: Any,
    column: Any,
    *,
    grid: Any = None,
    output: Any = None,
    max_rows: int = 5000,
    ax: Any = None,
) -> Any:
    """`Model.partial_dependence` of one column or a pair, over up to `max_rows` rows of X."""
    return draw(chart_dependence(_sample(model, X, max_rows), column, grid, output), ax)


def _sample(model: Any, X: Any, max_rows: int) -> Inspection:
    rows = inspect(model, X)
    return rows.take(rows.draw_rows(check_integer("max_rows", max_rows, 1)))
