"""What XGBoost's objectives mean for a prediction, and how they store the starting score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.formats.documents import Document
from bosky.model.formats.nodes import Floats, require
from bosky.model.links import sigmoid
from bosky.model.parts import Parts

SORTS_QUANTILES = [3, 4]  # From this version on.

_LINKS = {
    **dict.fromkeys(
        (
            *("reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror"),
            *("reg:absoluteerror", "reg:quantileerror", "reg:expectileerror", "binary:logitraw"),
            *("rank:ndcg", "rank:map", "rank:pairwise"),
        ),
        "identity",
    ),
    **dict.fromkeys(("binary:logistic", "reg:logistic"), "logistic"),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), "softmax"),
    **dict.fromkeys(
        ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "exp"
    ),
    "binary:hinge": "step",
}
_LEAST_SHARE = np.float32(1e-6)


def read_link(objective: str, n_outputs: int, version: list[int]) -> str:
    require(objective in _LINKS, f"the objective {objective!r:.60} is not supported")
    if n_outputs > 1 and objective == "reg:expectileerror":
        raise ValueError("reg:expectileerror is supported with only one expectile_alpha")
    is_sorted = n_outputs > 1 and objective == "reg:quantileerror" and version >= SORTS_QUANTILES
    return "sorted" if is_sorted else _LINKS[objective]


def read_classes(objective: str, n_outputs: int) -> Any:
    if _LINKS[objective] == "softmax":
        return np.arange(n_outputs)
    if objective not in ("binary:logistic", "binary:hinge"):
        return None
    return np.arange(2) if n_outputs == 1 else [np.arange(2)] * n_outputs


def to_base_margin(scores: NDArray[np.float32], link: str) -> Floats:
    """`base_score` is a prediction under two links, and a margin under the others."""
    with np.errstate(all="ignore"):
        if link == "logistic":
            require(((scores >= 0) & (scores <= 1)).all(), "base_score must be from 0 to 1")
            # In float32, as XGBoost does it: near 1, the rounding shows.
            scores = -np.log(np.float32(1) / scores.clip(_LEAST_SHARE, 1 - _LEAST_SHARE) - 1)
        elif link == "exp":
            scores = np.log(scores)
    return scores.astype(np.float64)


def to_base_scores(margins: Floats, link: str) -> NDArray[np.float32]:
    if link == "logistic":
        return sigmoid(margins).astype(np.float32).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
    return (np.exp(margins.clip(-80, 80)) if link == "exp" else margins).astype(np.float32)


def write_objective(model: Parts, kept: Document | None) -> Document:
    """An objective with the model's link: the one that was `kept` from a file, if that has it."""
    link, n_outputs = model.link, model.n_outputs
    if kept and link in (
        _LINKS.get(kept["name"]),
        kept["name"] == "reg:quantileerror" and "sorted",
    ):
        return kept
    # Parameters make no difference to predictions, but XGBoost needs some to be there.
    match link:
        case "identity":
            return {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}}
        case "logistic":
            name = "reg:logistic" if model.classes is None else "binary:logistic"
            return {"name": name, "reg_loss_param": {"scale_pos_weight": "1"}}
        case "softmax":
            parameters = {"num_class": str(n_outputs)}
            return {"name": "multi:softprob", "softmax_multiclass_param": parameters}
        case "step":
            return {"name": "binary:hinge"}
        case "exp":
            return {"name": "count:poisson", "poisson_regression_param": {"max_delta_step": "0.7"}}
        case "sorted":
            alphas = np.linspace(0, 1, n_outputs + 2)[1:-1].astype(np.float32)
            parameters = {"quantile_alpha": write_floats(alphas)}
            return {"name": "reg:quantileerror", "quantile_loss_param": parameters}
    what = "the median of trees" if link == "median" else f"the {link} link"
    raise ValueError(f"XGBoost has no objective that takes {what}; export to .onnx instead")


def read_floats(text: str, name: str) -> NDArray[np.float32]:
    """A parameter such as "5E-1" or "[1E-1,9E-1]"."""
    try:
        numbers = [float(number) for number in text.strip("[]").split(",")]
    except ValueError:
        raise ValueError(f"{name} must hold numbers, not {text!r:.60}") from None
    with np.errstate(over="ignore"):
        return np.array(numbers).astype(np.float32)


def write_floats(numbers: NDArray[np.float32]) -> str:
    """One number has no brackets, which releases before 3.1 cannot read in a base score."""
    text = ",".join(np.format_float_scientific(x, trim="-").upper() for x in numbers)
    return text if len(numbers) == 1 else f"[{text}]"
