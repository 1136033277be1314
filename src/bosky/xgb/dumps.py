"""Trees as XGBoost's text, JSON and DOT dumps, character for character."""

import json
from collections.abc import Iterator
from typing import Any

from bosky.model.forest import LEAF
from bosky.model.model import Model
from bosky.xgb.conventions import XGBoostError, reporting
from bosky.xgb.nodes import FeatureMap, Node, list_trees

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\t": "\\t"})


def dump_trees(model: Model, features: FeatureMap, with_stats: bool, form: str) -> list[str]:
    """`form` may be "dot:" followed by options, in JSON."""
    kind, _, options = form.partition(":")
    # Only a graph leaves the thresholds of whole numbers unrounded.
    trees = list_trees(model, ["q" if (kind, x) == ("dot", "int") else x for x in features.types])
    if kind == "dot":
        with reporting(json.JSONDecodeError):
            style = json.loads(options or "{}")
        return [write_dot(tree, features.names, with_stats, style) for tree in trees]
    if kind not in ("text", "json"):
        raise XGBoostError(f"dump_format must be 'text', 'json' or 'dot', not {form!r}.")
    write = _write_text if kind == "text" else _write_json
    names = [json.dumps(name, ensure_ascii=False)[1:-1] for name in features.names]
    return [write(tree, names, with_stats) for tree in trees]


def _walk(tree: list[Node]) -> Iterator[tuple[int, Node, int]]:
    """Each node's number, the node and its depth, with a left subtree before its right one."""
    waiting = [(0, 0)]
    while waiting:
        number, depth = waiting.pop()
        node = tree[number]
        yield number, node, depth
        if node.feature != LEAF:
            waiting += [(node.left + 1, depth + 1), (node.left, depth + 1)]


def _number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.9g}"


def _leaf(node: Node) -> str:
    text = ", ".join(map(_number, node.values))
    return text if len(node.values) == 1 else f"[{text}]"


def _question(node: Node, name: str) -> str:
    if isinstance(node.condition, list):
        return f"{name}:{{{','.join(map(str, node.condition))}}}"
    return name if node.condition is None else f"{name}<{_number(node.condition)}"


def _statistics(node: Node, with_stats: bool, form: str) -> str:
    pairs = [("gain", node.gain), ("cover", node.cover)][node.feature == LEAF :]
    return "".join(form.format(name, _number(value)) for name, value in pairs * with_stats)


def _write_text(tree: list[Node], names: list[str], with_stats: bool) -> str:
    lines = []
    for number, node, depth in _walk(tree):
        start = "\t" * depth
        if node.feature == LEAF:
            text = f"leaf={_leaf(node)}"
        else:
            text = "[{}] yes={},no={}".format(_question(node, names[node.feature]), *node.branches)
            if node.condition is None:
                start = ""
            else:
                text += f",missing={node.missing}"
        lines.append(f"{start}{number}:{text}{_statistics(node, with_stats, ',{}={}')}\n")
    return "".join(lines)


def _write_json(tree: list[Node], names: list[str], with_stats: bool) -> str:
    def close(deepest: int, shallowest: int) -> str:
        return "".join(f"\n{'  ' * level}]}}" for level in range(deepest, shallowest, -1))

    pieces, previous = [], -1
    for number, node, depth in _walk(tree):
        if depth:
            pieces.append("\n" if depth > previous else f"{close(previous, depth)}, \n")
        start, previous = f'{"  " * (depth + 1)}{{ "nodeid": {number}', depth
        statistics = _statistics(node, with_stats, ', "{}": {}')
        if node.feature == LEAF:
            pieces.append(f'{start}, "leaf": {_leaf(node)} {statistics}{" " * with_stats}}}')
            continue
        text = '"yes": {}, "no": {}'.format(*node.branches)
        if node.condition is not None:
            shown = node.condition if isinstance(node.condition, list) else _number(node.condition)
            text = f'"split_condition": {shown}, {text}, "missing": {node.missing}'
        text = f'"depth": {depth}, "split": "{names[node.feature]}", {text}'
        pieces.append(f'{start}, {text} {statistics}, "children": [')
    return "".join(pieces) + close(previous, 0)


def write_dot(tree: list[Node], names: list[str], with_stats: bool, style: dict[str, Any]) -> str:
    """`style` may have graph_attrs, edge, condition_node_params and leaf_node_params."""

    def attributes(key: str, form: str) -> str:
        pairs = style.get(key, {}).items()
        return "".join(form.format(name, str(text).translate(_ESCAPES)) for name, text in pairs)

    colours = {"yes_color": "#0000FF", "no_color": "#FF0000"} | style.get("edge", {})
    blocks = []
    for number, node, _ in _walk(tree):
        is_leaf = node.feature == LEAF
        name = "" if is_leaf else names[node.feature].translate(_ESCAPES)
        label = f"leaf={_leaf(node)}" if is_leaf else _question(node, name)
        label += _statistics(node, with_stats, "\n{}={}")
        extras = attributes("leaf_node_params" if is_leaf else "condition_node_params", '{}="{}" ')
        block = f'    {number} [ label="{label}" {extras}]\n'
        for child in () if is_leaf else (node.left, node.left + 1):
            is_yes = (child == node.left) != isinstance(node.condition, list)
            is_default = child == node.missing
            answer = ("yes" if is_yes else "no") + ", missing" * is_default
            colour = colours["yes_color" if is_default else "no_color"].translate(_ESCAPES)
            block += f'    {number} -> {child} [label="{answer}" color="{colour}"]\n'
        blocks.append(block)
    graph = attributes("graph_attrs", '    graph [ {}="{}" ]\n')
    return "\n".join(["digraph {", "    graph [ rankdir=TB ]", graph, *blocks]) + "}"
