"""Gives a model's categories more levels, which its trees go on treating as missing."""

from dataclasses import replace

import numpy as np

from bosky.data.derived import LOOKUP, Derived
from bosky.data.schema import Schema
from bosky.model.forest import Forest
from bosky.model.model import Model


def add_levels(model: Model, schema: Schema) -> Model:
    """`schema` is the model's own, but for levels added at the ends."""
    before, after = ([len(one.levels) for one in own.columns] for own in (model.schema, schema))
    if before == after:
        return model
    derived = tuple(_widen_keys(one, before, after) for one in model.derived)
    forest = _widen_sets(model.forest, before, after)
    return replace(model, schema=schema, derived=derived, forest=forest)


def _widen_sets(forest: Forest, before: list[int], after: list[int]) -> Forest:
    sets = np.split(forest.words, forest.first_word[1:-1])[: len(forest.feature)]
    widened = np.flatnonzero(np.not_equal(before, after))
    for node in np.flatnonzero(np.isin(forest.feature, widened)).tolist():
        old, new = before[forest.feature[node]], after[forest.feature[node]]
        codes = np.arange(64 * -(-new // 64))
        goes_left = codes <= forest.threshold[node]
        if len(sets[node]):
            octets = sets[node].astype("<u8").view(np.uint8)
            goes_left = np.unpackbits(octets, count=len(codes), bitorder="little") > 0
        goes_left[old:] = forest.missing_left[node] & (codes[old:] < new)
        sets[node] = np.packbits(goes_left, bitorder="little").view("<u8")
    first_word = np.cumsum([0, *map(len, sets)])
    return forest._replace(first_word=first_word, words=np.concatenate([forest.words[:0], *sets]))


def _widen_keys(derived: Derived, before: list[int], after: list[int]) -> Derived:
    if derived.operation != LOOKUP:
        return derived
    old, new = ([counts[column] + 1 for column in derived.columns] for counts in (before, after))
    return derived._replace(keys=np.ravel_multi_index(np.unravel_index(derived.keys, old), new))
