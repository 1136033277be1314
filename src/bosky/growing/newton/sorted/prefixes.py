"""The *prefixes* of a column in a node: for each of its ranks, the sum of the pairs up to it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import rank_of, row_of
from bosky.binning.sketch import choose_quantiles
from bosky.growing.newton.merit import Terms
from bosky.growing.newton.sums import hessian_of
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import LANES


class Prefixes(NamedTuple):
    # Per worker.
    sums: NDArray[np.int64]
    keys: NDArray[np.int32]
    hessians: NDArray[np.float64]
    chosen: NDArray[np.int64]  # One place for each candidate that may be proposed.


def new_prefixes(most_entries: int, n_candidates: int, n_threads: int) -> Prefixes:
    shape = n_threads, most_entries + 1 + LANES
    sums, keys = np.zeros(shape, np.int64), np.empty(shape, np.int32)
    return Prefixes(sums, keys, np.empty(shape), np.empty((n_threads, n_candidates), np.int64))


@kernel
def sum_by_key(
    prefixes: Prefixes,
    worker: int,
    entries: NDArray[np.int64],
    pairs: NDArray[np.int64],
    terms: Terms,
    default_key: int,
    missing_key: int,
) -> tuple[int, int]:
    """Read the column at the front of `entries`. Count its entries, and its present keys.

    There are no keys if the entries are too light for a child, since one side has only those.
    """
    sums, keys = prefixes.sums[worker], prefixes.keys[worker]
    n_read, running, last, key = len(entries), 0, -1, -1
    for i in range(len(entries)):
        entry = entries[i]
        if rank_of(entry) >= missing_key:
            n_read = i
            break
        last += rank_of(entry) != key
        key, running = rank_of(entry), running + pairs[row_of(entry)]
        sums[last], keys[last] = running, key
    default = terms.total - running
    while n_read < len(entries) and rank_of(entries[n_read]) == missing_key:
        default, n_read = default - pairs[row_of(entries[n_read])], n_read + 1
    if hessian_of(terms.total - default) < terms.least_hessian:
        return n_read, 0
    if not default or default_key == missing_key:
        return n_read, last + 1

    # The rows without entries go in at their key. Some entries have it too if it is a bin.
    at = last + 1
    while at and keys[at - 1] > default_key:
        sums[at], keys[at], at = sums[at - 1] + default, keys[at - 1], at - 1
    if at and keys[at - 1] == default_key:
        sums[at - 1] += default
        for i in range(at, last + 1):
            sums[i], keys[i] = sums[i + 1], keys[i + 1]
        return n_read, last + 1
    sums[at], keys[at] = default + (sums[at - 1] if at else 0), default_key
    return n_read, last + 2


@kernel
def propose(prefixes: Prefixes, worker: int, n_keys: int) -> int:
    """List in `chosen` the prefixes that end at quantiles of the hessian, and count them."""
    hessians, chosen = prefixes.hessians[worker][:n_keys], prefixes.chosen[worker]
    if n_keys <= len(chosen):
        for i in range(n_keys):
            chosen[i] = i
        return n_keys
    for i in range(n_keys):
        hessians[i] = np.int32(hessian_of(prefixes.sums[worker, i]))
    return choose_quantiles(hessians, chosen)
