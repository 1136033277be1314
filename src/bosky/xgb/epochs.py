"""Lets the boosting loop drive a Booster, or the folds of `cv`, under XGBoost's callbacks."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from bosky.ensembles.boosting.callbacks import Scores
from bosky.ensembles.boosting.loop import Boostable, record, run_rounds
from bosky.ensembles.boosting.schedule import Schedule
from bosky.model.model import Model
from bosky.xgb.booster_training import Score
from bosky.xgb.callback import EarlyStopping, EvalsLog, EvaluationMonitor, TrainingCallback


def list_callbacks(
    callbacks: Sequence[TrainingCallback] | None,
    verbose_eval: bool | int | None,
    show_stdv: bool,
    early_stopping_rounds: int | None,
    maximize: bool | None,
) -> list[TrainingCallback]:
    listed = list(dict.fromkeys(callbacks or ()))
    # Those of other packages, such as Optuna's, descend from XGBoost's own class.
    if not all(hasattr(callback, "after_iteration") for callback in listed):
        raise TypeError("Each callback must be an instance of TrainingCallback.")
    if verbose_eval:
        listed.append(EvaluationMonitor(period=int(verbose_eval), show_stdv=show_stdv))
    if early_stopping_rounds:
        listed.append(EarlyStopping(rounds=early_stopping_rounds, maximize=maximize))
    return listed


class Epochs:
    n_validation_sets = 0  # The callbacks follow the scores, and not the loop.

    def __init__(
        self,
        model: Any,
        callbacks: Sequence[TrainingCallback],
        advance: Callable[[Any, int], Sequence[Score]],
    ) -> None:
        """`advance(model, epoch)` adds a round and scores it."""
        self.model, self._callbacks, self._advance = model, callbacks, advance
        self.n_rounds, self.is_stopped = 0, False
        self.log: EvalsLog = {}

    def run(self, n_rounds: int) -> None:
        schedule = Schedule(
            n_rounds=n_rounds,
            patience=None,
            metrics=(),
            scores_training=False,
            callbacks=[lambda _: self.is_stopped],
            shows_progress=False,
        )
        self._hand_over("before_training")
        run_rounds("Boosting", cast(Boostable, self), schedule, None, None)
        self._hand_over("after_training")

    def add_round(self) -> Scores:
        state = self.model, self.n_rounds, self.log
        self.is_stopped = any(callback.before_iteration(*state) for callback in self._callbacks)
        if not self.is_stopped:
            for data, metric, value in self._advance(self.model, self.n_rounds):
                record({data: {metric: value}}, self.log)
            self.n_rounds += 1
            self.is_stopped = any(callback.after_iteration(*state) for callback in self._callbacks)
        return {}

    def to_model(self, n_rounds: int, classes: Any) -> Model:
        return cast(Model, self.model[:n_rounds].to_model())

    def _hand_over(self, method: str) -> None:
        for callback in self._callbacks:
            model = getattr(callback, method)(model=self.model)
            if not isinstance(model, type(self.model)):
                raise TypeError(f"{type(callback).__name__}.{method} must return the model.")
            self.model = model
