"""A model in words, as a graph and as a frame."""

import html
import math
import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from model_builders import make_chain, make_model, make_tree, random_model, random_rows, split

from bosky.data.derived import Derived
from bosky.data.schema import Column, Kind, Schema

AWKWARD = 'a"b\\N<i>&amp;\n\x1b'
SCHEMA = Schema((Column("age"), Column(AWKWARD, Kind.CATEGORY, ("<b>", "Oslo", "Riga"))), True)
MODEL = make_model(
    make_tree(split(0, 40.5, split(1, {0, 2}, 1.0, 2.0, True, gain=3.0), 3.0), weight=0.5),
    schema=SCHEMA,
    complete_columns=np.array([True, False]),
)


def test_describe():
    details = {
        "objective": "reg:squarederror",
        "settings": {"learning_rate": 0.123456789, "alphas": [0.1, 0.9]},
        "choices": {},
        "history": {"valid": {"rmse": [3.0, 2.5]}},
    }
    lines = [line.split() for line in replace(MODEL, details=details).describe().splitlines()]
    assert ["task", "regressor"] in lines
    assert ["columns", "1", "number,", "1", "category"] in lines
    assert ["objective", "reg:squarederror"] in lines
    assert ["age", "number", "25.0%", "#######"] in lines
    assert ["valid", "rmse", "2", "2.5"] in lines
    assert lines[-3:] == [["Settings"], ["learning_rate", "0.12346"], ["alphas", "0.1,", "0.9"]]


@pytest.mark.parametrize(
    "details",
    [
        {"history": 3, "settings": None},
        {"history": {"a": [1], "b": {"c": ["x"], "d": []}}},
        {"notes": {"deep": {"er": [1, {"x": None}]}}, "long": "x" * 10**5},
    ],
)
def test_details_of_any_shape_are_described(details):
    text = replace(MODEL, details=details).describe()
    assert all(key in text.lower() for key in details)
    assert len(text) < 1000


def test_the_styles_of_a_blend_stand_side_by_side():
    details = {
        "settings": {"max_depth": None, "max_bin": 256},
        "choices": {"deep": {"max_depth": 9}, "plain": {"max_depth": 6}, "held-out rmse": 1.5},
        "history": {"held out, deep trees": {"rmse": [2.0, 1.5]}},
    }
    lines = make_model(make_tree(0.0), details=details).describe().splitlines()
    words = [line.split() for line in lines]
    assert words[lines.index("Blend") + 1 :][:2] == [["deep", "plain"], ["max_depth", "9", "6"]]
    assert sum("max_depth" in line for line in lines) == 1
    assert ["held-out", "rmse", "1.5"] in words
    assert "Trials before the final fit" in lines


def test_a_model_without_trees_is_described():
    assert "trees    0" in make_model().describe()
    assert len(make_model().to_frame()) == 0


def test_names_stay_text_in_a_terminal_and_a_notebook():
    model = replace(MODEL, details={"<u>": {"<s>": "<script>"}})
    for text in model.describe(), model.to_text():
        assert 'a"b\\\\N<i>&amp;\\n\\x1b' in text
        assert "\x1b" not in text
    page = model._repr_html_()
    assert set(re.findall(r"<(\w+)", page)) == {
        *("style", "div", "table", "caption", "tr", "th", "td", "span")
    }
    assert "N<i>&amp;" in html.unescape(page)


def test_dot():
    assert MODEL.to_dot().splitlines()[3:] == [
        r'  0 [label="age <= 40.5\nweight 2"];',
        r"""  1 [label="a\"b\\\\N<i>&amp;amp;\\n\\x1b in {'<b>', 'Riga'} or missing\nweight 2"];""",
        '  0 -> 1 [label="yes"];',
        r'  3 [label="1\nweight 1", fillcolor="#e3edf9"];',
        '  1 -> 3 [label="yes"];',
        r'  4 [label="2\nweight 1", fillcolor="#e3edf9"];',
        '  1 -> 4 [label="no"];',
        r'  2 [label="3\nweight 1", fillcolor="#e3edf9"];',
        '  0 -> 2 [label="no"];',
        "}",
    ]
    assert MODEL.to_dot(max_depth=1).count("->") == 2
    assert "->" not in make_model(make_tree(1.0)).to_dot()
    with pytest.raises(ValueError, match="no tree 1"):
        MODEL.to_dot(1)


def test_deep_trees_need_no_recursion():
    model = make_model(make_chain(1499))
    assert model.to_dot().count("->") == 2 * 1499
    assert model.to_frame().depth.max() == 1499


def test_the_frame_holds_all_that_a_prediction_needs():
    model, X = random_model(1, n_outputs=2), random_rows(1, 20)
    margins = np.tile(model.base_margin, (len(X), 1))
    for _, tree in model.to_frame().groupby("tree"):
        nodes = list(tree.itertuples())
        for margin, row in zip(margins, X):
            node = nodes[0]
            while not pd.isna(node.left):
                x = row[model.schema.names.index(node.column)]
                is_left = x <= node.threshold if node.levels is None else x in node.levels
                is_left = node.missing_left if math.isnan(x) else is_left
                child = nodes[node.left if is_left else node.right]
                assert child.depth == node.depth + 1
                node = child
            margin[node.output] += node.tree_weight * node.value
    np.testing.assert_allclose(margins, model.predict_margin(X))


def test_the_frame_names_derived_columns_and_classes():
    model = make_model(
        make_tree(split(2, 1.5, [1.0, 0.0], [0.25, 0.75])),
        schema=Schema((Column("a"), Column("b"))),
        derived=(Derived("ratio", (0, 1)),),
        base_margin=np.zeros(2),
        classes=np.array(["no", "yes"]),
    )
    frame = model.to_frame()
    assert frame.condition[0] == "a / b <= 1.5"
    assert frame["value[yes]"][1:].tolist() == [0, 0.75]
    assert "1: 'a / b'" in model.describe()


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="to_frame needs pandas: pip install pandas"):
        MODEL.to_frame()
