"""Split conformal prediction intervals, whose width follows the noise.

Some unseen rows teach the spread of the errors. The others' errors, in units of that spread, rank
among a new row's as if by chance, which is all that the coverage rests on.
"""

import bisect
import numbers
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from bosky.data.table import Table, read_table
from bosky.data.targets import read_margins, read_weights
from bosky.model.calibration import PREDICTION, Calibration, Factor
from bosky.model.explain.cells import read_cells
from bosky.model.forest import LEAF
from bosky.model.links import LINKS, Floats
from bosky.model.parts import Parts
from bosky.model.predicting import Predicting
from bosky.model.spread import find_steps, fit_factors

AnyModel = TypeVar("AnyModel", bound=Parts)

_MIN_ROWS_FOR_SPREAD = 100  # With fewer, all are needed for ranking.
_MAX_SPREAD_ROWS, _MAX_RANKED_ROWS = 4000, 100_000
_MAX_COLUMNS = 32
_MAX_SCORES = 500  # That are kept at even steps. The 100 highest are kept as well.
# No target lies outside these, so no interval need.
_RANGES = {"exp": (0, np.inf), "softplus": (0, np.inf), "logistic": (0, 1)}


class PredictingIntervals(Predicting):
    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, base_margin: Any = None, n_jobs: int | None = None
    ) -> Floats:
        """Lower and upper bounds that hold the target in this share of new rows.

        The shape is (rows, 2), or (rows, outputs, 2) for several outputs.
        """
        _check_regressor(self)
        if not self.calibrations:
            raise ValueError(
                "This model has no calibration for intervals. Call model = model.calibrate(X, y) "
                "with rows that it was not trained on, or fit a forest with oob_score=True."
            )
        scores = [_find_score(calibration, coverage) for calibration in self.calibrations]
        table, predictions = self._read_and_predict(X, base_margin, n_jobs)
        bounds = np.empty((*predictions.shape, 2))
        for output, (calibration, own) in enumerate(zip(self.calibrations, predictions.T)):
            reach = scores[output] * _find_spread(calibration.factors, table, own)
            bounds[:, output, 0], bounds[:, output, 1] = own - reach, own + reach
        if self.link in _RANGES:
            bounds.clip(*_RANGES[self.link], out=bounds)
        return bounds[:, 0] if self.n_outputs == 1 else bounds

    def calibrate(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        n_jobs: int | None = None,
    ) -> Self:
        """A copy with intervals calibrated on these rows, which its trees must not have seen."""
        _check_regressor(self)
        table, predictions = self._read_and_predict(X, base_margin, n_jobs)
        targets = read_margins(y, "y", table.n_rows, self.n_outputs)
        if targets is None:
            raise ValueError("y must be given.")
        weights = read_weights(sample_weight, "sample_weight", table.n_rows)
        return attach_calibration(self, table, predictions, targets, weights)

    def _read_and_predict(
        self, X: Any, base_margin: Any, n_jobs: int | None
    ) -> tuple[Table, Floats]:
        predictions = self._predict(X, base_margin, n_jobs, LINKS[self.link])
        return read_table(X, self.schema), predictions


def has_intervals(model: Parts) -> bool:
    """Whether each of the model's outputs is an estimate of a number."""
    return model.classes is None and model.link not in ("sorted", "step")


def attach_calibration(
    model: AnyModel, table: Table, predictions: Floats, targets: Floats, weights: Floats | None
) -> AnyModel:
    """A copy of the model that shares its trees, calibrated on the table's rows.

    `predictions` are after the link, and come from trees that did not see the row. Rows whose
    prediction is NaN or whose weight is 0 play no part. If none is left, there is no calibration.
    """
    predictions, targets = (
        a.reshape(table.n_rows, model.n_outputs) for a in (predictions, targets)
    )
    weights = np.ones(table.n_rows) if weights is None else weights
    rows = np.flatnonzero((weights > 0) & np.isfinite(predictions).all(axis=1))
    if not len(rows):
        return model.with_calibrations(())
    rows, weights = np.random.default_rng(0).permutation(rows), weights / weights[rows].max()
    n_taught = min(len(rows) // 2, _MAX_SPREAD_ROWS) if len(rows) >= _MIN_ROWS_FOR_SPREAD else 0
    taught, ranked = np.sort(rows[:n_taught]), np.sort(rows[n_taught:][:_MAX_RANKED_ROWS])

    columns, teaching, ranking = _choose_columns(model), table.take(taught), table.take(ranked)
    cells = [read_cells(teaching, column) for column in columns]
    is_category = [False, *model.schema.is_category[columns]]
    calibrations = []
    for own, errors in zip(predictions.T, np.abs(targets - predictions).T):
        inputs = np.array([own[taught], *cells])
        factors = fit_factors(
            [PREDICTION, *columns], is_category, inputs, errors[taught], weights[taught]
        )
        scores = errors[ranked] / _find_spread(factors, ranking, own[ranked])
        calibrations.append(Calibration(factors, *_rank(scores, weights[ranked])))
    return model.with_calibrations(tuple(calibrations))


def _check_regressor(model: Parts) -> None:
    if model.classes is not None:
        raise ValueError("This model is a classifier: intervals are for regressors.")
    if not has_intervals(model):
        raise ValueError(f"A model with the {model.link} link has no single estimate to surround.")


def _choose_columns(model: Parts) -> list[int]:
    """All of a narrow table. Of a wide one, those that the trees split most often."""
    n_columns, features = len(model.schema), model.forest.feature
    if n_columns <= _MAX_COLUMNS:
        return list(range(n_columns))
    counts = np.bincount(features[features != LEAF], minlength=n_columns)[:n_columns]
    return sorted(np.argsort(-counts, kind="stable")[:_MAX_COLUMNS].tolist())


def _find_spread(factors: tuple[Factor, ...], table: Table, predictions: Floats) -> Floats:
    spread = np.ones(len(predictions))
    for column, edges, values in factors:
        cells = predictions if column == PREDICTION else read_cells(table, column)
        spread *= np.take(values, find_steps(edges, cells))
    return spread


def _rank(scores: Floats, weights: Floats) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Rising scores, and the coverage of each. With equal weights, the k-th covers k / (n + 1)."""
    order = scores.argsort(kind="stable")
    new_weight = np.square(weights).sum() / weights.sum()  # Expected of the row to be predicted.
    coverages = np.minimum(weights[order].cumsum() / (weights.sum() + new_weight), 1)
    from_top: NDArray[np.int64] = np.arange(len(order))[::-1]
    is_kept = (from_top < 100) | (from_top % -(-len(order) // _MAX_SCORES) == 0)
    return tuple(scores[order[is_kept]].tolist()), tuple(coverages[is_kept].tolist())


def _find_score(calibration: Calibration, coverage: float) -> float:
    if isinstance(coverage, bool) or not isinstance(coverage, numbers.Real):
        raise TypeError(f"coverage must be a number, not {coverage!r}.")
    if not 0 < coverage < 1:
        raise ValueError(f"coverage must be between 0 and 1, such as 0.9, not {coverage}.")
    if coverage > calibration.coverages[-1]:
        raise ValueError(
            f"coverage={coverage} is more than the {calibration.coverages[-1]:.6g} that this "
            "model's calibration can promise. Call calibrate with more rows."
        )
    return calibration.scores[bisect.bisect_left(calibration.coverages, coverage)]
