"""What a model can tell about itself and its predictions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.explain.dependence import Dependence, find_dependence
from bosky.model.explain.dot import write_dot
from bosky.model.explain.explanation import make_explanation
from bosky.model.explain.frame import tabulate_nodes
from bosky.model.explain.importance import (
    average_shap_sizes,
    read_loss,
    shuffle_columns,
)
from bosky.model.explain.inspection import Inspection, find_shap
from bosky.model.explain.sheets import STYLE, write_html, write_text
from bosky.model.explain.sources import sum_over_splits
from bosky.model.explain.summary import summarise
from bosky.model.predicting import Predicting
from bosky.model.text import Rule, list_rules, write_rules
from bosky.runtime.arguments import check_integer

# The arguments that each kind of importance takes.
_KINDS = {
    "gain": (),
    "cover": (),
    "splits": (),
    "shap": ("X", "sample_weight"),
    "permutation": ("X", "y", "sample_weight", "base_margin", "loss", "n_repeats", "random_state"),
}
_REPEATS = 5


class Explaining(Predicting):
    def shap_values(
        self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Each column's part in each row's margin, and last the bias: (rows, columns + 1).

        With several outputs the shape is (rows, outputs, columns + 1). The last axis sums to
        `predict_margin`.
        """
        values = find_shap(self, X, base_margin, n_jobs)
        return values[:, 0] if self.n_outputs == 1 else values

    def shap_interaction_values(
        self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """SHAP values, divided along one more axis among the columns that each interacts with.

        Each row's matrix is symmetric, with the main effects on its diagonal.
        """
        values = Inspection.read(self, X, base_margin, n_jobs=n_jobs).find_shap(has_pairs=True)
        return values[:, 0] if self.n_outputs == 1 else values

    def explain(self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None) -> Any:
        """The SHAP values as a `shap.Explanation`, for the plots of the shap package."""
        return make_explanation(Inspection.read(self, X, base_margin, n_jobs=n_jobs))

    def importance(
        self,
        kind: str = "gain",
        X: Any = None,
        y: Any = None,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        loss: Callable[..., float] | None = None,
        n_repeats: int | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> dict[str, float]:
        """How much each column matters, in the schema's order.

        Args:
            kind: The total "gain", "cover" or number of "splits"; the mean absolute "shap" value
                in X; or the rise in the loss on X and y under a "permutation" of the column.
            loss: A function of y and the predicted numbers or probabilities. None means the mean
                squared error.
            n_repeats: How often each column is shuffled. None means 5.
            random_state: The seed of the shuffles. None means 0.
        """
        _check_arguments(kind, locals())
        if X is None:
            amounts = sum_over_splits(self, kind)
        elif kind == "shap":
            amounts = average_shap_sizes(Inspection.read(self, X, None, sample_weight, n_jobs))
        else:
            n_repeats = check_integer("n_repeats", _REPEATS if n_repeats is None else n_repeats, 1)
            seed = check_integer(
                "random_state", 0 if random_state is None else random_state, 0, 2**63 - 1
            )
            rows = Inspection.read(self, X, base_margin, sample_weight, n_jobs)
            find_loss = read_loss(rows, y, loss, sample_weight)
            amounts = shuffle_columns(rows, rows.used_columns, find_loss, n_repeats, seed)
        return dict(zip(self.schema.names, amounts.tolist(), strict=True))

    def partial_dependence(
        self,
        X: Any,
        column: Any,
        *,
        grid: Any = 50,
        sample_weight: Any = None,
        base_margin: Any = None,
        n_jobs: int | None = None,
    ) -> Dependence:
        """The mean prediction or probability in X, with a column set to each value of a grid.

        Args:
            column: A name or a position; or a pair of them.
            grid: The values, or how many at most to take from X. A pair of columns takes one
                number, or a pair of grids.
        """
        rows = Inspection.read(self, X, base_margin, sample_weight, n_jobs)
        return find_dependence(rows, column, grid)

    def describe(self) -> str:
        """What the model is, which columns it relies on, and how it was trained."""
        return write_text(summarise(self))

    def to_text(self, tree: int = 0, *, max_depth: int | None = None, digits: int = 6) -> str:
        """One tree's rules, down to `max_depth`, with leaf values to `digits` digits."""
        return write_rules(self._list_rules(tree, max_depth, digits))

    def to_dot(self, tree: int = 0, *, max_depth: int | None = None, digits: int = 6) -> str:
        """One tree as a graph in the DOT language, which Graphviz draws."""
        return write_dot(self._list_rules(tree, max_depth, digits))

    def to_frame(self) -> Any:
        """A pandas frame with a row for each node of each tree."""
        return tabulate_nodes(self)

    def _repr_html_(self) -> str:
        return f"<style>{STYLE}</style>{write_html(summarise(self))}"

    def _list_rules(self, tree: int, max_depth: int | None, digits: int) -> Iterator[Rule]:
        if max_depth is not None:
            check_integer("max_depth", max_depth)
        return list_rules(
            self, check_integer("tree", tree), max_depth, check_integer("digits", digits, 1)
        )


def _check_arguments(kind: str, arguments: dict[str, Any]) -> None:
    if kind not in list(_KINDS):
        raise ValueError(f"kind must be one of {', '.join(map(repr, _KINDS))}, got {kind!r}")
    for name in _KINDS["permutation"]:
        if arguments[name] is not None and name not in _KINDS[kind]:
            raise ValueError(f"Importance by {kind!r} does not use {name}.")
    if arguments["X"] is None and "X" in _KINDS[kind]:
        raise ValueError(f"Importance by {kind!r} needs rows: give X.")
