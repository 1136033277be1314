"""What the plots need from a Model or from a fitted estimator, whichever they are given."""

from typing import Any

from bosky.model.explain.inspection import Inspection
from bosky.model.explain.summary import read_history
from bosky.model.model import Model


def find_model(fitted: Any) -> Model:
    if isinstance(fitted, Model):
        return fitted
    # An estimator's own property says why it has no model, if it has none.
    if not hasattr(type(fitted), "_model"):
        given = (
            f"the class {fitted.__name__}" if isinstance(fitted, type) else type(fitted).__name__
        )
        raise TypeError(f"model must be a bosky Model or a fitted bosky estimator, not {given}.")
    model: Model = fitted._model
    return model


def find_history(fitted: Any) -> dict[tuple[str, str], list[float]]:
    """The scores after each round, by set and metric. There may be none."""
    history = find_model(fitted).details.get("history") or getattr(fitted, "evals_result_", None)
    if not history and hasattr(fitted, "train_score_"):
        history = {"training": {"loss": fitted.train_score_.tolist()}}
    return read_history(history)


def inspect(fitted: Any, X: Any, base_margin: Any = None, sample_weight: Any = None) -> Inspection:
    n_jobs = getattr(fitted, "n_jobs", None)
    return Inspection.read(find_model(fitted), X, base_margin, sample_weight, n_jobs)
