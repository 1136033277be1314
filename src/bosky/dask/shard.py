"""One worker's part in a fit. All the workers are given the same commands, in the same order."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.dask.meeting import Address, Meeting
from bosky.dask.pieces import Piece, join_pieces
from bosky.dask.scoring import pool_metric
from bosky.ensembles.boosting.holdout import N_FOLDS
from bosky.ensembles.boosting.newton_booster import weigh_classes
from bosky.ensembles.boosting.plan import Plan
from bosky.ensembles.sample import Sample
from bosky.estimators.booster.penalties import Extent, measure_extent
from bosky.model.model import Model
from bosky.objectives.objective import Objective
from bosky.runtime.collective import Shard, combine, joining

Scores = dict[tuple[str, int], float]  # By metric and sample.


class Outline(NamedTuple):
    """What the client must know of the plan."""

    objective: Objective
    n_earlier_rounds: int
    n_held_out: int
    extent: Extent


class ShardFit:
    def __init__(
        self,
        meeting: Meeting,
        check: Callable[[], None],
        n_threads: int,
        training: list[Any],
        validation: list[list[Any]],
    ) -> None:
        """The rows are given as the sources of pieces."""
        self._meeting, self._check, self._n_threads = meeting, check, n_threads
        self._sources, self._validation_sources = training, validation

    def find_address(self) -> Address:
        return self._meeting.address

    def connect(self, addresses: Sequence[Address], secret: bytes) -> None:
        rank = addresses.index(self._meeting.address)
        self._links = self._meeting.join(rank, addresses, secret)

    def read(self, estimator: Any, earlier: Model | None, n_all_rows: int) -> Outline:
        part, numbers = join_pieces(self._sources)
        self._whole = Shard(self._links, numbers, n_all_rows)
        estimator.n_jobs = self._n_threads if estimator.n_jobs in (None, -1) else estimator.n_jobs
        with joining(self._whole):
            plan, _ = estimator._plan(part, earlier)
            self._is_held_out = _hold_out(plan, numbers)
            n_held_out = combine(int(self._is_held_out.sum()))
            extent = measure_extent(plan.training)
        pieces = [join_pieces(own) if own else None for own in self._validation_sources]
        samples = [_read_set(estimator, plan, piece, i) for i, piece in enumerate(pieces)]
        self._validation_numbers = [piece.numbers if piece else numbers[:0] for piece in pieces]
        self._plan: Plan = dataclasses.replace(plan, validation=samples)
        self._team = self._meeting.enter_context(plan.start_team())
        return Outline(plan.objective, earlier.n_rounds if earlier else 0, n_held_out, extent)

    def start(self, holds_out: bool, checkpoint: Model | None) -> None:
        if checkpoint and checkpoint.schema != self._plan.training.table.schema:
            checkpoint = None  # The origin of a column of huge integers follows the workers.
        plan = dataclasses.replace(self._plan, earlier=checkpoint or self._plan.earlier)
        training, validation, all_numbers = plan.training, plan.validation, self._whole.row_numbers
        numbers = [all_numbers, *self._validation_numbers]
        if holds_out:
            kept, held = np.flatnonzero(~self._is_held_out), np.flatnonzero(self._is_held_out)
            held_out = training.take(held)
            validation = [weigh_classes(held_out, plan.settings) if len(held) else held_out]
            training, numbers = training.take(kept), [all_numbers[kept], all_numbers[held]]
        self._shard = self._whole._replace(row_numbers=numbers[0])
        self._metrics = {
            (metric.name, sample): pool_metric(metric, plan.objective, self._links, own)
            for metric in plan.schedule.metrics
            for sample, own in enumerate(numbers)
        }
        with joining(self._shard):
            self._booster = plan.start_booster(self._team, training, validation)

    def advance(self, n_rounds: int, wanted: Sequence[tuple[str, int]]) -> list[Scores]:
        """Go on until there are so many rounds, and score each."""
        scores = []
        while self._booster.n_rounds < n_rounds:
            self._check()
            with joining(self._shard):
                self._booster.add_round()
            scores.append(self.score(wanted))
        return scores

    def score(self, wanted: Sequence[tuple[str, int]]) -> Scores:
        """Only the first worker's are whole."""
        return {key: self._booster.score(self._metrics[key], key[1]) for key in wanted}

    def to_model(self, n_rounds: int) -> Model | None:
        return self._booster.to_model(n_rounds, self._plan.classes) if self._links.is_root else None

    def count_traffic(self) -> tuple[int, int]:
        return self._links.n_bytes_sent, self._links.n_round_trips


def _hold_out(plan: Plan, numbers: NDArray[np.int64]) -> NDArray[np.bool_]:
    """A fold of the rows, drawn by their numbers; or of the queries, by their first rows'."""
    if plan.schedule.n_rounds is not None and plan.schedule.patience is None:
        return np.zeros(len(numbers), np.bool_)
    if (queries := plan.objective.queries(plan.training.targets)) is not None:
        _, first, query_of = np.unique(queries, return_index=True, return_inverse=True)
        numbers = numbers[first][query_of]
    # The high bits of multiples of the golden ratio are even in every stretch, with no period.
    steps = numbers.astype(np.uint64) + np.uint64(plan.settings.seed % 2**32 * 2**32)
    is_held_out = steps * np.uint64(0x9E3779B97F4A7C15) < np.uint64(2**64 // N_FOLDS)
    return np.asarray(is_held_out & ~is_held_out.all())  # A worker needs a row to train on.


def _read_set(estimator: Any, plan: Plan, piece: Piece | None, index: int) -> Sample:
    if piece is None:
        return plan.training.take(np.empty(0, np.int64))
    sample: Sample = estimator._read_eval_set(plan, piece.part, index)
    return sample
