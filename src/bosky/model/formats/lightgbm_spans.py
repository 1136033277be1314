"""Finds the lists of LightGBM's trees, each of which is a line `key=items`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.formats.decimals import Bytes, Words, find_word, list_words
from bosky.model.formats.lists import COUNT, END, FORM, START, TEXT, Lists
from bosky.runtime.compiler import task
from bosky.runtime.team import Call

KEYS = (
    *("Tree", "num_leaves", "is_linear", "left_child", "right_child", "split_feature"),
    *("decision_type", "threshold", "split_gain", "internal_value", "internal_count"),
    *("leaf_value", "leaf_count", "cat_boundaries", "cat_threshold"),
)

_WORDS = list_words(KEYS)
_MIN_TREE_BYTES = 32  # The keys that it must have take more.
_NEWLINE, _EQUALS, _SPACE = b"\n= "


class _Lines(NamedTuple):
    data: Bytes
    ends: NDArray[np.int64]
    keys: Words
    spans: NDArray[np.int64]  # (trees, keys, 4). A count says only whether there is any item.


def locate_trees(data: bytes) -> tuple[Lists, int, int]:
    """The lists, and where the trees start and end."""
    end = data.rfind(b"\nend of trees")
    if end < 0:
        raise ValueError("it is cut short")
    start = data.find(b"\nTree=", 0, end) % (end + 1)
    letters = np.frombuffer(data, np.uint8)
    ends = start + np.flatnonzero(letters[start : end + 1] == _NEWLINE)
    spans = np.empty((min(len(ends), len(data) // _MIN_TREE_BYTES), len(KEYS), 4), np.int64)
    n_trees = Call(_search_lines, _Lines(letters, ends, _WORDS, spans), is_long=True)()
    if n_trees < 0:
        raise ValueError("a tree has no nodes")
    return Lists(letters, KEYS, spans[:n_trees]), start + 1, end


@task
def _search_lines(_: int, __: int, lines: _Lines) -> int:
    """The number of trees, or -1 if there are too many. The first line opens one."""
    data, spans, tree = lines.data, lines.spans, -1
    for line in range(len(lines.ends) - 1):
        at = start = lines.ends[line] + 1
        end = lines.ends[line + 1]
        while at < end and data[at] != _EQUALS:
            at += 1
        key = find_word(lines.keys, data, start, at, 0) if at < end else -1
        if key == 0:
            tree += 1
            if tree == len(spans):
                return -1
            for other in range(spans.shape[1]):
                for field in range(spans.shape[2]):
                    spans[tree, other, field] = 0
        elif key > 0:
            spans[tree, key, FORM], spans[tree, key, COUNT] = TEXT, data[at + 1] > _SPACE
            spans[tree, key, START], spans[tree, key, END] = at + 1, end
    return tree + 1
