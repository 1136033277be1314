"""Takes back the splits that do not pay, and numbers the nodes that remain."""

from bosky.growing.newton.frontier import pays
from bosky.growing.newton.nodes import NONE, ROOT, Tree
from bosky.growing.newton.rules import Rules
from bosky.runtime.compiler import task


@task
def prune(_: int, __: int, tree: Tree, rules: Rules) -> int:
    """Return the number of nodes in the finished tree."""
    state, nodes = tree.state[0], tree.nodes
    # From the bottom, so a poor split survives above a good one.
    for index in range(state.n_nodes - 1, -1, -1):
        node = nodes[index]
        if node.is_accepted and not pays(rules, node.gain):
            node.is_accepted = nodes[node.left].is_accepted or nodes[node.left + 1].is_accepted

    nodes[ROOT].place, tree.kept[0], tree.tips[0] = 0, ROOT, ROOT
    state.n_kept, state.n_tips = 1, not nodes[ROOT].is_partitioned
    for index in range(state.n_nodes):
        node = nodes[index]
        if node.left == NONE:
            continue
        for child in range(node.left, node.left + 2):
            nodes[child].place = node.place
            if node.is_accepted:
                nodes[child].place, tree.kept[state.n_kept] = state.n_kept, child
                state.n_kept += 1
            if node.is_partitioned and not nodes[child].is_partitioned:
                tree.tips[state.n_tips] = child
                state.n_tips += 1
    return int(state.n_kept)
