"""Each fault is refused by the constructor and, when it comes in a sound file, by `load`."""

import numpy as np
import pytest
from model_builders import make_model, make_schema, make_tree, split

import bosky
from bosky.model.sections import encode_parts

# Nodes 0 to 4 are the first tree, with splits at 0 and 1; nodes 5 to 7 are the second.
MODEL = make_model(
    make_tree(split(0, 0.5, split(1, {2}, 1.0, 2.0), 3.0)),
    make_tree(split(0, 1.5, 4.0, 5.0)),
    schema=make_schema(1, 1),
)


def edited(**edits):
    arrays = {name: getattr(MODEL.forest, name).copy() for name in edits}
    for name, (index, value) in edits.items():
        arrays[name][index] = value
    return replaced(**arrays)


def replaced(**arrays):
    return {"forest": MODEL.forest._replace(**arrays)}


FAULTS = [
    (edited(left=(1, 4)), "child is out of range"),  # The right child would be the next root.
    (edited(left=(5, 2**31 - 1)), "child is out of range"),
    (edited(left=(5, -4)), "cycle"),
    (edited(left=(1, 1)), "cycle"),
    (edited(left=(1, 0)), "cycle"),
    (edited(left=(1, 2)), "share a child"),
    (edited(left=(0, 3)), "share a child"),
    (edited(left=(2, 3)), "leaf has a child"),
    (edited(left=(5, 0), feature=(5, -1)), "no parent"),
    (edited(feature=(0, 2)), "feature is out of range"),
    (edited(feature=(2, -2)), "feature is out of range"),
    (edited(output=(1, 1)), "output is out of range"),
    (edited(output=(0, -1)), "output is out of range"),
    (replaced(value=np.zeros((8, 2))), "leaves must hold"),
    (replaced(value=np.zeros((8, 0))), "leaves must hold"),
    ({"base_margin": np.zeros(0)}, "at least one output"),
    ({"forest": make_tree([1.0, 2.0], output=1), "base_margin": np.zeros(2)}, "output is out of"),
    (edited(threshold=(0, np.nan)), "threshold is NaN"),
    (edited(value=(3, np.inf)), "value must be finite"),
    (edited(weight=(0, np.nan)), "weight must be finite"),
    (edited(cover=(0, np.nan)), "cover must be finite"),
    (edited(gain=(0, -np.inf)), "gain must be finite"),
    (edited(feature=(1, 0)), "'x0' has a category set"),
    (edited(first_word=(2, 0)), "leaf has a category set"),
    (edited(first_word=(0, -1)), "first_word"),
    (edited(first_word=(3, 2**62)), "first_word"),
    (edited(first_word=(8, 2)), "first_word"),
    (replaced(words=np.zeros(0, np.uint64)), "first_word"),
    (edited(first_node=(0, 1)), "first_node"),
    (edited(first_node=(1, 0)), "first_node"),
    (edited(first_node=(1, -(2**63))), "first_node"),
    (edited(first_node=(2, 9)), "first_node"),
    (replaced(value=np.zeros(8)), "value must have 2 dim"),
    *[
        (replaced(**{name: getattr(MODEL.forest, name)[:-1]}), "entries")
        for name in MODEL.forest._fields[:-1]
    ],
    ({"base_margin": np.array([np.inf])}, "base_margin must be finite"),
    ({"complete_columns": np.ones(3, bool)}, "complete_columns"),
    ({"link": "probit"}, "link.*'probit'"),
    ({"link": "softmax"}, "needs classes"),
    ({"link": "logistic", "classes": np.arange(3)}, "3 classes from 1 outputs"),
    ({"link": "softmax", "classes": np.arange(2)}, "2 classes from 1 outputs"),
    ({"trees_per_round": 0}, "trees_per_round"),
    ({"trees_per_round": 3}, "trees_per_round"),
]
WRONG_TYPES = [
    (replaced(left=MODEL.forest.left.astype(np.int64)), "left must hold int32"),
    ({"trees_per_round": 1.0}, "trees_per_round"),
    ({"details": []}, "details"),
]


@pytest.mark.parametrize(
    ("error", "fault", "message"),
    [(ValueError, *case) for case in FAULTS] + [(TypeError, *case) for case in WRONG_TYPES],
)
def test_fault_is_refused(error, fault, message, tmp_path):
    parts = MODEL.__getstate__() | fault
    with pytest.raises(error, match=message):
        bosky.Model(**parts)
    path = tmp_path / "faulty.bosky"
    path.write_bytes(b"".join(encode_parts(parts)))
    with pytest.raises(ValueError, match=f"faulty.bosky: .*{message}"):
        bosky.load(path)
