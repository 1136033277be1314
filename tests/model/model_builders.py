"""Models written out by hand or drawn at random, and a naive walk to check them against."""

import math

import numpy as np

from bosky.data.schema import Column, Kind, Schema
from bosky.model.forest import Forest
from bosky.model.model import Model

N_LEVELS = 300
LARGEST = np.finfo(float).max
NUMBERS = [-np.inf, -LARGEST, -1.0, -5e-324, -0.0, 0.0, 5e-324, 1.0, 1 + 2**-52, LARGEST, np.inf]
CODES = [0, 1, 30, 31, 32, 33, 62, 63, 64, 65, 127, 128, 254, 255, 256, 257, N_LEVELS - 1]


def make_schema(n_numbers=1, n_categories=0):
    """Numbers, then categories whose levels are their own codes."""
    levels = tuple(range(N_LEVELS))
    columns = [Column(f"x{i}", Kind.NUMBER) for i in range(n_numbers)]
    columns += [Column(f"x{n_numbers + i}", Kind.CATEGORY, levels) for i in range(n_categories)]
    return Schema(tuple(columns), named=False, missing=math.nan)


def split(feature, test, left, right, missing_left=False, cover=2.0, gain=1.0):
    """`test` is a threshold or a set of codes. A child is a split, a number or a list of them."""
    return {
        "feature": feature,
        "test": test,
        "children": [left, right],
        "missing_left": missing_left,
        "cover": cover,
        "gain": gain,
    }


def make_tree(root, output=0, weight=1.0):
    nodes, rows, words = [root], [], []
    for node in nodes:
        if not isinstance(node, dict):
            rows.append((-1, 0, 0.0, False, len(words), 1.0, 0.0))
            continue
        test = node["test"]
        threshold = 0.0 if isinstance(test, set) else test
        route = node["feature"], len(nodes), threshold, node["missing_left"]
        rows.append((*route, len(words), node["cover"], node["gain"]))
        if isinstance(test, set):
            bits = sum(1 << int(code) for code in test)
            words += [(bits >> shift) % 2**64 for shift in range(0, max(test) + 1, 64)]
        nodes += node["children"]
    feature, left, threshold, missing_left, first_word, cover, gain = zip(*rows)
    inner = np.full(np.size(nodes[-1]), 99.0)  # Must never reach a prediction.
    return Forest(
        first_node=np.array([0, len(nodes)]),
        output=np.array([output], np.int32),
        weight=np.array([weight], float),
        feature=np.array(feature, np.int32),
        left=np.array(left, np.int32),
        threshold=np.array(threshold, float),
        missing_left=np.array(missing_left),
        first_word=np.array([*first_word, len(words)]),
        value=np.array([inner if isinstance(n, dict) else np.ravel(n) for n in nodes], float),
        cover=np.array(cover, float),
        gain=np.array(gain, float),
        words=np.array(words, np.uint64),
    )


def make_model(*trees, schema=None, **parts):
    schema = schema or make_schema()
    defaults = {
        "forest": Forest.concatenate(trees),
        "base_margin": np.zeros(1),
        "link": "identity",
        "complete_columns": np.zeros(len(schema), bool),
    }
    return Model(schema=schema, **defaults | parts)


def make_chain(depth):
    """A tree that predicts x for each whole x from 0 to `depth`."""
    node = float(depth)
    for step in reversed(range(depth)):
        node = split(0, step + 0.5, float(step), node)
    return make_tree(node)


def random_model(seed, n_trees=6, max_depth=6, width=1, n_outputs=1, sets=True):
    """Three columns of numbers and two of categories."""
    random = np.random.default_rng(seed)

    def grow(depth):
        if depth == max_depth or random.random() < min(0.05 + 0.1 * depth, 0.4):
            return random.normal(size=width).tolist()
        feature = int(random.integers(5))
        if feature < 3:
            test = random.choice(NUMBERS) if random.random() < 0.5 else random.normal()
        elif sets and random.random() < 0.7:
            test = set(random.choice(CODES, random.integers(1, 12)).tolist())
        else:
            test = random.choice([*CODES, -0.5, 31.5, -np.inf, np.inf, 1e300])
        return split(feature, test, grow(depth + 1), grow(depth + 1), random.random() < 0.5)

    trees = [
        make_tree(grow(0), random.integers(n_outputs - width + 1), random.normal())
        for _ in range(n_trees)
    ]
    return make_model(*trees, schema=make_schema(3, 2), base_margin=random.normal(size=n_outputs))


def random_rows(seed, n_rows):
    random = np.random.default_rng(seed)
    numbers = random.choice([*NUMBERS, np.nan, *random.normal(size=12)], (n_rows, 3))
    return np.hstack([numbers, random.choice([*CODES, np.nan], (n_rows, 2))])


def naive_walk(model, X):
    """The margins, (rows, outputs), and the leaves, one row and one node at a time."""
    forest = model.forest
    margins = np.tile(model.base_margin, (len(X), 1))
    leaves = np.zeros((len(X), forest.n_trees), int)
    for row, cells in enumerate(X):
        for tree, root in enumerate(forest.first_node[:-1]):
            node = root
            while forest.feature[node] >= 0:
                x = cells[forest.feature[node]]
                words = forest.words[forest.first_word[node] : forest.first_word[node + 1]]
                if math.isnan(x):
                    goes_left = forest.missing_left[node]
                elif len(words):
                    goes_left = int.from_bytes(words.tobytes(), "little") >> int(x) & 1
                else:
                    goes_left = x <= forest.threshold[node]
                node = root + forest.left[node] + (not goes_left)
            leaves[row, tree] = node - root
            for part, value in enumerate(forest.value[node]):
                margins[row, forest.output[tree] + part] += forest.weight[tree] * value
    return margins, leaves


def assert_same_forest(found, expected):
    for name, a, b in zip(Forest._fields, found, expected, strict=True):
        assert (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes()), name
