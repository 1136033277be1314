"""docs/api.md lists exactly the public names, signatures and defaults."""

import dataclasses
import inspect
import re
from collections import defaultdict
from fnmatch import filter as matching
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bosky

MODULES = ["bosky", "bosky.plot", "bosky.dask", "bosky.xgb"]
ESTIMATORS = [name for name in bosky.__all__ if name.endswith(("Classifier", "ressor", "Ranker"))]
# They serve other parts of bosky, or stand in for what scikit-learn's base classes provide.
UNLISTED = {"with_calibrations", "with_details", "n_jobs", "score"}
# These turn on the optional fitted attributes.
FULL_FIT = {"oob_score": True, "bootstrap": True, "subsample": 0.5, "n_estimators": 25}


def read_page():
    """For each module and class, the entries of the tables whose heading or row names it."""
    entries, owners, has_own_owners = defaultdict(set), [], False
    page = Path(__file__).parents[1] / "docs" / "api.md"
    lines = page.read_text(encoding="utf-8").splitlines()
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith("## "):
            owners = find_owners(line)
        elif following.startswith("|---"):
            has_own_owners = line.startswith("| Of |")
        elif line.startswith("| "):
            first, second = line.split("|")[1:3]
            for owner in find_owners(first) if has_own_owners else owners:
                entries[owner].update(spans(second if has_own_owners else first))
    return entries


def spans(text):
    return re.findall(r"`(.+?)`", text.replace('"', "'"))


def find_owners(text):
    found = [matching([*MODULES, "Model", *ESTIMATORS], pattern) for pattern in spans(text)]
    assert all(found), f"Something in {text!r} does not exist."
    return [name for names in found for name in names] + ESTIMATORS * ("very estimator" in text)


def with_signature(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def list_members(cls):
    """Methods with their signatures, and properties. Those that bosky inherits are left out."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("bosky.")]
    names = {name for base in own for name in vars(base)} - UNLISTED
    return {
        with_signature(name, member) if callable(member := getattr(cls, name)) else name
        for name in names
        if not re.fullmatch(r"_.*|set_\w+_request", name)
    }


ENTRIES = read_page()


@pytest.mark.parametrize("name", MODULES)
def test_modules(name):
    module = import_module(name)
    by_name_alone = module.__all__ if name == "bosky.xgb" else ["Model", *ESTIMATORS]
    assert ENTRIES[name] == {
        one if one in by_name_alone else with_signature(one, getattr(module, one))
        for one in module.__all__
    }


def test_model():
    fields = {field.name for field in dataclasses.fields(bosky.Model)}
    assert ENTRIES["Model"] == fields | list_members(bosky.Model)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimators(name):
    cls, X = getattr(bosky, name), pd.DataFrame({"x": np.arange(60.0)})
    defaults = cls().get_params()
    settings = {key: value for key, value in FULL_FIT.items() if key in defaults}
    expected = list_members(cls) | {f"{key}={value!r}" for key, value in defaults.items()}
    arguments = {}
    if name.startswith("DecisionTree"):
        settings["ccp_alpha"] = "cv"
    if name == "BoskyRanker":
        arguments["qid"] = np.arange(60) % 3
        expected.add(with_signature("score", cls.score))
    fitted = cls(**settings).fit(X, (X["x"] % 40 > 20).astype(int), **arguments)
    assert ENTRIES[name] == expected | set(matching(vars(fitted), "[!_]*_"))
