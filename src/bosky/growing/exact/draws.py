"""A tree's random numbers, in the order in which its nodes ask for them."""

from bosky.growing.exact.nodes import Tree
from bosky.runtime.compiler import kernel
from bosky.runtime.random import uniform


@kernel
def draw(tree: Tree) -> float:
    """A number in [0, 1)."""
    state = tree.state[0]
    state.n_draws += 1
    return uniform(state.key, state.n_draws)
