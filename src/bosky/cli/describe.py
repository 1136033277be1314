"""`bosky describe`."""

from bosky.cli.console import show, show_json
from bosky.data.levels import as_levels
from bosky.model.file import load
from bosky.model.model import Model
from bosky.model.outputs import classes_by_output


def run_describe(path: str, as_json: bool) -> None:
    model = load(path)
    if not as_json:
        show(model.describe())
        return
    labels = [] if model.classes is None else list(map(as_levels, classes_by_output(model.classes)))
    columns = model.schema.to_json()["columns"]
    show_json(
        {
            "trees": model.n_trees,
            "link": model.link,
            "classes": labels[0] if len(labels) == 1 else labels or None,
            "columns": [{"name": c, "kind": "number"} if type(c) is str else c for c in columns],
            "top_columns": rank_columns(model),
            "details": model.details,
        }
    )


def rank_columns(model: Model) -> dict[str, float]:
    """The share of the gain of each column that has some, from the largest down."""
    gains = {name: gain for name, gain in model.importance().items() if gain > 0}
    total = sum(gains.values())
    return {name: gains[name] / total for name in sorted(gains, key=lambda name: -gains[name])}
