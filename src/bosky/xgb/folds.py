"""The folds of `cv`, drawn as XGBoost draws them, and the model that its callbacks see."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from bosky.data.values import Array
from bosky.runtime.arguments import check_integer
from bosky.xgb.booster_state import Given
from bosky.xgb.booster_training import CustomMetric, CustomObjective
from bosky.xgb.core import Booster
from bosky.xgb.matrix import DMatrix


class CVPack:
    """One fold. Whatever it lacks is looked up on its booster."""

    def __init__(self, dtrain: DMatrix, dtest: DMatrix, param: Given) -> None:
        self.dtrain, self.dtest = dtrain, dtest
        self.watchlist = [(dtrain, "train"), (dtest, "test")]
        self.bst = Booster(param, [dtrain, dtest])

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__getattribute__("bst"), name)


class FoldedBooster:
    """Settings go to every fold, and questions to the first."""

    def __init__(self, cvfolds: list[CVPack]) -> None:
        self.cvfolds = cvfolds

    def advance(
        self, epoch: int, objective: CustomObjective | None, metric: CustomMetric | None
    ) -> list[tuple[str, str, tuple[float, float]]]:
        """Add a round to each fold. A score is a mean and a standard deviation over the folds."""
        by_fold = []
        for fold in self.cvfolds:
            fold.bst.update(fold.dtrain, epoch, objective)
            by_fold.append(fold.bst.score_sets(fold.watchlist, metric, objective is not None))
        values = np.array([[value for *_, value in scores] for scores in by_fold])
        spreads = zip(values.mean(axis=0).tolist(), values.std(axis=0).tolist())
        return [(data, name, spread) for (data, name, _), spread in zip(by_fold[0], spreads)]

    def set_attr(self, **kwargs: Any) -> None:
        for fold in self.cvfolds:
            fold.bst.set_attr(**kwargs)

    def set_param(self, params: Given | str, value: Any = None) -> None:
        for fold in self.cvfolds:
            fold.bst.set_param(params, value)

    def __getattr__(self, name: str) -> Any:
        if name not in ("attr", "best_iteration", "best_score", "num_boosted_rounds"):
            raise AttributeError(f"The model of cv has no {name!r}. Its cvfolds have boosters.")
        return getattr(self.cvfolds[0].bst, name)


def split_matrix(
    matrix: DMatrix, nfold: int, stratified: bool, folds: Any, seed: int, shuffle: bool
) -> Iterator[tuple[DMatrix, DMatrix]]:
    """The rows to train on and to test on, for each fold."""
    n_queries = len(matrix.get_group())
    if folds is None and stratified:
        folds = StratifiedKFold(nfold, shuffle=True, random_state=seed)
    if folds is not None:
        if hasattr(folds, "split"):
            folds = folds.split(X=matrix.get_label(), y=matrix.get_label())
        return ((matrix.slice(kept), matrix.slice(held_out)) for kept, held_out in folds)
    count = n_queries or matrix.num_row()
    order = np.random.RandomState(seed).permutation(count) if shuffle else np.arange(count)
    parts = np.array_split(order, check_integer("nfold", nfold, 2, count))
    take = _take_queries if n_queries else DMatrix.slice
    return (
        (take(matrix, np.concatenate(parts[:i] + parts[i + 1 :])), take(matrix, part))
        for i, part in enumerate(parts)
    )


def _take_queries(matrix: DMatrix, queries: Array) -> DMatrix:
    bounds, sizes = matrix.get_uint_info("group_ptr"), matrix.get_group()
    rows = np.concatenate([np.arange(bounds[i], bounds[i + 1]) for i in queries.tolist()])
    part = matrix.slice(rows, allow_groups=True)
    part.set_group(sizes[queries])
    if len(weights := matrix.get_weight()) == len(sizes):
        part.set_weight(weights[queries])
    return part
