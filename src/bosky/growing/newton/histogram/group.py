"""Finds a node's best split among the eight features of one group."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS, MISSING_BIN, Features, threshold_of
from bosky.growing.newton.histogram.categories import order_levels
from bosky.growing.newton.histogram.scan import scan_group
from bosky.growing.newton.merit import Terms, beats, may_beat, route_missing
from bosky.growing.newton.nodes import NONE
from bosky.growing.newton.rules import Rules
from bosky.runtime.compiler import kernel
from bosky.runtime.intrinsics import signed
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.vectors import LANES, lane_of, load, select


class Group(NamedTuple):
    cells: NDArray[np.int64]  # By entry and then by lane.
    bins: NDArray[np.uint8]  # That each cell stands for. An entry is usually its own bin.
    # Per lane.
    features: NDArray[np.int64]
    directions: NDArray[np.float64]  # Those of the rules, or 0.
    # One bit for each lane.
    allowed: int
    categories: int
    n_category_entries: int  # The most that a category has.


class Ordering(NamedTuple):
    """Per worker, for a group that has categories."""

    cells: NDArray[np.int64]
    positions: NDArray[np.uint8]  # (workers, LANES, entries)
    keys: NDArray[np.int32]


def new_ordering(n_threads: int) -> Ordering:
    return Ordering(
        cells=zeros_aligned((n_threads, MAX_BINS * LANES), np.int64),
        positions=np.zeros((n_threads, LANES, MAX_BINS), np.uint8),
        keys=zeros_aligned((n_threads, MAX_BINS * LANES), np.int32),
    )


@kernel
def search_group(
    group: Group,
    ordering: Ordering,
    worker: int,
    features: Features,
    rules: Rules,
    terms: Terms,
    candidate: Any,
    goes_left: NDArray[np.uint8],
) -> None:
    """Replace the candidate, and where its bins go, if the group has a better one."""
    cells, categories = group.cells, group.categories & group.allowed
    positions, n_entries = ordering.positions[worker], group.n_category_entries
    if categories:
        cells, keys = ordering.cells[worker][: len(cells)], ordering.keys[worker]
        last = order_levels(
            group.cells, categories, n_entries, terms.scaled_lambda, cells, positions, keys
        )
        if categories == group.allowed:
            cells = cells[: (last + 1) * LANES]

    merits, places = scan_group(cells, rules, terms, load(group.directions, 0))
    if not may_beat(merits, candidate):
        return
    winner = NONE
    for lane in range(LANES):
        merit, feature = lane_of(merits, lane), group.features[lane]
        if group.allowed >> lane & 1 and beats(merit, feature, candidate):
            candidate.merit, candidate.feature, winner = merit, feature, lane
    if winner == NONE:
        return

    place = signed(lane_of(places, winner))
    cut = place if place > 0 else -place - 1
    missing_pair, left_pair = cells[MISSING_BIN * LANES + winner], 0
    for position in range(1, cut + 1):
        left_pair += cells[position * LANES + winner]
    route_missing(rules, terms, candidate, left_pair, missing_pair, place < 0)

    is_category, missing_left = categories >> winner & 1 != 0, candidate.missing_left != 0
    last_bin = group.bins[abs(place) * LANES + winner] - (place < 0)
    for bin in range(MAX_BINS):
        goes_left[bin] = select(is_category, missing_left, np.uint8(bin) <= np.uint8(last_bin))
    goes_left[MISSING_BIN] = missing_left
    if is_category:
        for entry in range(1, n_entries):
            if positions[winner, entry] != MISSING_BIN:
                goes_left[group.bins[entry * LANES + winner]] = positions[winner, entry] <= cut
    else:
        candidate.threshold = threshold_of(features, candidate.feature, last_bin)
