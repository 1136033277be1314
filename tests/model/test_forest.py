import pytest
from model_builders import assert_same_forest, make_tree, split

from bosky.model.forest import Forest

TREES = [
    make_tree(split(1, {3, 64}, 1.0, 2.0), weight=0.5),
    make_tree(7.0, output=1),
    make_tree(split(0, 0.5, split(1, {1}, 3.0, 4.0), 5.0)),
]


def test_concatenate_shifts_offsets_and_leaves_children_within_their_trees():
    forest = Forest.concatenate(TREES)
    assert forest.n_trees == 3
    assert forest.first_node.tolist() == [0, 3, 4, 9]
    assert forest.first_word.tolist() == [0, 2, 2, 2, 2, 2, 3, 3, 3, 3]
    assert forest.left.tolist() == [1, 0, 0, 0, 1, 3, 0, 0, 0]
    assert forest.words.tolist() == [8, 1, 2]


def test_trees_and_heads_come_back_as_they_went_in():
    forest = Forest.concatenate([Forest.empty(), Forest.concatenate(TREES[:2]), TREES[2]])
    for index, tree in enumerate(TREES):
        assert_same_forest(forest.tree(index), tree)
    for n_trees in range(4):
        assert_same_forest(forest.head(n_trees), Forest.concatenate(TREES[:n_trees]))


@pytest.mark.parametrize(
    ("method", "index"), [("tree", -1), ("tree", 3), ("head", -1), ("head", 4)]
)
def test_trees_out_of_range_are_refused(method, index):
    with pytest.raises(ValueError, match=str(index)):
        getattr(Forest.concatenate(TREES), method)(index)
