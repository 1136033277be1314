"""Replaces a tree's Newton steps by those of a line search."""

from bosky.growing.newton.leaves import Leaves
from bosky.growing.newton.nodes import ROOT, Tree, bound_children
from bosky.growing.newton.rules import Rules
from bosky.model.forest import Forest
from bosky.objectives.gradients import Gradients
from bosky.runtime.compiler import task


@task
def refit_tree(
    number: int,
    _: int,
    forest: Forest,
    tree: Tree,
    leaves: Leaves,
    gradients: Gradients,
    rules: Rules,
) -> None:
    """`leaves.values` holds the new steps. The bounds of monotone splits are set anew from them."""
    n_kept, first, steps = tree.state[0].n_kept, forest.first_node[number], leaves.values
    for place in range(n_kept - 1, -1, -1):
        left = forest.left[first + place]
        if left:
            share = forest.cover[first + left] / forest.cover[first + place]
            share = share if 0 <= share <= 1 else 0.5
            steps[place] = share * steps[left] + (1 - share) * steps[left + 1]
        else:
            steps[place] /= gradients.margin_unit

    tree.nodes[ROOT].lowest, tree.nodes[ROOT].highest = -rules.max_step, rules.max_step
    for place in range(n_kept):
        node, left = tree.nodes[tree.kept[place]], forest.left[first + place]
        if left:
            bound_children(tree, rules, node, steps[left], steps[left + 1])
        step = min(max(steps[place], node.lowest), node.highest)
        forest.value[first + place, 0] = rules.learning_rate * step * gradients.margin_unit
        steps[place] = forest.weight[number] * forest.value[first + place, 0]
