"""A tree in Graphviz's DOT language."""

from collections.abc import Iterable

from bosky.model.text import Rule

_STYLE = """digraph tree {
  node [shape=box, style="rounded,filled", color="#9aa5b1", fillcolor=white, fontname=Helvetica];
  edge [color="#9aa5b1", fontname=Helvetica, fontsize=11];"""
# Graphviz reads escapes and character entities even in a quoted label.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def write_dot(rules: Iterable[Rule]) -> str:
    lines, previous = [_STYLE], -1
    for rule in rules:
        parts = [rule.question or rule.prediction, f"weight {rule.weight}", *["..."] * rule.is_cut]
        label = "\\n".join(part.translate(_ESCAPES) for part in parts)
        fill = "" if rule.question else ', fillcolor="#e3edf9"'
        lines.append(f'  {rule.node} [label="{label}"{fill}];')
        if rule.depth:
            answer = "yes" if rule.parent == previous else "no"
            lines.append(f'  {rule.parent} -> {rule.node} [label="{answer}"];')
        previous = rule.node
    return "\n".join([*lines, "}\n"])
