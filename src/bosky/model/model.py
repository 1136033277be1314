"""A fitted model of any learner, and the files that it can become."""

import os
from pathlib import Path
from typing import Any, Self

from bosky.model.atomic import write_atomically
from bosky.model.explaining import Explaining
from bosky.model.formats.onnx_writer import write_onnx
from bosky.model.formats.sklearn_reader import read_sklearn
from bosky.model.formats.xgboost_writer import write_xgboost
from bosky.model.intervals import PredictingIntervals
from bosky.model.outputs import classes_by_output
from bosky.model.sections import encode_parts
from bosky.model.single import PredictingOne


class Model(Explaining, PredictingOne, PredictingIntervals):
    """Trees, with all that is needed to predict from a raw table.

    A model never changes, so threads can share it. `Parts` describes its attributes.
    """

    @classmethod
    def from_sklearn(cls, estimator: Any) -> Self:
        """The model of a fitted scikit-learn tree, forest, bagging of trees or booster."""
        return cls(**read_sklearn(estimator))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `bosky.load`. If that fails, an earlier file at `path` is kept."""
        write_atomically(path, encode_parts(self.__getstate__()))

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the model for another library: XGBoost (.json or .ubj), or ONNX (.onnx).

        A model that the format cannot hold raises a `ValueError` that says why. After any failure,
        an earlier file at `path` is kept.
        """
        suffix = Path(path).suffix.lower()
        try:
            if suffix == ".onnx":
                write_atomically(path, [write_onnx(self)])
            elif suffix in (".json", ".ubj"):
                write_atomically(path, write_xgboost(self, binary=suffix == ".ubj"))
            else:
                raise ValueError("its name must end in .json or .ubj, for XGBoost, or in .onnx")
        except ValueError as error:
            raise ValueError(f"cannot export to {os.fspath(path)}: {error}") from error

    def __repr__(self) -> str:
        counts = f"trees={self.n_trees}, columns={len(self.schema)}"
        if self.classes is None:
            return f"<bosky.Model regressor: {counts}, outputs={self.n_outputs}>"
        sizes = "+".join(str(len(labels)) for labels in classes_by_output(self.classes))
        return f"<bosky.Model classifier: {counts}, classes={sizes}>"
