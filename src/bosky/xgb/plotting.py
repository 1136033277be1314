"""XGBoost's plots. They need matplotlib, and those of trees need Graphviz."""

import io
import json
import warnings
from typing import Any

from bosky.model.explain.extras import import_extra
from bosky.xgb.booster_files import FileName
from bosky.xgb.conventions import prefers_keywords
from bosky.xgb.core import Booster
from bosky.xgb.wrapper import XGBModel


@prefers_keywords
def plot_importance(
    booster: Booster | XGBModel | dict[str, float],
    *,
    ax: Any = None,
    height: float = 0.2,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: FileName = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> Any:
    """A bar for each feature in use, on matplotlib axes. Other keywords go to `barh`."""
    is_scores = isinstance(booster, dict)
    scores: Any = booster if is_scores else _booster_of(booster).get_score(fmap, importance_type)
    if not scores:
        raise ValueError("There is no importance to plot, since no tree has a split.")
    names = sorted(scores, key=scores.get)[-(max_num_features or len(scores)) :]
    values, places = [scores[name] for name in names], range(len(names))
    ax = ax or _new_axes()
    bars = ax.barh(places, values, height=height, **kwargs)
    if show_values:
        ax.bar_label(bars, [values_format.format(v=value) for value in values], padding=2)
    ax.set_yticks(places, names, parse_math=False)
    ax.set(xlim=xlim or (0, 1.1 * max(values)), ylim=ylim or (-1, len(names)))
    texts = {"title": title, "xlabel": xlabel, "ylabel": ylabel}
    ax.set(**{key: text for key, text in texts.items() if text is not None})
    ax.grid(grid)
    return ax


@prefers_keywords
def to_graphviz(
    booster: Booster | XGBModel,
    *,
    fmap: FileName = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: dict[str, str] | None = None,
    leaf_node_params: dict[str, str] | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """One tree as a `graphviz.Source`. Other keywords are attributes of the graph."""
    graphviz = import_extra("graphviz", "Drawing a tree", "graphviz")
    if num_trees is not None:
        if tree_idx not in (0, num_trees):
            raise ValueError("num_trees is the old name of tree_idx. Give only one of them.")
        warnings.warn("num_trees is now called tree_idx.", FutureWarning, stacklevel=3)
        tree_idx = num_trees
    parts: dict[str, dict[str, Any]] = {
        "graph_attrs": {"rankdir": rankdir} | kwargs,
        "edge": {"yes_color": yes_color, "no_color": no_color},
        "condition_node_params": condition_node_params or {},
        "leaf_node_params": leaf_node_params or {},
    }
    style = {part: {k: v for k, v in own.items() if v is not None} for part, own in parts.items()}
    dumps = _booster_of(booster).get_dump(fmap, with_stats, f"dot:{json.dumps(style)}")
    return graphviz.Source(dumps[tree_idx])


@prefers_keywords
def plot_tree(
    booster: Booster | XGBModel,
    *,
    fmap: FileName = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    ax: Any = None,
    **kwargs: Any,
) -> Any:
    """The picture of `to_graphviz`, on matplotlib axes."""
    graph = to_graphviz(booster, fmap=fmap, num_trees=num_trees, rankdir=rankdir, **kwargs)
    images = import_extra("matplotlib.image", "Plotting", "matplotlib")
    picture = images.imread(io.BytesIO(graph.pipe(format="png")))
    ax = ax or _new_axes()
    ax.imshow(picture)
    ax.set_axis_off()
    return ax


def _booster_of(model: Any) -> Booster:
    if not isinstance(model, Booster | XGBModel):
        raise ValueError(f"Expected a Booster or an XGBModel, not {type(model).__name__}.")
    return model if isinstance(model, Booster) else model.get_booster()


def _new_axes() -> Any:
    return import_extra("matplotlib.pyplot", "Plotting", "matplotlib").subplots()[1]
