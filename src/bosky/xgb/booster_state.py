"""What a Booster holds: parameters, attributes and trees."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from bosky.data.schema import list_some
from bosky.runtime.team import Team
from bosky.xgb.conventions import XGBoostError, reporting
from bosky.xgb.matrix import DMatrix
from bosky.xgb.metrics import check_metric
from bosky.xgb.models import follow_parameters, start_model
from bosky.xgb.parameters import Parameters, read_parameters
from bosky.xgb.predictions import Trees
from bosky.xgb.saved_parameters import read_config, write_config
from bosky.xgb.session import Session

Given = Mapping[str, Any] | Iterable[tuple[str, Any]]


class State:
    feature_names: list[str] | None = None
    feature_types: list[str] | None = None
    # These serve training. They are not copied or saved.
    _session: Session | None = None
    _team: Team | None = None
    _watched: tuple[DMatrix, ...] = ()

    def __init__(self) -> None:
        self._parameters = Parameters()
        self._attributes: dict[str, str] = {}
        self._saved: Trees | None = None  # The session may be some rounds ahead of it.

    def set_param(self, params: Given | str, value: Any = None) -> None:
        """Set one parameter by name, or several. Metrics are added to the earlier ones."""
        given = read_parameters({params: value} if isinstance(params, str) else params)
        if "eval_metric" in given:
            names = *self._parameters.get("eval_metric", ()), *given["eval_metric"]
            given["eval_metric"] = tuple({name: check_metric(name) for name in names})
        given.refuse_unsupported()
        changed = {name for name in given if given[name] != self._parameters.get(name)}
        parameters = Parameters(self._parameters | given)
        if changed - {"eval_metric", "verbosity", not parameters.drops_trees and "learning_rate"}:
            self._end_session()
            if self._saved and changed != {"nthread"}:
                with reporting():
                    self._saved = Trees(follow_parameters(self._saved.model, parameters))
        self._parameters = parameters
        if "nthread" in changed:
            self._team = None

    def save_config(self) -> str:
        """The parameters, as JSON in XGBoost's layout."""
        return write_config(self._parameters, self._trees.model if self._has_model else None)

    def load_config(self, config: str) -> None:
        self.set_param(read_config(config))

    def attr(self, key: str) -> str | None:
        return self._attributes.get(key)

    def attributes(self) -> dict[str, str]:
        return dict(self._attributes)

    def set_attr(self, **kwargs: Any) -> None:
        """Attributes are saved with the model, as text. None removes one."""
        merged = self._attributes | kwargs
        self._attributes = {key: str(value) for key, value in merged.items() if value is not None}

    @property
    def best_iteration(self) -> int:
        return int(self._of_early_stopping("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        return float(self._of_early_stopping("best_score"))

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)

    @property
    def objective(self) -> str:
        return self._parameters.objective

    def num_boosted_rounds(self) -> int:
        if self._session:
            return self._session.n_rounds
        return self._saved.model.n_rounds if self._saved else 0

    def num_features(self) -> int:
        return len(self._trees.model.schema) if self._has_model else 0

    def reset(self) -> Self:
        """Free what training has prepared, and let go of its matrices."""
        self._saved = self._trees if self._has_model else None
        self._session, self._team, self._watched = None, None, ()
        return self

    @property
    def _has_model(self) -> bool:
        return bool(self._saved or self._watched)

    @property
    def _trees(self) -> Trees:
        if self._session and not (
            self._saved and self._session.n_rounds == self._saved.model.n_rounds
        ):
            with reporting():
                self._saved = Trees(self._session.to_model())
        if self._saved:
            return self._saved
        if not self._watched:
            raise XGBoostError("This Booster has no model yet: train it, or load one.")
        with reporting():
            return Trees(start_model(self._parameters, self._watched[0]))

    def _end_session(self) -> None:
        try:
            self._saved = self._trees if self._session else self._saved
        finally:
            self._session = None

    def _of_early_stopping(self, key: str) -> str:
        if key not in self._attributes:
            raise AttributeError(f"A model has a `{key}` only if early stopping is used.")
        return self._attributes[key]

    def _adopt_features(self, matrix: DMatrix) -> None:
        """Take the matrix's names and types if there are none yet, or else check its names."""
        if not isinstance(matrix, DMatrix):
            raise TypeError(f"Expected a DMatrix, not {type(matrix).__name__}.")
        if matrix.num_row():
            self.feature_names = self.feature_names or matrix.feature_names
            self.feature_types = self.feature_types or matrix.feature_types
            check_names(self.feature_names, matrix.feature_names)


def check_names(expected: list[str] | None, given: list[str] | None) -> None:
    if expected is None or expected == given:
        return
    absent, extra = (
        {*one} - {*other} for one, other in [(expected, given or ()), (given or (), expected)]
    )
    if given is None:
        problem = f"the data has no feature names, but the model's are {list_some(expected)}"
    elif absent or extra:
        problem = (
            f"the data lacks [{list_some(sorted(absent))}] and adds [{list_some(sorted(extra))}]"
        )
    else:
        problem = f"the columns must be in the order of training: {list_some(expected)}"
    raise ValueError(f"feature_names mismatch: {problem}.")
