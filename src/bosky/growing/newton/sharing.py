"""Where the steps that read rows meet the other workers': each worker's sums become everyone's.

The steps that choose splits then see the same numbers everywhere, and grow the same tree.
"""

import numpy as np
from numpy.typing import NDArray

from bosky.growing.newton.batch import Batch
from bosky.growing.newton.leaves import Leaves
from bosky.growing.newton.nodes import ROOT, Tree
from bosky.growing.newton.rows import SAMPLED, START, STOP, Rows
from bosky.objectives.gradients import Gradients
from bosky.runtime.collective import Collective


def share_totals(collective: Collective, own: Gradients, whole: Gradients) -> None:
    """`whole` has one chunk."""
    whole.totals[0] = own.totals.sum(axis=0)
    collective.add(whole.totals)


def share_counts(collective: Collective, rows: Rows, tree: Tree) -> None:
    """Count the sampled rows of the parents' children; or those of the root, and sum its pair."""
    n_parents = tree.state["n_parents"].item()
    left = tree.nodes["left"][tree.parents[:n_parents]]
    nodes = np.append(left, left + 1) if n_parents else [ROOT]
    spans = rows.spans[: rows.n_training_blocks, SAMPLED, nodes].sum(axis=0, dtype=np.int64)
    own = np.append(spans[:, STOP] - spans[:, START], 0 if n_parents else rows.totals.sum())
    elsewhere = own.copy()
    collective.add(elsewhere)
    elsewhere -= own
    rows.n_elsewhere[nodes] = elsewhere[:-1]
    rows.totals[0] += elsewhere[-1]


def share_histograms(collective: Collective, histograms: NDArray[np.int64], batch: Batch) -> None:
    if n_shared := batch.counts["n_shared"].item():
        collective.add(histograms[:n_shared])


def share_remainders(collective: Collective, leaves: Leaves, n_nodes: int) -> None:
    """The threads' sums are about to be added up. Give the first thread everyone's."""
    by_thread = leaves.remainders[:, :n_nodes]
    total = by_thread.sum(axis=0)
    collective.add(total)
    by_thread[0], by_thread[1:] = total, 0
