"""XGBoost's callbacks."""

import os
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from bosky.estimators.checks import check_number
from bosky.model.atomic import write_atomically
from bosky.runtime.arguments import check_integer
from bosky.xgb.conventions import prefers_keywords

# Scores by set of rows, metric and round. In `cv`, each is a pair (mean, standard deviation).
EvalsLog: TypeAlias = dict[str, dict[str, list[Any]]]

_RISING = ("auc", "pre", "map", "ndcg", "interval-regression-accuracy")


class TrainingCallback:
    """Override any of the four methods. `epoch` counts the rounds of this call, from 0."""

    EvalsLog: TypeAlias = EvalsLog

    def before_training(self, model: Any) -> Any:
        """Return the model to train."""
        return model

    def after_training(self, model: Any) -> Any:
        """Return the model to keep."""
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Return True to stop."""
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        """Return True to stop."""
        return False


class LearningRateScheduler(TrainingCallback):
    """A list or a function of the epoch. As in XGBoost, a rate applies from the round after."""

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not (callable(learning_rates) or isinstance(learning_rates, Sequence)):
            raise TypeError(f"learning_rates must be a list or a function, not {learning_rates!r}.")
        self.learning_rates = learning_rates

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        rates = self.learning_rates
        model.set_param("learning_rate", rates(epoch) if callable(rates) else rates[epoch])
        return False


class EarlyStopping(TrainingCallback):
    """Stop after so many `rounds` in which the best score was not beaten by over `min_delta`.

    Args:
        metric_name: The metric to follow. None means the last.
        data_name: The set of rows to follow. None means the last.
        maximize: None decides by the name of the metric.
        save_best: Whether to drop the rounds after the best.
    """

    @prefers_keywords
    def __init__(
        self,
        *,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool = False,
        min_delta: float = 0.0,
    ) -> None:
        self.rounds, self.metric_name, self.data = rounds, metric_name, data_name
        self.maximize, self.save_best = maximize, save_best
        self._min_delta = check_number("min_delta", min_delta)
        self.starting_round = self.current_rounds = 0
        self.stopping_history: EvalsLog = {}
        self.best_scores: EvalsLog = {}

    def before_training(self, model: Any) -> Any:
        if self.save_best and hasattr(model, "cvfolds"):
            raise ValueError("`save_best` has nothing to save in cv, which returns no model.")
        self.starting_round = model.num_boosted_rounds()
        # One object may serve many fits, as it does in a search over parameters.
        self.stopping_history, self.best_scores = {}, {}
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if not evals_log:
            raise ValueError("Early stopping needs at least 1 validation dataset, with a metric.")
        data = _choose(self.data, evals_log, "dataset")
        metric = _choose(self.metric_name, evals_log[data], "metric")
        score = evals_log[data][metric][-1]
        if _mean(score) != _mean(score):
            raise ValueError(
                f"The metric {metric!r} is NaN on {data!r}, so it cannot stop training."
            )
        self.stopping_history.setdefault(data, {}).setdefault(metric, []).append(score)
        records = self.best_scores.setdefault(data, {}).setdefault(metric, [])
        rises = metric.startswith(_RISING) and metric != "mape"
        sign = 1 if (rises if self.maximize is None else self.maximize) else -1
        self.current_rounds += 1
        if not records or sign * (_mean(score) - _mean(records[-1])) > self._min_delta:
            records.append(score)
            model.set_attr(best_score=_mean(score), best_iteration=self.starting_round + epoch)
            self.current_rounds = 0
        return self.current_rounds >= self.rounds

    def after_training(self, model: Any) -> Any:
        if not (self.save_best and self.best_scores):
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(best_score=model.best_score, best_iteration=model.best_iteration)
        return best


def _choose(name: str | None, among: dict[str, Any], kind: str) -> str:
    if name and name not in among:
        raise ValueError(f"No {kind} named {name!r} is scored, only {', '.join(among)}.")
    return name or list(among)[-1]


def _mean(score: Any) -> float:
    return float(score[0] if isinstance(score, tuple) else score)


class EvaluationMonitor(TrainingCallback):
    """Print the scores of every `period`-th round, and of the last."""

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], None] | None = None,
    ) -> None:
        self.printer_rank, self.period = rank, check_integer("period", period, 1)
        self.show_stdv, self._logger = show_stdv, logger
        self._unprinted = ""

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if evals_log and self.printer_rank == 0:
            self._unprinted = f"[{epoch}]"
            for data, by_metric in evals_log.items():
                for metric, scores in by_metric.items():
                    self._unprinted += f"\t{data}-{metric}:{_mean(scores[-1]):.5f}"
                    if self.show_stdv and isinstance(scores[-1], tuple):
                        self._unprinted += f"+{scores[-1][1]:.5f}"
            if epoch % self.period == 0:
                self._print()
        return False

    def after_training(self, model: Any) -> Any:
        self._print()
        return model

    def _print(self) -> None:
        line, self._unprinted = self._unprinted, ""
        if line and self._logger:
            self._logger(f"{line}\n")
        elif line:
            print(line, flush=True)


class TrainingCheckPoint(TrainingCallback):
    """Save the model as `name_ROUND.ubj`, or pickle it, every `interval` rounds."""

    default_format = "ubj"

    def __init__(
        self,
        directory: str | os.PathLike[str],
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        self._folder, self._name, self._as_pickle = Path(directory), name, as_pickle
        self._interval = check_integer("interval", interval, 1)

    def after_iteration(self, model: Any, epoch: int, evals_log: EvalsLog) -> bool:
        if epoch and epoch % self._interval == 0:
            stem = f"{self._name}_{model.num_boosted_rounds() - 1}"
            if self._as_pickle:
                write_atomically(self._folder / f"{stem}.pkl", [pickle.dumps(model)])
            else:
                model.save_model(self._folder / f"{stem}.{self.default_format}")
        return False
