"""Where the steps that read rows meet the other workers': each worker's sums become everyone's.

The steps that choose splits then see the same numbers everywhere, and grow the same tree.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.growing.newton.leaves import Leaves
from bosky.growing.newton.nodes import ROOT, Tree
from bosky.growing.newton.rows import SAMPLED, START, STOP, Rows
from bosky.objectives.gradients import Gradients
from bosky.runtime.collective import Collective


def share_totals(collective: Collective, own: Gradients, whole: Gradients) -> None:
    """`whole` has one chunk."""
    whole.totals[0] = own.totals.sum(axis=0)
    collective.add(whole.totals)


def share_counts(collective: Collective, rows: Rows, tree: Tree, n_parents: int) -> None:
    """Count the sampled rows of the parents' children; or those of the root, and sum its pair."""
    left = tree.nodes["left"][tree.parents[:n_parents]]
    nodes = np.append(left, left + 1) if n_parents else [ROOT]
    spans = rows.spans[: rows.n_training_blocks, SAMPLED, nodes].sum(axis=0, dtype=np.int64)
    own = np.append(spans[:, STOP] - spans[:, START], 0 if n_parents else rows.totals.sum())
    elsewhere = own.copy()
    collective.add(elsewhere)
    elsewhere -= own
    rows.n_elsewhere[nodes] = elsewhere[:-1]
    rows.totals[0] += elsewhere[-1]


def share_remainders(collective: Collective, leaves: Leaves, n_nodes: int) -> None:
    share_parts(collective, leaves.remainders[:, :n_nodes])


def share_parts(collective: Collective, parts: NDArray[Any]) -> None:
    """The threads' parts, along the first axis, are about to be summed. Add the other workers'."""
    if len(parts) > 1:
        parts[0] += parts[1:].sum(axis=0)
        parts[1:] = 0
    total = np.ascontiguousarray(parts[0])
    collective.add(total)
    if not np.may_share_memory(total, parts):
        parts[0] = total
