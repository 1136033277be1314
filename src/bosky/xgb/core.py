"""`Booster`, and the other names that XGBoost keeps in this module."""

import math
import os
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from bosky.data.values import Array
from bosky.model.atomic import write_atomically
from bosky.xgb.batches import DataIter
from bosky.xgb.booster_files import FileName
from bosky.xgb.booster_state import check_names
from bosky.xgb.booster_training import Trainable
from bosky.xgb.categories import Categories
from bosky.xgb.conventions import XGBoostError, prefers_keywords
from bosky.xgb.dumps import dump_trees
from bosky.xgb.matrix import DMatrix
from bosky.xgb.nodes import FeatureMap, read_feature_map
from bosky.xgb.quantile_matrix import ExtMemQuantileDMatrix, QuantileDMatrix
from bosky.xgb.statistics import count_thresholds, score_features, tabulate_trees
from bosky.xgb.tables import find_named_levels

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
]


class Booster(Trainable):
    """Trees, and the parameters that grow more.

    Args:
        params: A dict, or a list of pairs, with XGBoost's names.
        cache: The matrices whose margins training keeps up to date.
        model_file: A model to start from: a file, the bytes from `save_raw`, or a Booster.
    """

    @prefers_keywords
    def predict(
        self,
        data: DMatrix,
        *,
        output_margin: bool = False,
        pred_leaf: bool = False,
        pred_contribs: bool = False,
        approx_contribs: bool = False,
        pred_interactions: bool = False,
        validate_features: bool = True,
        training: bool = False,
        iteration_range: tuple[int, int] = (0, 0),
        strict_shape: bool = False,
    ) -> Array:
        """Predictions, margins, leaves, SHAP values or SHAP interaction values, in float32.

        It uses all the rounds, even after early stopping, unless given an `iteration_range`.
        With `strict_shape`, an axis of length 1 is kept.
        """
        if not isinstance(data, DMatrix):
            raise TypeError(
                f"predict takes a DMatrix, not {type(data).__name__}. Or use inplace_predict."
            )
        if sum(map(bool, [output_margin, pred_leaf, pred_contribs, pred_interactions])) > 1:
            raise ValueError("Ask for one type of prediction at a time.")
        if training and (self._parameters["rate_drop"] or self._parameters["one_drop"]):
            raise XGBoostError("bosky.xgb drops no trees in predict. Give `update` an fobj.")
        if validate_features:
            check_names(self.feature_names, data.feature_names)
        is_plain = not (pred_leaf or pred_contribs or pred_interactions)
        kept = self._kept_margins(data) if is_plain and not any(iteration_range) else None
        if self._session and kept is not None:
            return self._finish(kept.T, self._session.link, output_margin, strict_shape)

        trees, n_jobs = self._trees.within(iteration_range), self._parameters.n_jobs
        model, rows = trees.model, (data.features, data.start, n_jobs)
        if is_plain:
            values = trees.predict(*rows, self._choose_link(model.link, output_margin))
            return self._present(values, output_margin, strict_shape)
        if pred_leaf:
            leaves = trees.leaves(data.features, n_jobs).astype(np.float32)
            if strict_shape:
                n_groups = model.n_outputs // model.forest.width
                axes = model.n_rounds, n_groups, model.trees_per_round // n_groups
                return leaves.reshape(len(leaves), *axes)
            return leaves[:, 0] if model.n_trees == 1 else leaves
        values = (
            trees.path_credits(*rows) if approx_contribs else trees.shap(*rows, pred_interactions)
        )
        values = values.astype(np.float32)
        if approx_contribs and pred_interactions:  # The estimate knows of no interactions.
            values = values[..., None] * np.eye(values.shape[-1], dtype=np.float32)
        return values if strict_shape or model.n_outputs > 1 else values[:, 0]

    @prefers_keywords
    def inplace_predict(
        self,
        data: Any,
        *,
        iteration_range: tuple[int, int] = (0, 0),
        predict_type: str = "value",
        missing: float = math.nan,
        validate_features: bool = True,
        base_margin: Any = None,
        strict_shape: bool = False,
    ) -> Array:
        """A "value" or a "margin" for each row of an array, a sparse matrix or a frame."""
        if predict_type not in ("value", "margin"):
            raise ValueError(f"predict_type must be 'value' or 'margin', not {predict_type!r}.")
        trees = self._trees.within(iteration_range)
        features = trees.read(data, missing)
        if validate_features and features.names:
            check_names(self.feature_names, features.names)
        if validate_features and (width := features.cells.shape[1]) != len(trees.model.schema):
            raise ValueError(
                f"Feature shape mismatch, expected: {self.num_features()}, got {width}"
            )
        output_margin = predict_type == "margin"
        link = self._choose_link(trees.model.link, output_margin)
        values = trees.predict(features, base_margin, self._parameters.n_jobs, link)
        return self._present(values, output_margin, strict_shape)

    def get_dump(
        self, fmap: FileName = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Each tree as "text", "json" or "dot". `fmap` is a file of names and types."""
        return dump_trees(self._trees.model, self._features(fmap), with_stats, dump_format)

    def dump_model(
        self,
        fout: FileName | TextIO,
        fmap: FileName = "",
        with_stats: bool = False,
        dump_format: str = "text",
    ) -> None:
        """Write `get_dump` to a file. Unlike that of `save_model`, it cannot be loaded."""
        dumps = self.get_dump(fmap, with_stats, dump_format)
        if dump_format == "json":
            text = "\n".join(["[", ",\n".join(dumps), "]"])
        else:
            text = "".join(f"booster[{i}]:\n{dump}" for i, dump in enumerate(dumps))
        if isinstance(fout, str | os.PathLike):
            write_atomically(Path(fout).expanduser(), [text.encode()])
        else:
            fout.write(text)

    def get_score(self, fmap: FileName = "", importance_type: str = "weight") -> dict[str, float]:
        """The "weight", "gain", "cover", "total_gain" or "total_cover" of each feature in use."""
        return score_features(self._trees.model, self._features(fmap).names, importance_type)

    def get_fscore(self, fmap: FileName = "") -> dict[str, float]:
        """The number of splits on each feature in use."""
        return self.get_score(fmap)

    def trees_to_dataframe(self, fmap: FileName = "") -> Any:
        """A pandas frame with a row for each node."""
        return tabulate_trees(self._trees.model, self._features(fmap))

    def get_split_value_histogram(
        self, feature: str, fmap: FileName = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """The upper edge and the count of each bin that has some of the feature's thresholds."""
        return count_thresholds(self._trees.model, self._features(fmap), feature, bins, as_pandas)

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        model = self._trees.model
        levels = {i: model.schema.columns[i].levels for i in find_named_levels(model)}
        return Categories(self.feature_names, len(model.schema), levels)

    def _features(self, fmap: FileName) -> FeatureMap:
        return read_feature_map(fmap, self.feature_names, self.feature_types, self.num_features())
