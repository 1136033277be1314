"""How a Booster takes a round, and how it is scored."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bosky.data.values import Array
from bosky.estimators.booster.penalties import measure_extent, warn_of_heavy_penalties
from bosky.model.links import IDENTITY, LINKS, Floats, Link
from bosky.model.model import Model
from bosky.runtime.team import Team
from bosky.xgb.booster_files import Stored
from bosky.xgb.conventions import XGBoostError, prefers_keywords, reporting
from bosky.xgb.matrix import DMatrix
from bosky.xgb.metrics import bind_metrics, list_metrics
from bosky.xgb.models import fit_codes, start_model
from bosky.xgb.parameters import Parameters
from bosky.xgb.predictions import Trees
from bosky.xgb.session import Derive, Session, start_team
from bosky.xgb.tables import find_named_levels, learn_schema, list_codes

CustomObjective = Callable[[Array, DMatrix], tuple[Array, Array]]
CustomMetric = Callable[[Array, DMatrix], tuple[str, float] | list[tuple[str, float]]]
Evals = Sequence[tuple[DMatrix, str]]
Score = tuple[str, str, float]  # The name of the rows, the metric and its value.


class Trainable(Stored):
    _reported: frozenset[str] = frozenset()

    def update(self, dtrain: DMatrix, iteration: int, fobj: CustomObjective | None = None) -> None:
        """Add a round. `fobj(margins, dtrain)` may give its gradients and hessians."""
        self._add_round(dtrain, (lambda x: fobj(x.astype(np.float32), dtrain)) if fobj else None)

    @prefers_keywords
    def boost(
        self,
        dtrain: DMatrix,
        iteration: int,
        *,
        grad: Array | None = None,
        hess: Array | None = None,
        fobj: CustomObjective | None = None,
    ) -> None:
        """Add a round that fits these gradients and hessians, or else those from `fobj`."""
        if fobj and grad is None and hess is None:
            self.update(dtrain, iteration, fobj)
        elif grad is not None and hess is not None and not fobj:
            self._add_round(dtrain, lambda _: (grad, hess))
        else:
            raise ValueError("boost takes either grad and hess, or fobj.")

    def eval(self, data: DMatrix, name: str = "eval", iteration: int = 0) -> str:
        return self.eval_set([(data, name)], iteration)

    def eval_set(
        self,
        evals: Evals,
        iteration: int = 0,
        feval: CustomMetric | None = None,
        output_margin: bool = True,
    ) -> str:
        """A line of the scores on pairs of a matrix and its name."""
        scores = self.score_sets(evals, feval, output_margin)
        return "\t".join([f"[{iteration}]", *(f"{a}-{b}:{value:.17f}" for a, b, value in scores)])

    def score_sets(
        self, evals: Evals, feval: CustomMetric | None, output_margin: bool
    ) -> list[Score]:
        """The scores in the line of `eval_set`, as numbers."""
        if (
            not self._parameters.get("eval_metric")
            and self._session
            and not self._session.is_supplied
        ):
            # As in XGBoost, the default metric stays once it is in use, beside any that is added.
            self._parameters["eval_metric"] = list_metrics(self._parameters, self._session.dtrain)
        scores: list[Score] = []
        custom: list[Score] = []
        for matrix, title in evals:
            if not isinstance(title, str):
                raise TypeError(f"The name of a set of rows must be text, not {title!r}.")
            margins = self._kept_margins(matrix)
            session = None if margins is None else self._session
            if margins is None:
                self._adopt_features(matrix)
                margins = np.ascontiguousarray(self._predict_margins(matrix).T)
            with reporting():
                scores += [(title, *pair) for pair in self._score(session, matrix, margins)]
            if feval:
                link = session.link if session else self._trees.model.link
                found = feval(self._finish(margins.T, link, output_margin, False), matrix)
                # XGBoost rounds these too, which decides what counts as an improvement.
                pairs = found if isinstance(found, list) else [found]
                custom += [(title, name, round(float(value), 6)) for name, value in pairs]
        return scores + custom

    def _team_for(self, dtrain: DMatrix) -> Team:
        """It lasts from round to round, and the folds of `cv` share one."""
        self._team = self._team or start_team(self._parameters, dtrain)
        return self._team

    def _add_round(self, dtrain: DMatrix, derive: Derive | None) -> None:
        session, is_supplied = self._session, derive is not None
        if not (session and session.trains_on(dtrain) and session.is_supplied == is_supplied):
            self._adopt_features(dtrain)
            self._end_session()
            with dtrain.within_limit(), reporting(TypeError):
                session = self._session = self._start_session(dtrain, is_supplied)
        try:
            with dtrain.within_limit(), reporting():
                session.add_round(self._parameters, derive)
        except BaseException:
            self._end_session()  # Its finished rounds are good, but not its margins.
            raise

    def _start_session(self, dtrain: DMatrix, is_supplied: bool) -> Session:
        parameters = self._parameters
        parameters.refuse_unsupported()
        if not dtrain.num_row():
            raise XGBoostError("The training data has 0 samples, but needs at least 1.")
        if dtrain.max_bin is not None:
            if parameters.get("max_bin", dtrain.max_bin) != dtrain.max_bin:
                raise XGBoostError("The QuantileDMatrix and the parameters differ in max_bin.")
            parameters = Parameters(parameters, max_bin=dtrain.max_bin)
        self._warn_of_unused()
        model = self._model_to_extend(dtrain)
        self._saved = Trees(model)
        others = [matrix for matrix in self._watched if matrix is not dtrain and matrix.num_row()]
        team, matrices = self._team_for(dtrain), [dtrain, *others]
        return Session(team, parameters, model, self.feature_names, matrices, is_supplied)

    def _model_to_extend(self, dtrain: DMatrix) -> Model:
        if not (self._saved and self._saved.model.n_trees):
            return start_model(self._parameters, dtrain)
        model = self._saved.model
        if dtrain.num_col() != len(model.schema):
            return model  # Laying out the rows decides whether that can be.
        for i, kind in enumerate(dtrain.feature_types or ()):
            if kind == "c" and i in model.forest.feature and not model.schema.is_category[i]:
                raise XGBoostError(f"Column {i} was not categorical in training, but is here.")
        # A file has no levels for a column of codes on which no tree has split yet.
        schema = learn_schema(dtrain.features, dtrain.feature_types, model.schema)
        plain = set(model.schema.converted) - find_named_levels(model)
        counts = {i: len(list_codes(dtrain.features, i)) for i in plain}
        return fit_codes(replace(model, schema=schema), counts)

    def _warn_of_unused(self) -> None:
        unused = self._parameters.find_unused() - self._reported
        self._reported |= unused
        if unused and self._parameters.may_warn and self._parameters["validate_parameters"]:
            warnings.warn(f"bosky.xgb does not use: {', '.join(sorted(unused))}.", stacklevel=5)

    def _warn_of_heavy_penalties(self) -> None:
        if self._session and self._parameters.may_warn:
            extent = measure_extent(self._session.training)
            warn_of_heavy_penalties(self._parameters, self._trees.model, extent)

    def _kept_margins(self, matrix: DMatrix) -> Floats | None:
        """(outputs, rows), if training keeps them. It starts to for a matrix that comes again."""
        if not (self._session and isinstance(matrix, DMatrix)):
            return None
        margins = self._session.margins_of(matrix)
        if margins is None and matrix not in self._watched:
            if matrix in self._session.strangers:
                self._predict_margins(matrix)  # One that does not fit must not join.
                self._watched += (matrix,)
                self._end_session()
            else:
                self._session.strangers.add(matrix)
        return margins

    def _predict_margins(self, matrix: DMatrix) -> Floats:
        return self._trees.predict(matrix.features, matrix.start, self._parameters.n_jobs)

    def _score(
        self, session: Session | None, matrix: DMatrix, margins: Floats
    ) -> list[tuple[str, float]]:
        parameters = self._parameters
        if session:
            with session.dtrain.within_limit():
                return session.score(parameters, matrix, margins)
        if not matrix.num_row():
            raise XGBoostError("A DMatrix with no rows cannot be scored.")
        scorers = bind_metrics(parameters, self._trees.model.link, matrix, margins, Team(1))
        return [(name, score()) for name, score in scorers]

    def _finish(self, margins: Floats, link: str, output_margin: bool, strict_shape: bool) -> Array:
        """From margins, (rows, outputs), to predictions in XGBoost's shape and dtype."""
        values = self._choose_link(link, output_margin)(margins)
        return self._present(values, output_margin, strict_shape)

    def _choose_link(self, name: str, output_margin: bool) -> Link:
        return IDENTITY if output_margin or self._parameters.gives_labels else LINKS[name]

    def _present(self, values: Array, output_margin: bool, strict_shape: bool) -> Array:
        if not output_margin and self._parameters.gives_labels:
            values = values.argmax(axis=1)[:, None]
        values = values.astype(np.float32, order="C")
        return values if strict_shape or values.shape[1] > 1 else values[:, 0]
