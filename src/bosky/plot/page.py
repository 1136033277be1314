"""The report: one HTML page with no script, which loads nothing."""

import os
from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np

from bosky.model.atomic import write_atomically
from bosky.model.explain.cells import read_cells
from bosky.model.explain.importance import (
    average_shap_sizes,
    shuffle_columns,
)
from bosky.model.explain.inspection import Inspection
from bosky.model.explain.outputs import is_scored_by_error, read_truth
from bosky.model.explain.sheets import STYLE, write_html
from bosky.model.explain.sources import sum_over_splits
from bosky.model.explain.summary import count, name_task, summarise
from bosky.model.links import Floats
from bosky.model.text import plain
from bosky.plot.chart import Chart
from bosky.plot.credit_charts import chart_importance, chart_swarm, rank_columns
from bosky.plot.effect_charts import chart_dependence
from bosky.plot.fitted import find_history, inspect
from bosky.plot.scores import choose_loss, judge
from bosky.plot.svg import write_svg
from bosky.plot.training_charts import chart_learning, chart_validated_pruning
from bosky.plot.tree_chart import chart_tree

_SAMPLE_ROWS, _SWARM_ROWS = 2000, 600
# A large forest gets SHAP values for fewer rows: nodes times outputs times rows, and the fewest.
_SHAP_WORK, _LEAST_SHAP_ROWS = 5 * 10**8, 100
_TOP_COLUMNS, _EFFECTS, _SHUFFLES, _TREE_DEPTH = 12, 6, 3, 3
_PAGE_WIDTH, _GAP = 1120, 28  # As in the style.

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none';style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head>
<body><h1>{title}</h1><p>{subtitle}</p>
{sections}
</body></html>
"""
_STYLE = """
body{font:15px/1.5 system-ui,sans-serif;color:#1f2933;background:#fff;max-width:1120px;
margin:40px auto;padding:0 24px}
h1{font-size:28px;margin:0;overflow-wrap:anywhere}
h2{font-size:19px;margin:40px 0 0;padding-top:20px;border-top:1px solid #d9dee4;break-after:avoid}
p{color:#616e7c;margin:4px 0 18px;max-width:54em}
.scores{display:flex;flex-wrap:wrap;gap:12px;margin:0 0 28px}
.scores div{background:#f3f6fa;border-radius:8px;padding:10px 18px;flex:1 1 150px;max-width:240px}
.scores :is(dt,small){display:block;color:#616e7c;font-size:13px;font-weight:400}
.scores dd{margin:0;font-size:26px;font-weight:600}
.charts{display:flex;flex-wrap:wrap;align-items:flex-start;gap:28px;margin-bottom:28px}
.charts svg{max-width:100%;break-inside:avoid;overflow:visible}
"""


def report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    title: str = "Model report",
    sample_weight: Any = None,
    base_margin: Any = None,
) -> None:
    """Write one self-contained HTML file on a Model or a fitted estimator.

    X and y should be rows that training did not see. If y is None, what needs it is left out.
    If the report fails, an earlier file at `path` is kept.
    """
    path, rows = os.fspath(path), inspect(model, X, base_margin, sample_weight)
    fitted, model, n_rows = model, rows.model, rows.table.n_rows
    truth = read_truth(model, y, n_rows) if y is not None and is_scored_by_error(model) else None
    sections = [
        *_write_fit(rows, truth),
        *_write_columns(rows, truth),
        *_write_training(fitted, rows),
        _write_section("The model", "", write_html(summarise(model))),
    ]
    subtitle = (
        f"A {name_task(model)}, with {count(model.n_trees, 'tree')} on "
        f"{count(len(model.schema), 'column')}, examined on {count(n_rows, 'row')}."
    )
    page = _PAGE.format(
        title=escape(plain(title)),
        subtitle=subtitle,
        style=_STYLE + STYLE,
        sections="\n".join(sections),
    )
    write_atomically(path, [page.encode()])


def _write_fit(rows: Inspection, truth: Floats | None) -> Iterator[str]:
    if truth is None:
        return
    fit = judge(rows, truth)
    scores = "".join(
        f"<div><dt>{escape(name)}</dt><dd>{value}<small>{escape(remark)}</small></dd></div>"
        for name, value, remark in fit.scores
    )
    yield _write_section(
        "How well it predicts",
        "If the model was trained on these rows, it will do worse on new ones than it does here.",
        f'<dl class="scores">{scores}</dl>' + _write_charts(fit.charts, 2 + len(fit.charts) % 2),
    )


def _write_columns(rows: Inspection, truth: Floats | None) -> Iterator[str]:
    model, drawn = rows.model, rows.draw_rows(_SAMPLE_ROWS)
    sample, has_shap = rows.take(drawn), model.link != "median"
    n_explained = max(_SHAP_WORK // (model.forest.value.size + 1), _LEAST_SHAP_ROWS)
    explained = sample.take(sample.draw_rows(n_explained))
    amounts = average_shap_sizes(explained) if has_shap else sum_over_splits(model, "gain")
    top = rank_columns(amounts, _TOP_COLUMNS)
    if not len(top):
        return

    def rank(kind: str, amounts: Floats) -> Chart:
        named = {model.schema.names[column]: amounts[column] for column in top}
        return chart_importance(named, kind, _TOP_COLUMNS)

    charts = [rank("shap" if has_shap else "gain", amounts)]
    lead = "A SHAP value is how far a column moves one row's score from the average. " * has_shap
    if truth is not None:
        name, loss = choose_loss(sample, truth[drawn])
        chart = rank("permutation", shuffle_columns(sample, top, loss, _SHUFFLES, 0))
        charts.append(chart._replace(x=chart.x._replace(label=f"rise in {name}")))
        lead += "Permutation shuffles a column, and shows how much worse the predictions get. "
    body = _write_charts(charts, 2)
    if has_shap:
        swarm = chart_swarm(explained.take(explained.draw_rows(_SWARM_ROWS)), None, _TOP_COLUMNS)
        body += _write_charts([swarm], 1)
        lead += "Each dot is a row; it is grey for a level or a missing value. "
    if min(len(drawn), n_explained) < rows.table.n_rows:
        lead += f"These charts and the effects use samples of up to {len(drawn):,} rows."
    yield _write_section("What it relies on", lead, body)

    filled = [
        column for column in top.tolist() if np.isfinite(read_cells(sample.table, column)).any()
    ]
    names = [model.schema.names[column] for column in filled[:_EFFECTS]]
    yield _write_section(
        "Effects of the top columns",
        "The mean prediction when every row is given one value of the column. This describes the "
        "model, and need not be a cause in the world. Marks along an axis are deciles of the rows.",
        _write_charts([chart_dependence(sample, name, None, None) for name in names], 2),
    )


def _write_training(fitted: Any, rows: Inspection) -> Iterator[str]:
    model, history = rows.model, find_history(fitted)
    metrics = dict.fromkeys(metric for _, metric in history)
    charts = [chart_learning(history, metric, model.n_rounds) for metric in metrics]
    if table := getattr(fitted, "pruning_table_", None):
        charts.append(chart_validated_pruning(table, fitted.ccp_alpha_))
    if charts:
        yield _write_section("Training", "", _write_charts(charts, min(len(charts), 2)))
    if model.n_trees == 1:
        tree = chart_tree(model, 0, _TREE_DEPTH)._replace(title=f"Down to depth {_TREE_DEPTH}")
        yield _write_section("The tree", "", _write_charts([tree], 1))


def _write_section(heading: str, lead: str, body: str) -> str:
    return f"<section><h2>{heading}</h2><p>{escape(lead)}</p>{body}</section>"


def _write_charts(charts: list[Chart], n_across: int) -> str:
    """Each is stretched to its share of the page, so that all text has the same size."""
    room = (_PAGE_WIDTH + _GAP) // n_across - _GAP - 1
    pictures = []
    for chart in charts:
        width = max(room - sum(chart.margins[:2]), chart.width / 2)
        pictures.append(write_svg(chart if chart.is_diagram else chart._replace(width=width)))
    return f'<div class="charts">{"".join(pictures)}</div>' * bool(charts)
