"""A fitted model, apart from whatever learner made it."""

import numbers
import os
import warnings
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Schema, list_some
from bosky.data.table import Table, read_table
from bosky.data.targets import read_margins
from bosky.model.atomic import write_atomically
from bosky.model.forest import LEAF, Forest
from bosky.model.gaps import estimate_presence, find_emptied
from bosky.model.links import logistic, softmax
from bosky.model.outputs import choose_labels, classes_by_output, split_shares
from bosky.model.predictor import Predictor
from bosky.model.sections import encode_parts
from bosky.model.text import write_rules
from bosky.model.validation import (
    check_forest,
    check_median,
    check_outputs,
    freeze,
    freeze_classes,
    freeze_forest,
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Model:
    """Trees, with all that is needed to predict from a raw table.

    A model is checked when it is made and never changes, so threads can share it.

    Attributes:
        forest: The trees.
        schema: The columns seen in training, with their category levels.
        base_margin: The margin of each output before any tree is added.
        link: How margins become probabilities: "identity", "logistic" or "softmax". With
            "median", the trees' weighted median takes the place of their weighted sum.
        classes: The labels, in the order of `predict_proba`'s columns; None for a regressor.
            With several targets, a list of arrays: the outputs are each one's classes in turn.
        complete_columns: Which columns had no missing value in training.
        trees_per_round: How many trees one round of training added.
        details: How the model was trained, as JSON values. Predictions do not depend on it.
    """

    forest: Forest
    schema: Schema
    base_margin: NDArray[np.float64]
    link: str
    classes: Any = None
    complete_columns: NDArray[np.bool_]
    trees_per_round: int = 1
    details: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, kind in ("forest", Forest), ("schema", Schema), ("details", dict):
            if not isinstance(getattr(self, name), kind):
                raise TypeError(f"{name} must be a {kind.__name__}")
        if type(self.trees_per_round) is not int:
            raise TypeError(f"trees_per_round must be an int, got {self.trees_per_round!r}")
        vars(self).update(
            forest=freeze_forest(self.forest),
            base_margin=freeze(self.base_margin, "base_margin", np.float64),
            complete_columns=freeze(self.complete_columns, "complete_columns", np.bool_),
        )
        n_classes = None
        if self.classes is not None:
            vars(self)["classes"] = freeze_classes(self.classes)
            n_classes = list(map(len, classes_by_output(self.classes)))
        check_outputs(self.base_margin, self.link, n_classes)
        check_forest(self.forest, self.schema, self.n_outputs)
        if self.link == "median":
            check_median(self.forest, self.n_outputs)
        if len(self.complete_columns) != len(self.schema):
            raise ValueError(f"complete_columns must have {len(self.schema)} entries")
        if self.trees_per_round < 1 or self.n_trees % self.trees_per_round:
            raise ValueError(f"trees_per_round must be positive and divide {self.n_trees} trees")

    @property
    def n_trees(self) -> int:
        return self.forest.n_trees

    @property
    def n_rounds(self) -> int:
        return self.n_trees // self.trees_per_round

    @property
    def n_outputs(self) -> int:
        return len(self.base_margin)

    def predict(
        self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> NDArray[Any]:
        """A number for each row, or the label of its likeliest class (the first, in a tie)."""
        margins = self._margins(X, base_margin, n_jobs)
        if self.classes is None:
            return _drop_single_output(margins)
        if self.link == "logistic":
            return np.asarray(self.classes.take(margins[:, 0] > 0))
        return choose_labels(margins, self.classes)

    def predict_proba(self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None) -> Any:
        """Probabilities, (rows, classes), in the order of `classes`; a list for several targets."""
        if self.classes is None:
            raise ValueError("This model is a regressor: use predict, not predict_proba.")
        margins = self._margins(X, base_margin, n_jobs)
        if self.link == "identity":  # The leaves hold class shares, whose sums may round past 1.
            return split_shares(margins.clip(0, 1, out=margins), self.classes)
        return logistic(margins) if self.link == "logistic" else softmax(margins)

    def predict_margin(
        self, X: Any, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Raw scores, before the link: (rows,) for one output, or else (rows, outputs).

        A `base_margin` of the same shape replaces the model's own.
        """
        return _drop_single_output(self._margins(X, base_margin, n_jobs))

    def apply(self, X: Any, *, n_jobs: int | None = None) -> NDArray[np.int32]:
        """The leaf that each row reaches, as a node number within its tree: (rows, trees)."""
        table = read_table(X, self.schema)
        leaves, has_missing = self._predictor.find_leaves(table, n_jobs)
        self._warn_of_gaps(table, has_missing, stacklevel=3)
        return leaves

    def importance(self, kind: str = "gain") -> dict[str, float]:
        """Each column's total "gain", "cover" or number of "splits", in the schema's order."""
        amounts = {"gain": self.forest.gain, "cover": self.forest.cover, "splits": None}
        if kind not in list(amounts):
            raise ValueError(f"kind must be 'gain', 'cover' or 'splits', got {kind!r}")
        # Leaves fall in slot 0, which is dropped.
        totals = np.bincount(self.forest.feature - LEAF, amounts[kind], len(self.schema) + 1)[1:]
        return dict(zip(self.schema.names, totals.astype(np.float64).tolist(), strict=True))

    def to_text(self, tree: int = 0, *, max_depth: int | None = None, digits: int = 6) -> str:
        """One tree's rules, down to `max_depth`, with leaf values to `digits` digits."""
        counts = {
            "tree": tree,
            "max_depth": 0 if max_depth is None else max_depth,
            "digits": digits,
        }
        for name, count in counts.items():
            if isinstance(count, bool) or not isinstance(count, numbers.Integral):
                raise TypeError(f"{name} must be an integer, not {count!r}.")
            if count < (least := int(name == "digits")):
                raise ValueError(f"{name} must be at least {least}, not {count}.")
        classes = self.classes if self.link == "identity" else None
        if self.forest.width < self.n_outputs:  # Such leaves do not hold the shares of the classes.
            classes = None
        return write_rules(
            self.forest.tree(tree), self.schema, classes, self.complete_columns, max_depth, digits
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `bosky.load`. If that fails, an earlier file at `path` is kept."""
        write_atomically(path, encode_parts(self.__getstate__()))

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def __setstate__(self, parts: dict[str, Any]) -> None:
        vars(self).update(parts)
        self.__post_init__()

    def __repr__(self) -> str:
        counts = f"trees={self.n_trees}, columns={len(self.schema)}"
        if self.classes is None:
            return f"<bosky.Model regressor: {counts}, outputs={self.n_outputs}>"
        sizes = "+".join(str(len(labels)) for labels in classes_by_output(self.classes))
        return f"<bosky.Model classifier: {counts}, classes={sizes}>"

    @cached_property
    def _predictor(self) -> Predictor:
        # Made on first use, so that a fit does not pay for it. Threads that race make equal ones.
        return Predictor(self.forest, self.schema)

    @cached_property
    def _presence(self) -> NDArray[np.float64]:
        return estimate_presence(self.forest, len(self.schema))

    def _margins(self, X: Any, base_margin: Any, n_jobs: int | None) -> NDArray[np.float64]:
        table = read_table(X, self.schema)
        given = read_margins(base_margin, "base_margin", table.n_rows, self.n_outputs)
        margins = np.empty((table.n_rows, self.n_outputs))
        margins[:] = self.base_margin if given is None else given
        add = self._predictor.add_median if self.link == "median" else self._predictor.add_trees
        has_missing = add(table, margins, n_jobs)
        self._warn_of_gaps(table, has_missing, stacklevel=4)
        return margins

    def _warn_of_gaps(self, table: Table, has_missing: NDArray[np.bool_], stacklevel: int) -> None:
        if not has_missing.any():
            return
        new = np.flatnonzero(has_missing & self.complete_columns).tolist()
        emptied = find_emptied(table, has_missing & ~self.complete_columns, self._presence)
        findings = {
            "missing values or unseen levels in columns that had none in training": new,
            "nothing but missing values or unseen levels in columns": emptied,
        }
        problems = [
            f"{what}: {list_some([self.schema.names[column] for column in columns])}"
            for what, columns in findings.items()
            if columns
        ]
        if problems:
            warnings.warn(
                f"X has {'; and '.join(problems)}. Those rows follow each split's default branch.",
                stacklevel=stacklevel,
            )


def _drop_single_output(margins: NDArray[np.float64]) -> NDArray[np.float64]:
    return margins[:, 0] if margins.shape[1] == 1 else margins
