"""`bosky.dask.predict`."""

import uuid
import warnings
from typing import Any

import dask
import dask.array
import numpy as np
import pandas as pd
from distributed import Client
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from bosky.data.schema import list_some
from bosky.model.model import Model

METHODS = ("predict", "predict_proba", "predict_margin", "apply", "shap_values")


def predict(
    model: Any,
    X: Any,
    *,
    client: Client | None = None,
    method: str = "predict",
    base_margin: Any = None,
) -> Any:
    """A Dask collection with X's partitions: an array, or for a frame a series or a frame.

    Args:
        model: A `bosky.Model` or a fitted estimator.
        client: Given one, its workers start at once and keep the result. Without, it is lazy.
        method: "predict", "predict_proba", "predict_margin", "apply" or "shap_values".
        base_margin: A collection of the same kind and partitions as X.
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {list_some(METHODS)}, not {method!r}.")
    if not (dask.is_dask_collection(X) and getattr(X, "ndim", 0) == 2):
        raise TypeError(f"X must be a Dask frame or 2-D array, not {type(X).__name__}.")
    if not isinstance(model, Model):
        check_is_fitted(model)
        model = getattr(model, "model_", model)
    empty = _predict_nothing(model, method)
    shipped = dask.delayed(model, name=f"model-{uuid.uuid4().hex}", traverse=False)

    if isinstance(X, dask.array.Array):
        axes = "ikl"[: empty.ndim]
        margins = base_margin, None if base_margin is None else "im"[: base_margin.ndim]
        result = dask.array.blockwise(
            *(_predict_block, axes, X, "ij", *margins, shipped, None),
            new_axes=dict(zip(axes[1:], empty.shape[1:], strict=True)),
            concatenate=True,
            meta=empty.reshape([0] * empty.ndim),
            method=method,
            empty=empty,
        )
    else:
        if empty.ndim > 2:
            raise ValueError(f"{method} has 3 dimensions for this model, so X must be an array.")
        meta = _label(empty, X._meta.index, model, method)
        result = X.map_partitions(_predict_frame, base_margin, shipped, method, empty, meta=meta)
    return result if client is None else client.persist(result)


def _predict_nothing(model: Any, method: str) -> NDArray[Any]:
    """No rows, of the shape and type that the method gives."""
    if isinstance(model, Model):
        row = np.full((1, len(model.schema)), np.nan)
    else:
        row = np.zeros((1, model.n_features_in_))
    with warnings.catch_warnings(action="ignore"):
        result = getattr(model, method)(row)
    if not isinstance(result, np.ndarray):
        raise ValueError(f"{method} gives a list for several targets, which Dask cannot hold.")
    return result[:0]


def _predict_block(X: Any, margins: Any, model: Any, method: str, empty: NDArray[Any]) -> Any:
    options = {} if margins is None else {"base_margin": margins}
    if isinstance(model, Model):
        options["n_jobs"] = 1  # Dask runs as many partitions at once as it has threads.
    return getattr(model, method)(X, **options) if X.shape[0] else empty


def _predict_frame(X: Any, margins: Any, model: Any, method: str, empty: NDArray[Any]) -> Any:
    return _label(_predict_block(X, margins, model, method, empty), X.index, model, method)


def _label(values: NDArray[Any], index: Any, model: Any, method: str) -> Any:
    if values.ndim == 1:
        return pd.Series(
            values, index, values.dtype if values.dtype.kind == "O" else None, "prediction"
        )
    classes = model.classes if isinstance(model, Model) else getattr(model, "classes_", None)
    has_names = method == "predict_proba" and isinstance(classes, np.ndarray)
    return pd.DataFrame(values, index, classes if has_names else None)
