"""What a model is made of, apart from whatever learner made it."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bosky.data.derived import Derived, check_derived, extend_schema
from bosky.data.schema import Schema
from bosky.model.calibration import Calibration, check_calibrations
from bosky.model.forest import Forest
from bosky.model.outputs import classes_by_output
from bosky.model.validation import (
    Grown,
    check_forest,
    check_median,
    check_outputs,
    freeze,
    freeze_classes,
    freeze_forest,
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Parts:
    """They are checked when they are put together, and never change.

    Attributes:
        forest: The trees.
        schema: The columns seen in training, with their category levels.
        derived: The columns that are worked out from those.
        base_margin: The margin of each output before any tree is added.
        link: The name of the function that turns margins into predictions.
        classes: The labels, in the order of `predict_proba`'s columns; None for a regressor.
            With several targets, a list of arrays.
        complete_columns: Which columns of the schema had no missing value in training.
        trees_per_round: How many trees one round of training added.
        calibrations: For prediction intervals: one for each output, or none.
        details: How the model was trained, as JSON values. Predictions do not depend on it.
    """

    forest: Forest
    schema: Schema
    derived: tuple[Derived, ...] = ()
    base_margin: NDArray[np.float64]
    link: str
    classes: Any = None
    complete_columns: NDArray[np.bool_]
    trees_per_round: int = 1
    calibrations: tuple[Calibration, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, kind in ("forest", Forest), ("schema", Schema), ("details", dict):
            if not isinstance(getattr(self, name), kind):
                raise TypeError(f"{name} must be a {kind.__name__}")
        if type(self.trees_per_round) is not int:
            raise TypeError(f"trees_per_round must be an int, got {self.trees_per_round!r}")
        is_grown = isinstance(self.forest, Grown)
        vars(self).update(
            forest=freeze_forest(self.forest),
            derived=check_derived(self.derived, self.schema),
            base_margin=freeze(self.base_margin, "base_margin", np.float64),
            complete_columns=freeze(self.complete_columns, "complete_columns", np.bool_),
        )
        n_classes = None
        if self.classes is not None:
            vars(self)["classes"] = freeze_classes(self.classes)
            n_classes = list(map(len, classes_by_output(self.classes)))
        check_outputs(self.base_margin, self.link, n_classes)
        check_forest(self.forest, self.extended_schema, self.n_outputs, is_grown)
        if self.link == "median":
            check_median(self.forest, self.n_outputs)
        check_calibrations(self.calibrations, len(self.schema), self.n_outputs)
        if len(self.complete_columns) != len(self.schema):
            raise ValueError(f"complete_columns must have {len(self.schema)} entries")
        if self.trees_per_round < 1 or self.n_trees % self.trees_per_round:
            raise ValueError(f"trees_per_round must be positive and divide {self.n_trees} trees")

    @cached_property
    def extended_schema(self) -> Schema:
        """The columns that `forest.feature` counts: the schema's, and then the derived ones."""
        return extend_schema(self.schema, self.derived)

    @property
    def n_trees(self) -> int:
        return self.forest.n_trees

    @property
    def n_rounds(self) -> int:
        return self.n_trees // self.trees_per_round

    @property
    def n_outputs(self) -> int:
        return len(self.base_margin)

    def with_calibrations(self, calibrations: tuple[Calibration, ...]) -> Self:
        check_calibrations(calibrations, len(self.schema), self.n_outputs)
        return self._sharing_the_rest(calibrations=calibrations)

    def with_details(self, more: dict[str, Any]) -> Self:
        return self._sharing_the_rest(details=self.details | more)

    def _sharing_the_rest(self, **changes: Any) -> Self:
        """Unlike `dataclasses.replace`, it neither copies the trees nor checks them again."""
        copy = object.__new__(type(self))
        vars(copy).update(self.__getstate__(), **changes)
        return copy

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    def __setstate__(self, parts: dict[str, Any]) -> None:
        vars(self).update(parts)
        self.__post_init__()
