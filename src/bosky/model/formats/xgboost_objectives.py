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
_USUAL = {
    "identity": "reg:squarederror",
    "logistic": "binary:logistic",
    "softmax": "multi:softprob",
    "step": "binary:hinge",
    "exp": "count:poisson",
    "sorted": "reg:quantileerror",
}
_PARAMETERS: dict[str, tuple[str, Document]] = {
    "reg:pseudohubererror": ("pseudo_huber_param", {"huber_slope": 1}),
    "reg:quantileerror": ("quantile_loss_param", {"quantile_alpha": 0.5}),
    "reg:tweedie": ("tweedie_regression_param", {"tweedie_variance_power": 1.5}),
    "count:poisson": ("poisson_regression_param", {"max_delta_step": 0.7}),
    "survival:aft": (
        "aft_loss_param",
        {"aft_loss_distribution": "normal", "aft_loss_distribution_scale": 1},
    ),
    **dict.fromkeys(
        ("multi:softprob", "multi:softmax"), ("softmax_multiclass_param", {"num_class": 2})
    ),
    **dict.fromkeys(  # Only releases before 2.0 look for this.
        ("rank:ndcg", "rank:map", "rank:pairwise"), ("lambda_rank_param", {"num_pairsample": 1})
    ),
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


def write_objective(model: Parts, kept: Document | None, version: list[int]) -> Document:
    """The objective `kept` from a file, or the model's own, or any other that has its link."""
    link, n_outputs = model.link, model.n_outputs
    if kept and read_link(kept["name"], n_outputs, version) == link:
        return kept
    name, settings = str(model.details.get("objective")), model.details.get("settings", {})
    is_known = name in _LINKS and name != "reg:expectileerror"
    if not (is_known and read_link(name, n_outputs, version) == link):
        what = "the median of trees" if link == "median" else f"the {link} link"
        require(
            link in _USUAL, f"XGBoost has no objective that takes {what}; export to .onnx instead"
        )
        name = "reg:logistic" if link == "logistic" and model.classes is None else _USUAL[link]
    # Parameters make no difference to predictions, but XGBoost needs some to be there.
    block, defaults = _PARAMETERS.get(name, ("reg_loss_param", {"scale_pos_weight": 1}))
    quantiles = np.linspace(0, 1, n_outputs + 2)[1:-1]
    given = {"quantile_alpha": quantiles} | settings | {"num_class": n_outputs}
    values = {key: given.get(key, default) for key, default in defaults.items()}
    return {"name": name, block: {key: _write_parameter(value) for key, value in values.items()}}


def _write_parameter(value: Any) -> str:
    if isinstance(value, str | int):
        return str(value)
    return write_floats(np.array(value, np.float32, ndmin=1))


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
