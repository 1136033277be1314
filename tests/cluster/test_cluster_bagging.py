"""Members grown on several workers are those that one process grows."""

import os

import numpy as np
import pandas as pd
import pytest
from loopback import assert_same, spread
from sklearn.base import clone
from sklearn.linear_model import Ridge

import bosky.dask
from bosky import BaggingRegressor, ExtraTreesRegressor, RandomForestClassifier

pytestmark = pytest.mark.process

X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=list("abc"))
Y = X["a"] * X["b"]


def test_a_forest_with_its_out_of_bag_score_and_a_warm_start(client):
    weights, rows = np.arange(len(Y)) % 3, spread(client, X, [100, 100, 350])
    found = RandomForestClassifier(oob_score=True, warm_start=True)
    for n_trees in 20, 22:
        found.set_params(n_estimators=n_trees)
        expected = clone(found).fit(X, Y > 0, weights)  # First, so that one process compiles.
        bosky.dask.fit(found, rows, Y > 0, weights, client=client)
        assert_same(found, expected)
        assert found.oob_score_ == expected.oob_score_
    np.testing.assert_array_equal(found.estimators_[21].apply(X), expected.estimators_[21].apply(X))


def test_a_generator_seeds_all_workers_alike(client):
    found, expected = (ExtraTreesRegressor(5, random_state=np.random.default_rng(1)) for _ in "ab")
    expected.fit(X, Y)
    assert_same(bosky.dask.fit(found, spread(client, X, [9]), Y, client=client), expected)


def test_clones_are_spread_over_the_workers(client):
    class Traced(Ridge):
        def fit(self, X, y, sample_weight=None):
            self.process_ = os.getpid()
            return super().fit(X, y, sample_weight)

    rows = spread(client, X, [300])
    found = bosky.dask.fit(BaggingRegressor(Traced(), 6), rows, Y, client=client)
    assert {one.process_ for one in found.estimators_} == set(client.run(os.getpid).values())
    predicted = client.compute(bosky.dask.predict(found, rows)).result()
    np.testing.assert_allclose(predicted, BaggingRegressor(Ridge(), 6).fit(X, Y).predict(X))
