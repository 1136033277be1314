import datetime as dt
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bosky.data.schema import Schema
from bosky.data.table import learn_table, read_table
from tests.data.reading import cells_of

FRAME = pd.DataFrame(
    {
        "text": ["inf", "é"],
        "floats": pd.Categorical([0.1, np.inf]),
        "flags": pd.Categorical([True, False]),
        "days": pd.Categorical([dt.date(2024, 1, 5), dt.date(2024, 1, 4)]),
        "ids": [2**60, 2**60 + 1],
        "when": [dt.time(1), None],
        "empty": [None, None],
    }
)


@pytest.mark.parametrize("missing", [np.nan, -np.inf, np.float32(-1), 2**63 - 1])
def test_a_schema_survives_strict_json_and_pickle(missing):
    table = learn_table(FRAME, missing=missing)
    text = json.dumps(table.schema.to_json(), allow_nan=False)
    for schema in (Schema.from_json(json.loads(text)), pickle.loads(pickle.dumps(table.schema))):
        assert schema == table.schema
        assert schema.columns == table.schema.columns
        assert_array_equal(cells_of(read_table(FRAME, schema)), cells_of(table))
    assert table.schema != learn_table(FRAME, missing=7).schema


def schema_with(**column):
    return {"columns": [{"name": "a", "kind": "number", **column}], "named": True, "missing": 0}


@pytest.mark.parametrize(
    "obj",
    [
        None,
        {},
        {**schema_with(), "columns": []},
        {**schema_with(), "columns": schema_with()["columns"] * 2},
        {**schema_with(), "named": 1},
        {**schema_with(), "missing": "0"},
        schema_with(name=3),
        schema_with(kind=["number"]),
        schema_with(kind="category"),
        schema_with(levels=[1]),
        schema_with(origin=0.5),
        schema_with(origin=10**400),
        schema_with(kind="category", levels=[1, 1.0]),
        schema_with(kind="category", levels=[1, "a"]),
        schema_with(kind="category", levels=[[1]]),
        schema_with(kind="category", levels=[{"float": "nan"}]),
        schema_with(kind="category", levels=[1], temporal_levels="number"),
    ],
)
def test_invalid_json_is_refused(obj):
    assert Schema.from_json(schema_with()).names == ("a",)
    with pytest.raises(ValueError, match="schema|levels"):
        Schema.from_json(obj)
