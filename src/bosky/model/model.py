"""A fitted model of any learner, and the files that it can become."""

import os

from bosky.model.atomic import write_atomically
from bosky.model.explaining import Explaining
from bosky.model.outputs import classes_by_output
from bosky.model.sections import encode_parts
from bosky.model.single import PredictingOne


class Model(Explaining, PredictingOne):
    """Trees, with all that is needed to predict from a raw table.

    A model never changes, so threads can share it. `Parts` describes its attributes.
    """

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `bosky.load`. If that fails, an earlier file at `path` is kept."""
        write_atomically(path, encode_parts(self.__getstate__()))

    def __repr__(self) -> str:
        counts = f"trees={self.n_trees}, columns={len(self.schema)}"
        if self.classes is None:
            return f"<bosky.Model regressor: {counts}, outputs={self.n_outputs}>"
        sizes = "+".join(str(len(labels)) for labels in classes_by_output(self.classes))
        return f"<bosky.Model classifier: {counts}, classes={sizes}>"
