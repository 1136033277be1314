"""What a model can tell about itself and its predictions."""

import numbers

import numpy as np

from bosky.model.forest import LEAF
from bosky.model.predicting import Predicting
from bosky.model.text import write_rules


class Explaining(Predicting):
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
