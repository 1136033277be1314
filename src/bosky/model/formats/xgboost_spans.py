"""Finds the lists of XGBoost's trees in either encoding, with no Python object for any of them.

A tree is taken as flat: the members of `tree_param` count as its own, and their text as a list.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.formats.decimals import Bytes, Words, find_word, list_words
from bosky.model.formats.lists import (
    COUNT,
    END,
    FORM,
    MARKED,
    START,
    TEXT,
    Lists,
    read_binary,
    size_of,
)
from bosky.runtime.compiler import Task, kernel, task
from bosky.runtime.intrinsics import signed
from bosky.runtime.team import Call

KEYS = (
    *("num_nodes", "size_leaf_vector", "left_children", "right_children", "split_indices"),
    *("split_conditions", "default_left", "sum_hessian", "loss_changes", "split_type"),
    *("categories", "categories_nodes", "categories_segments", "categories_sizes"),
    *("base_weights", "leaf_weights"),
)

_WORDS = list_words(KEYS)
_MIN_TREE_BYTES = 100  # The keys that it must have take more.
_BRACE, _UNBRACE, _BRACKET, _UNBRACKET = b"{}[]"
_QUOTE, _ESCAPE, _COLON, _COMMA, _SPACE = b'"\\:, '
_STRING, _TYPED, _COUNTED, _NULL, _TRUE, _FALSE = b"S$#ZTF"


class _Search(NamedTuple):
    data: Bytes
    keys: Words
    spans: NDArray[np.int64]  # (trees, keys, 4)
    n_trees: NDArray[np.int64]  # One number.


def locate_trees(data: bytes, start: int, *, binary: bool) -> tuple[Lists, int]:
    """The lists of the array of trees that opens at `start`, and where that array ends."""
    finder: Task = _search_ubjson if binary else _search_json
    spans = np.empty((len(data) // _MIN_TREE_BYTES, len(KEYS), 4), np.int64)  # Little is touched.
    search = _Search(np.frombuffer(data, np.uint8), _WORDS, spans, np.zeros(1, np.int64))
    end = Call(finder, search, is_long=True)(start + 1)
    if not 0 <= end < len(data):
        raise ValueError(f"it is cut short, or damaged near byte {max(end, ~end)}")
    return Lists(search.data, KEYS, spans[: search.n_trees[0]]), end


@task
def _search_json(at: int, _: int, search: _Search) -> int:
    """The end of the trees, or the complement of the place of a fault."""
    data, depth, key, is_value = search.data, 0, -1, False
    while at < len(data):
        letter, start = data[at], at + 1
        if letter == _UNBRACKET and depth == 0:
            return start
        if letter == _BRACE:
            if depth == 0 and not _add_tree(search):
                break
            depth += 1
        elif depth == 0 and letter > _SPACE and letter != _COMMA:
            break
        elif letter == _UNBRACE:
            depth -= 1
        elif letter == _QUOTE:
            at += 1
            while at < len(data) and data[at] != _QUOTE:
                at += 1 + (data[at] == _ESCAPE)
            if at >= len(data):
                break
            if is_value:
                _add_span(search, key, TEXT, start, at, 1)
            key = -1 if is_value else find_word(search.keys, data, start, at, 0)
        elif letter == _BRACKET:
            n_commas, highest = 0, 0
            at += 1
            while at < len(data) and data[at] != _UNBRACKET:
                n_commas += data[at] == _COMMA
                highest = max(highest, signed(data[at]))
                at += 1
            _add_span(search, key, TEXT, start, at, n_commas + (highest > _SPACE))
        if letter > _SPACE:
            is_value = letter == _COLON
        at += 1
    return ~at


@task
def _search_ubjson(at: int, _: int, search: _Search) -> int:
    """The end of the trees, or the complement of the place of a fault."""
    data, depth = search.data, 0
    n_trees, at = _read_count(data, at + 1) if _peek(data, at) == _COUNTED else (-1, at)
    while at < len(data):
        if depth == 0:
            if search.n_trees[0] == n_trees or (n_trees < 0 and data[at] == _UNBRACKET):
                return at + (n_trees < 0)
            if data[at] != _BRACE or not _add_tree(search):
                break
            depth, at = 1, at + 1
        elif data[at] == _UNBRACE:
            depth, at = depth - 1, at + 1
        else:
            length, start = _read_count(data, at)
            at = start + length
            if at >= len(data):
                break
            key, marker = find_word(search.keys, data, start, at, 0), signed(data[at])
            at += 1 + size_of(marker)
            if marker == _BRACE:
                depth += 1
            elif marker == _BRACKET:
                at = _add_array(search, key, at)
            elif marker == _STRING:
                length, start = _read_count(data, at)
                at = start + length
                _add_span(search, key, TEXT, start, at, 1)
            elif not (size_of(marker) or marker in (_NULL, _TRUE, _FALSE)):
                break
    return ~min(at, len(data))


@kernel
def _add_array(search: _Search, key: int, at: int) -> int:
    """Returns its end, which after a fault is past that of the data."""
    data, form = search.data, MARKED
    if _peek(data, at) == _TYPED:
        form, at = _peek(data, at + 1), at + 2
        if not size_of(form) or _peek(data, at) != _COUNTED:
            return len(data)
    count, start = _read_count(data, at + 1) if _peek(data, at) == _COUNTED else (-1, at)
    n_items, at = (0, start) if form == MARKED else (count, start + count * size_of(form))
    while n_items != count and size_of(_peek(data, at)):
        n_items, at = n_items + 1, at + 1 + size_of(_peek(data, at))
    _add_span(search, key, form, start, at, n_items)
    if n_items == count:
        return at
    return at + 1 if count < 0 and _peek(data, at) == _UNBRACKET else len(data)


@kernel
def _read_count(data: Bytes, at: int) -> tuple[int, int]:
    """It and its end, which after a fault is that of the data."""
    marker = _peek(data, at)
    end = at + 1 + size_of(marker)
    count = read_binary(data, at + 1, marker) if at + 1 < end < len(data) else -1.0
    return (int(count), end) if 0 <= count < len(data) else (0, len(data))


@kernel
def _peek(data: Bytes, at: int) -> int:
    return signed(data[at]) if at < len(data) else 0


@kernel
def _add_tree(search: _Search) -> bool:
    tree = search.n_trees[0]
    if tree == len(search.spans):
        return False
    search.n_trees[0] += 1
    for key in range(search.spans.shape[1]):
        _add_span(search, key, 0, 0, 0, 0)
    return True


@kernel
def _add_span(search: _Search, key: int, form: int, start: int, end: int, count: int) -> None:
    if key >= 0:
        spans, tree = search.spans, search.n_trees[0] - 1
        spans[tree, key, FORM], spans[tree, key, START] = form, start
        spans[tree, key, END], spans[tree, key, COUNT] = end, count
