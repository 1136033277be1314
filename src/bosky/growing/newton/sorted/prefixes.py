"""The *prefixes* of a column in a node: for each of its ranks, the sum of the pairs up to it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import rank_of, row_of
from bosky.binning.sketch import choose_quantiles
from bosky.growing.newton.merit import Terms
from bosky.growing.newton.sums import hessian_of
from bosky.runtime.compiler import kernel
from bosky.runtime.vectors import LANES, convert, count_true, load, store

TIED_RUN = 64  # Entries taken one by one after a tie, since ties come in company.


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
    n_read, running, last, key = 0, 0, -1, -1
    while n_read < len(entries) and rank_of(entries[n_read]) < missing_key:
        if n_read and _rises_on(entries, n_read, missing_key):  # No ties need to be merged.
            store(keys, last + 1, convert(rank_of(load(entries, n_read)), np.int32))
            for i in range(LANES):
                running += pairs[row_of(entries[n_read + i])]
                sums[last + 1 + i] = running
            n_read, last, key = n_read + LANES, last + LANES, rank_of(entries[n_read + LANES - 1])
            continue
        for _ in range(min(TIED_RUN if n_read else 1, len(entries) - n_read)):
            entry = entries[n_read]
            if rank_of(entry) >= missing_key:
                break
            last, n_read = last + (rank_of(entry) != key), n_read + 1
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
def _rises_on(entries: NDArray[np.int64], start: int, missing_key: int) -> bool:
    """Whether a whole vector of present entries follows, each above the one before."""
    if start + LANES > len(entries):
        return False
    keys, before = rank_of(load(entries, start)), rank_of(load(entries, start - 1))
    return bool(count_true((before < keys) & (keys < missing_key)) == LANES)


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
