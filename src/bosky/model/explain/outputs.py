"""What each of a model's outputs stands for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.targets import encode_labels, read_margins, split_outputs
from bosky.model.outputs import classes_by_output
from bosky.model.parts import Parts


def list_outputs(model: Parts) -> list[tuple[int, int]]:
    """For each output of a classifier, the positions of its target and of its class."""
    sizes = list(map(len, classes_by_output(model.classes)))
    if sum(sizes) > model.n_outputs:
        return [(target, 1) for target in range(len(sizes))]
    return [(target, code) for target, size in enumerate(sizes) for code in range(size)]


def name_outputs(model: Parts) -> list[str]:
    if model.classes is None:
        match model.details:
            case {"settings": {"quantile_alpha": [*alphas]}} if len(alphas) == model.n_outputs:
                return [f"quantile {alpha}" for alpha in alphas]
        return [f"output {output}" for output in range(model.n_outputs)]
    classes = classes_by_output(model.classes)
    return [
        f"target {target}: " * (len(classes) > 1) + str(classes[target][code])
        for target, code in list_outputs(model)
    ]


def read_truth(model: Parts, y: Any, n_rows: int) -> NDArray[np.float64]:
    """What each output would be in a perfect model, (rows, outputs): y, or 1 for the true class."""
    if model.classes is None:
        if model.link == "sorted":  # Quantiles of one target.
            return np.repeat(np.asarray(read_margins(y, "y", n_rows, 1)), model.n_outputs, axis=1)
        return np.asarray(read_margins(y, "y", n_rows, model.n_outputs))
    classes, targets = classes_by_output(model.classes), split_outputs(y, "y", n_rows)
    if len(targets) != len(classes):
        raise ValueError(f"y has {len(targets)} column(s), but the model has {len(classes)}.")
    codes = [encode_labels(own, labels, "y", n_rows) for own, labels in zip(targets, classes)]
    matches = [codes[target] == code for target, code in list_outputs(model)]
    return np.column_stack(matches).astype(np.float64)


def is_scored_by_error(model: Parts) -> bool:
    """False for scores that only order the rows, and for times that may be censored."""
    return not name_objective(model).startswith(("rank", "lambdarank", "survival:"))


def name_objective(model: Parts) -> str:
    match model.details:
        case {"objective": name} | {"lightgbm": {"objective": name}}:
            return str(name)
    return ""
