"""What a model says of itself, with no data at hand."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from bosky.data.schema import Column, list_some
from bosky.model.explain.outputs import name_objective
from bosky.model.explain.sheets import Bar, Sheet
from bosky.model.explain.sources import sum_over_splits
from bosky.model.forest import LEAF
from bosky.model.outputs import classes_by_output
from bosky.model.parts import Parts
from bosky.model.text import plain, write_number

_TOP_COLUMNS = 15
_MAX_CHARACTERS = 100
_DIGITS = 5
_TITLES = {"xgboost": "From XGBoost", "lightgbm": "From LightGBM"}


def summarise(model: Parts) -> list[Sheet]:
    return [describe_model(model), describe_columns(model), *describe_training(model)]


def name_task(model: Parts) -> str:
    if model.classes is None:
        if "rank" in name_objective(model):
            return "ranker"
        return "regressor" if model.n_outputs == 1 else f"regressor of {model.n_outputs} outputs"
    classes = classes_by_output(model.classes)
    if len(classes) > 1:
        return f"classifier of {len(classes)} targets"
    return f"classifier of {count(len(classes[0]), 'class', 'classes')}"


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def describe_model(model: Parts) -> Sheet:
    n_leaves = np.count_nonzero(model.forest.feature == LEAF)
    kinds = Counter(column.kind.value for column in model.schema.columns)
    facts = {"task": name_task(model)}
    if model.classes is not None and not isinstance(model.classes, list):
        facts["classes"] = ", ".join(map(plain, model.classes))
    facts |= {
        "link": model.link,
        "trees": f"{model.n_trees:,}",
        "leaves": f"{n_leaves:,}",
        "columns": ", ".join(
            count(n, kind, "categories" * (kind == "category")) for kind, n in kinds.items()
        ),
    }
    if model.trees_per_round > 1:
        facts["trees"] += f", in {count(model.n_rounds, 'round')}"
    if model.n_trees > 1:
        facts["leaves"] += f", or {n_leaves / model.n_trees:,.0f} a tree"
    if model.derived:
        names = model.extended_schema.names[len(model.schema) :]
        facts["derived columns"] = f"{len(names):,}: {list_some(names, 3)}"
    if model.calibrations:
        facts["intervals"] = "calibrated"
    facts |= {key: own for key, own in model.details.items() if not isinstance(own, dict)}
    return _list_facts("Model", facts)


def describe_columns(model: Parts) -> Sheet:
    gains = np.maximum(sum_over_splits(model, "gain"), 0)
    shares, order = gains / (gains.sum() or 1), np.argsort(-gains, kind="stable").tolist()
    rows: list[tuple[str | Bar, ...]] = []
    for position in order[:_TOP_COLUMNS]:
        column = model.schema.columns[position]
        kind = _name_kind(column) + ", may be missing" * (not model.complete_columns[position])
        rows.append((_write_value(column.name), kind, Bar(shares[position])))
    if rest := order[_TOP_COLUMNS:]:
        rows.append((f"({len(rest):,} more)", "", Bar(shares[rest].sum())))
    return Sheet("Columns", rows, ("name", "kind", "share of gain"))


def describe_training(model: Parts) -> Iterator[Sheet]:
    """A sheet for each dict among the model's details, and one for the styles that it blends."""
    if history := read_history(model.details.get("history")):
        rows: list[tuple[str | Bar, ...]] = [
            (plain(name), plain(metric), f"{len(scores):,}", _write_value(scores[-1]))
            for (name, metric), scores in history.items()
        ]
        title = "Trials before the final fit" if is_of_trials(history) else "History"
        yield Sheet(title, rows, ("rows", "metric", "rounds", "last score"))
    groups = _find_dicts(model.details)
    styles = _find_dicts(groups.get("choices"))
    if styles:
        yield _compare("Blend", styles)
    left_out = {  # What is shown above, or kept only for writing the model back.
        "history": {name for name, _ in history},
        "choices": {"derived columns", *styles},
        "settings": {name for own in styles.values() for name in own},
        "xgboost": {"feature_types", "level_types", "num_class", "objective"},
    }
    for key in sorted(groups, key=lambda key: key == "settings"):  # The longest goes last.
        hidden = left_out.get(key, ())
        if facts := {name: own for name, own in groups[key].items() if name not in hidden}:
            yield _list_facts(_TITLES.get(key, plain(key).replace("_", " ").capitalize()), facts)


def is_of_trials(history: dict[tuple[str, str], list[float]]) -> bool:
    """Whether the curves are of the styles that raced, whose rounds are not the model's."""
    return all(name.startswith("held out, ") for name, _ in history)


def read_history(history: Any) -> dict[tuple[str, str], list[float]]:
    """The scores by set and metric. Details are any JSON, so other shapes are passed over."""
    return {
        (name, metric): [np.nan if score is None else score for score in scores]
        for name, metrics in (history.items() if isinstance(history, dict) else ())
        for metric, scores in (metrics.items() if isinstance(metrics, dict) else ())
        if isinstance(scores, list) and scores
        if all(isinstance(score, int | float | None) for score in scores)
    }


def _name_kind(column: Column) -> str:
    return count(len(column.levels), "level") if column.is_category else str(column.kind.value)


def _find_dicts(members: Any) -> dict[str, dict[str, Any]]:
    items = members.items() if isinstance(members, dict) else ()
    return {key: member for key, member in items if isinstance(member, dict) and member}


def _compare(title: str, columns: dict[str, dict[str, Any]]) -> Sheet:
    keys = dict.fromkeys(key for facts in columns.values() for key in facts)
    rows: list[tuple[str | Bar, ...]] = [
        (plain(key), *(_write_value(facts.get(key, "")) for facts in columns.values()))
        for key in keys
    ]
    return Sheet(title, rows, ("", *map(plain, columns)))


def _list_facts(title: str, facts: dict[str, Any]) -> Sheet:
    return Sheet(title, [(plain(key), _write_value(value)) for key, value in facts.items()])


def _write_value(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}={member}" for key, member in value.items()]
    if value is None or isinstance(value, list | tuple):
        shown = (value or [])[:_MAX_CHARACTERS]
        value = ", ".join(write_number(x, _DIGITS) if type(x) is float else str(x) for x in shown)
        value = value or "none"
    text = write_number(value, _DIGITS) if isinstance(value, float) else plain(value)
    return text if len(text) <= _MAX_CHARACTERS else text[: _MAX_CHARACTERS - 3] + "..."
