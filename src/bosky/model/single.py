"""A model's prediction for one row, in as few Python steps as it can be made."""

import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from bosky.data.rows import RowReader, read_row
from bosky.model.desks import Desk
from bosky.model.links import BINARY_LINKS
from bosky.model.outputs import to_labels, to_numbers, to_probabilities
from bosky.model.predicting import NOT_A_CLASSIFIER, Predicting

Finish = Callable[[list[float]], Any]  # From one row's margins to its result.

_LARGEST_EXPONENT = 700  # Within this, exp neither overflows nor underflows.


class PredictingOne(Predicting):
    def predict_one(self, row: Any) -> Any:
        """What `predict` gives for a dict from column names to values, or for a 1-D array."""
        return self._to_prediction(self._margins_of_one(row))

    def predict_proba_one(self, row: Any) -> Any:
        """What `predict_proba` gives for a dict from column names to values, or a 1-D array."""
        return self._to_probabilities(self._margins_of_one(row))

    def _margins_of_one(self, row: Any) -> list[float]:
        write, free = self._counter
        try:
            desk = free.pop()
        except IndexError:
            desk = Desk(self._desks, 1)
        if write(row, desk.first_cells):
            margins = desk.predict_one()
        else:
            margins = self._margins_of(read_row(row, self._desks.schema), None, None)[0].tolist()
        free.append(desk)
        return margins

    @cached_property
    def _counter(self) -> tuple[Callable[[Any, Any], bool], list[Desk]]:
        """What writes a row's cells, and the desks of one row that no thread is using."""
        return RowReader(self._desks.schema).write, []

    # These two take short cuts for the commonest models, to the same bits as `outputs` gives.

    @cached_property
    def _to_prediction(self) -> Finish:
        link, classes = self.link, self.classes
        if classes is None and self.n_outputs > 1:
            return lambda margins: to_numbers(np.array([margins]), link)[0]
        if classes is None and link in ("identity", "median"):
            return operator.itemgetter(0)
        if classes is None:
            return lambda margins: to_numbers(np.array([margins]), link).item()
        if isinstance(classes, list):
            return lambda margins: to_labels(np.array([margins]), link, classes)[0]
        labels = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
        if link in BINARY_LINKS and self.n_outputs == 1:
            return lambda margins: labels[margins[0] > 0]
        return lambda margins: labels[margins.index(max(margins))]

    @cached_property
    def _to_probabilities(self) -> Finish:
        link, classes = self.link, self.classes
        if classes is None:
            raise ValueError(NOT_A_CLASSIFIER)

        def in_general(margins: list[float]) -> Any:
            found = to_probabilities(np.array([margins]), link, classes)
            return [own[0] for own in found] if isinstance(found, list) else found[0]

        def of_two_classes(margins: list[float]) -> Any:
            (margin,) = margins
            if not abs(margin) < _LARGEST_EXPONENT:
                return in_general(margins)
            return np.array((1 / (1 + float(np.exp(margin))), 1 / (1 + float(np.exp(-margin)))))

        def of_many_classes(margins: list[float]) -> Any:
            top = max(margins)
            if not top - min(margins) < _LARGEST_EXPONENT:
                return in_general(margins)
            shares = np.exp([margin - top for margin in margins])
            return shares / np.add.reduce(shares)

        if link == "logistic" and self.n_outputs == 1:
            return of_two_classes
        return of_many_classes if link == "softmax" else in_general
