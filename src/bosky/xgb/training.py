"""`train` and `cv`."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bosky.runtime.arguments import check_integer
from bosky.xgb.booster_files import FileName
from bosky.xgb.booster_state import Given
from bosky.xgb.booster_training import CustomMetric, CustomObjective, Evals, Score
from bosky.xgb.callback import EvalsLog, TrainingCallback
from bosky.xgb.conventions import prefers_keywords
from bosky.xgb.core import Booster
from bosky.xgb.epochs import Epochs, list_callbacks
from bosky.xgb.folds import CVPack, FoldedBooster, split_matrix
from bosky.xgb.matrix import DMatrix

__all__ = ["CVPack", "TrainingCallback", "cv", "train"]


@prefers_keywords
def train(
    params: Given,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    *,
    evals: Evals | None = None,
    obj: CustomObjective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    evals_result: EvalsLog | None = None,
    verbose_eval: bool | int | None = True,
    xgb_model: Booster | FileName | bytearray | None = None,
    callbacks: Sequence[TrainingCallback] | None = None,
    custom_metric: CustomMetric | None = None,
) -> Booster:
    """Boost for `num_boost_round` rounds, after any that `xgb_model` has.

    Args:
        evals: Pairs of a matrix and its name, to score after each round.
        obj: A function of (margins, dtrain) that returns the gradients and hessians.
        early_stopping_rounds: Stop after so many rounds in which the last metric has not improved
            on the last of `evals`. The extra rounds are kept; see `best_iteration`.
        evals_result: A dict to fill with the scores.
        verbose_eval: Print the scores every so many rounds.
        custom_metric: A function of (predictions, matrix) that returns a name and a value. It
            gets margins if there is an `obj`.
    """
    evals = list(evals or ())
    booster = Booster(params, [dtrain, *(matrix for matrix, _ in evals)], xgb_model)
    if num_boost_round:  # An earlier best round would hide the new ones from an estimator.
        booster.set_attr(best_iteration=None, best_score=None)

    def advance(model: Booster, epoch: int) -> list[Score]:
        model.update(dtrain, epoch, obj)
        return model.score_sets(evals, custom_metric, obj is not None)

    listed = list_callbacks(callbacks, verbose_eval, False, early_stopping_rounds, maximize)
    epochs = Epochs(booster, listed, advance)
    with booster._team_for(dtrain):
        epochs.run(check_integer("num_boost_round", num_boost_round))
    booster._warn_of_heavy_penalties()
    if evals_result is not None:
        evals_result.update(epochs.log)
    trained: Booster = epochs.model
    return trained.reset()


@prefers_keywords
def cv(
    params: Given,
    dtrain: DMatrix,
    num_boost_round: int = 10,
    *,
    nfold: int = 3,
    stratified: bool = False,
    folds: Any = None,
    metrics: str | Sequence[str] = (),
    obj: CustomObjective | None = None,
    maximize: bool | None = None,
    early_stopping_rounds: int | None = None,
    fpreproc: Callable[..., tuple[DMatrix, DMatrix, dict[str, Any]]] | None = None,
    as_pandas: bool = True,
    verbose_eval: bool | int | None = None,
    show_stdv: bool = True,
    seed: int = 0,
    callbacks: Sequence[TrainingCallback] | None = None,
    shuffle: bool = True,
    custom_metric: CustomMetric | None = None,
) -> Any:
    """Each round's mean and standard deviation over the folds, for each metric.

    After an early stop, the last row is the best round. The arguments not listed are `train`'s.

    Args:
        folds: A scikit-learn splitter, or pairs of row numbers, in place of `nfold` random folds.
        metrics: In place of the parameters' `eval_metric`.
        fpreproc: A function that takes and returns each fold's (dtrain, dtest, params).
        as_pandas: Whether to return a frame, if pandas is installed, and not a dict of lists.
    """
    pairs = list(params.items() if isinstance(params, Mapping) else params)
    common = {name: value for name, value in pairs if name != "eval_metric"}
    wanted = [("eval_metric", metrics)] if metrics else [x for x in pairs if x[0] == "eval_metric"]
    packs = []
    for kept, held_out in split_matrix(dtrain, nfold, stratified, folds, seed, shuffle):
        own = common
        if fpreproc:
            kept, held_out, own = fpreproc(kept, held_out, dict(common))
        packs.append(CVPack(kept, held_out, [*own.items(), *wanted]))
    if not packs:
        raise ValueError("folds must have at least one pair of row numbers.")
    columns: dict[str, list[float]] = {}

    def advance(model: FoldedBooster, epoch: int) -> list[Any]:
        scores = model.advance(epoch, obj, custom_metric)
        for data, metric, (mean, deviation) in scores:
            columns.setdefault(f"{data}-{metric}-mean", []).append(mean)
            columns.setdefault(f"{data}-{metric}-std", []).append(deviation)
        return scores

    listed = list_callbacks(callbacks, verbose_eval, show_stdv, early_stopping_rounds, maximize)
    epochs = Epochs(FoldedBooster(packs), listed, advance)
    with packs[0].bst._team_for(packs[0].dtrain) as team:
        for pack in packs:
            pack.bst._team = team
        epochs.run(check_integer("num_boost_round", num_boost_round))
    if epochs.is_stopped and (best := packs[0].bst.attr("best_iteration")) is not None:
        columns = {name: values[: int(best) + 1] for name, values in columns.items()}
    is_frame = as_pandas and find_spec("pandas")
    return import_module("pandas").DataFrame(columns) if is_frame else columns
