"""A model's prediction for one row, in as few Python steps as it can be made."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bosky.data.rows import RowReader, read_row
from bosky.model.desks import RowDesk
from bosky.model.links import BINARY_LINKS, IDENTITY, LINKS, Floats, Link
from bosky.model.outputs import split_shares, to_labels
from bosky.model.predicting import Predicting


class _Question(NamedTuple):
    """All that it takes to answer one kind of question about a row."""

    write: Callable[[Any, Any], bool]  # A row's cells.
    link: Link
    finish: Callable[[Floats], Any]  # From the link's values to a result that is the user's own.
    free: list[RowDesk]  # Those that no thread is using.


class PredictingOne(Predicting):
    def predict_one(self, row: Any) -> Any:
        """What `predict` gives for a dict from column names to values, or for a 1-D array."""
        return self._answer(row, self._predictions)

    def predict_proba_one(self, row: Any) -> Any:
        """What `predict_proba` gives for a dict from column names to values, or a 1-D array."""
        return self._answer(row, self._probabilities)

    def _answer(self, row: Any, question: _Question) -> Any:
        write, link, finish, free = question
        try:
            desk = free.pop()
        except IndexError:
            desk = RowDesk(self._desks, link)
        if write(row, desk.cells):
            result = finish(desk.predict_row())
        else:
            margins = self._margins_of(read_row(row, self._desks.schema), None, None)
            result = finish(link.overwrite(margins)[0])
        free.append(desk)
        return result

    def _prepare(self, link: Link, finish: Callable[[Floats], Any]) -> _Question:
        return _Question(RowReader(self._desks.schema).write, link, finish, [])

    @cached_property
    def _predictions(self) -> _Question:
        link, classes = self.link, self.classes
        if classes is None and self.n_outputs == 1:
            return self._prepare(LINKS[link], np.ndarray.item)
        if classes is None:
            return self._prepare(LINKS[link], np.ndarray.copy)
        if isinstance(classes, list):
            return self._prepare(
                IDENTITY, lambda margins: to_labels(margins[None], link, classes)[0]
            )
        labels = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
        if link in BINARY_LINKS and self.n_outputs == 1:
            return self._prepare(IDENTITY, lambda margins: labels[margins.item() > 0])
        return self._prepare(IDENTITY, lambda margins: labels[margins.argmax()])

    @cached_property
    def _probabilities(self) -> _Question:
        link, classes = self._link_to_shares, self.classes
        if isinstance(classes, list) and self.link == "identity":
            return self._prepare(link, lambda own: [x[0] for x in split_shares(own[None], classes)])
        return self._prepare(link, np.ndarray.copy)
