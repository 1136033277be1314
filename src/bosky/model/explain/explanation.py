"""SHAP values in the form that the shap package plots."""

from typing import Any

import numpy as np

from bosky.model.explain.cells import read_matrix, to_values
from bosky.model.explain.extras import import_extra
from bosky.model.explain.inspection import Inspection
from bosky.model.explain.outputs import name_outputs


def make_explanation(rows: Inspection) -> Any:
    shap = import_extra("shap", "explain", "shap")
    model, table = rows.model, rows.table
    values = np.moveaxis(rows.find_shap(), 1, 2)  # There, the outputs come last.
    values = values[..., 0] if model.n_outputs == 1 else values
    # shap colours by `data`, which holds the codes of categories, and labels by `display_data`.
    data = read_matrix(table)
    shown = data.astype(object) if model.schema.converted else None
    for position in model.schema.converted:
        own = to_values(data[:, position], model.schema.columns[position])
        shown[:, position] = list(map(str, own.tolist()))  # type: ignore[index]
    return shap.Explanation(
        values=values[:, :-1],
        base_values=values[:, -1],
        data=data,
        display_data=shown,
        feature_names=list(model.schema.names),
        output_names=None if model.n_outputs == 1 else name_outputs(model),
    )
