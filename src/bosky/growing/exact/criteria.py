"""The gain of a split, from sums over the rows on one side.

Sums hold a count, a weight W, and *slots* s: the weight of each class, or the weighted sum of each
target. A side scores Σ s² / W under squared error and Gini, and Σ s log(s / W) under entropy and
Poisson deviance. The gain is the sides' scores less the parent's.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import row_of
from bosky.runtime.compiler import kernel
from bosky.runtime.lanes import lanes_where, largest_of, lowest_bit
from bosky.runtime.vectors import maximum, minimum

COUNT, WEIGHT, FIRST_SLOT = 0, 1, 2
# A sum that was found by subtraction and is below this share of the whole may really be zero.
ROUNDING = 1e-14
# Gains this close, as a share of the node's loss, are a tie, which the first one wins.
TIE = 1e-11
N_PARTS = 4

# What holds for the whole of a tree, and for the node that is being searched.
TERMS = np.dtype(
    [
        ("min_rows", np.int64),
        ("min_weight", np.float64),
        ("has_whole_weights", np.bool_),
        ("least_weight", np.float64),
        ("parent_score", np.float64),
        ("tie", np.float64),
        ("discount", np.float64),  # What has been taken off the gain of the best set of levels.
    ],
    align=True,
)


class Targets(NamedTuple):
    has_labels: bool
    is_logarithmic: bool
    n_first_classes: int  # Those of the first output, if it has labels.
    is_one_number: bool  # With squared error. Gini on two classes is that too.
    values: NDArray[np.float64]  # (rows, outputs): numbers, or each label's place in the sums.
    # (rows, 1 + outputs): the weight, then each label's place or each weighted number, which is
    # measured from its node's origin. Random cuts do without.
    stats: NDArray[np.float64]
    x_log_x: NDArray[np.float64]  # For the entropy of whole weights.
    terms: NDArray[Any]  # One TERMS.
    total: NDArray[np.float64]  # The sums of the node that is being searched.
    parts: NDArray[np.float64]  # N_PARTS for each sum; zero between uses.


@kernel
def add_row(targets: Targets, row: int, sums: NDArray[np.float64]) -> None:
    stats = targets.stats[row]
    sums[COUNT] += 1
    sums[WEIGHT] += stats[0]
    for output in range(1, len(stats)):
        if targets.has_labels:
            sums[int(stats[output])] += stats[0]
        else:
            sums[WEIGHT + output] += stats[output]


@kernel
def sum_entries(targets: Targets, entries: NDArray[np.int64], sums: NDArray[np.float64]) -> None:
    clear(sums)
    add_entries(targets, entries, sums)


@kernel
def add_entries(targets: Targets, entries: NDArray[np.int64], sums: NDArray[np.float64]) -> None:
    """Long stretches are summed in several parts, so that no addition waits for the one before."""
    stats, n_done = targets.stats, 0
    if targets.is_one_number:
        w0 = w1 = w2 = w3 = a0 = a1 = a2 = a3 = 0.0
        n_done = len(entries) & -N_PARTS
        for i in range(0, n_done, N_PARTS):
            r0, r1 = stats[row_of(entries[i])], stats[row_of(entries[i + 1])]
            r2, r3 = stats[row_of(entries[i + 2])], stats[row_of(entries[i + 3])]
            w0, w1, w2, w3 = w0 + r0[0], w1 + r1[0], w2 + r2[0], w3 + r3[0]
            a0, a1, a2, a3 = a0 + r0[1], a1 + r1[1], a2 + r2[1], a3 + r3[1]
        for i in range(n_done, len(entries)):
            w0, a0 = w0 + stats[row_of(entries[i]), 0], a0 + stats[row_of(entries[i]), 1]
        sums[COUNT] += len(entries)
        sums[WEIGHT] += w0 + w1 + w2 + w3
        sums[FIRST_SLOT] += a0 + a1 + a2 + a3
    elif has_one_label(targets) and len(entries) > len(sums):
        parts = targets.parts
        for i in range(len(entries)):
            row = stats[row_of(entries[i])]
            parts[N_PARTS * int(row[1]) + (i & N_PARTS - 1)] += row[0]
        sums[COUNT] += len(entries)
        sums[WEIGHT] += collect_parts(targets, sums)
    else:
        for i in range(len(entries)):
            add_row(targets, row_of(entries[i]), sums)


@kernel
def collect_parts(targets: Targets, sums: NDArray[np.float64]) -> float:
    """Move `targets.parts` into the slots, and return their total."""
    parts, total = targets.parts, 0.0
    for slot in range(FIRST_SLOT, len(targets.total)):
        own = 0.0
        for part in range(N_PARTS * slot, N_PARTS * (slot + 1)):
            own, parts[part] = own + parts[part], 0.0
        sums[slot] += own
        total += own
    return total


@kernel
def set_total(targets: Targets, sums: NDArray[np.float64]) -> None:
    total, score = targets.total, 0.0
    total[COUNT], total[WEIGHT] = sums[COUNT], sums[WEIGHT]
    for slot in range(FIRST_SLOT, len(total)):
        total[slot] = own = sums[slot]
        score += log_score(own, sums[WEIGHT]) if targets.is_logarithmic else own * own
    targets.terms[0].parent_score = score if targets.is_logarithmic else score / sums[WEIGHT]


@kernel
def has_one_label(targets: Targets) -> bool:
    return bool(targets.has_labels and targets.values.shape[1] == 1)


@kernel
def clear(sums: NDArray[np.float64]) -> None:
    for i in range(len(sums)):
        sums[i] = 0.0


@kernel
def add(sums: NDArray[np.float64], more: NDArray[np.float64], factor: float) -> None:
    for i in range(len(sums)):
        sums[i] += factor * more[i]


@kernel
def is_allowed(targets: Targets, count: float, weight: float) -> bool:
    """Whether both sides are large enough, if one has this many rows and this weight."""
    return bool(are_allowed(targets.terms[0], targets.total, count, weight))


@kernel
def are_allowed(terms: Any, total: NDArray[np.float64], count: Any, weight: Any) -> Any:
    """For numbers or for vectors."""
    has_rows = minimum(count, total[COUNT] - count) >= terms.min_rows
    return has_rows & (minimum(weight, total[WEIGHT] - weight) >= terms.least_weight)


@kernel
def first_of_best(gains: Any, tie: float) -> tuple[int, float]:
    """The first lane of a vector that ties with the largest gain, and that gain."""
    gains = maximum(gains, -math.inf)  # Not NaN.
    best = largest_of(gains)
    return lowest_bit(lanes_where(gains >= best - tie)), best


@kernel
def improves(targets: Targets, node: Any, left: NDArray[np.float64]) -> bool:
    """If sending these sums left beats `node.gain`, raise that to what the next split must beat."""
    gain = gain_of(targets, left)
    if gain > node.gain:
        node.gain = gain + targets.terms[0].tie
        return True
    return False


@kernel
def gain_of(targets: Targets, left: NDArray[np.float64]) -> float:
    """The gain of sending these sums left, or -inf if that is not allowed."""
    total = targets.total
    a, b = left[WEIGHT], total[WEIGHT] - left[WEIGHT]
    if not is_allowed(targets, left[COUNT], a):
        return -math.inf
    gain = 0.0
    if not targets.is_logarithmic:
        # L²/a + R²/b - T²/W, in a form that does not lose a small gain to cancellation.
        for slot in range(FIRST_SLOT, len(total)):
            gain += (left[slot] * total[WEIGHT] - total[slot] * a) ** 2
        return float(gain / (a * b * total[WEIGHT]))
    terms = targets.terms[0]
    if terms.has_whole_weights:
        table = targets.x_log_x
        for slot in range(FIRST_SLOT, len(total)):
            gain += table[int(left[slot])] + table[int(total[slot] - left[slot])]
        gain -= targets.values.shape[1] * (table[int(a)] + table[int(b)])
        return float(gain - terms.parent_score)
    for slot in range(FIRST_SLOT, len(total)):
        right = total[slot] - left[slot]
        is_empty = total[slot] > 0 and min(left[slot], right) <= ROUNDING * total[slot]
        if is_empty and not targets.has_labels:
            return -math.inf  # A Poisson leaf cannot predict zero.
        gain += log_score(left[slot], a) + log_score(right, b)
    return float(gain - terms.parent_score)


@kernel
def log_score(amount: float, weight: float) -> float:
    return amount * math.log(amount / weight) if amount > 0 else 0.0
