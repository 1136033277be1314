from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from reference_booster import NearTieError, Reference

from bosky import BoskyClassifier, BoskyRegressor

OUTPUTS = {"reg:squarederror": 1, "binary:logistic": 1, "multi:softprob": 3}
seeds = st.integers(0, 2**32)
methods = st.sampled_from(["hist", "exact"])
objectives = st.sampled_from(list(OUTPUTS))


def make_table(seed, n_rows, n_columns, n_values, missing_share=0.0):
    random = np.random.default_rng(seed)
    X = random.integers(n_values, size=(n_rows, n_columns)).astype(float)
    X[random.random(X.shape) < missing_share] = np.nan
    return X


def compare(reference, X, seed=0, is_weighted=True, **parameters):
    """Fit both to a noisy target, from random margins, which keep the gains from tying."""
    random = np.random.default_rng([seed, 1])
    n_rows, n_outputs = len(X), OUTPUTS[reference.objective]
    y = np.sin(np.nan_to_num(X, nan=-2)) @ random.normal(size=X.shape[1])
    y += random.normal(size=n_rows)
    kind = BoskyRegressor
    if reference.objective != "reg:squarederror":
        kind, y = BoskyClassifier, y.argsort().argsort() * max(2, n_outputs) // n_rows
    weights = random.uniform(0.2, 3, n_rows) if is_weighted else np.ones(n_rows)
    start = random.normal(scale=0.5, size=(n_rows, n_outputs))
    margins, trees = reference.fit(X, y, weights, start)

    fitted = kind(**asdict(reference), **parameters).fit(X, y, weights, base_margin=start)
    for leaf_of, leaves in zip(fitted.apply(X).T, trees, strict=True):
        found = {np.flatnonzero(leaf_of == leaf).tobytes() for leaf in np.unique(leaf_of)}
        assert found == {rows.tobytes() for rows in leaves}
    predicted = fitted.predict_margin(X, base_margin=start).reshape(margins.shape)
    np.testing.assert_allclose(predicted, margins, rtol=1e-5, atol=1e-5)


def compare_unless_tied(*arguments, **parameters):
    try:
        compare(*arguments, **parameters)
    except NearTieError:
        reject()


@settings(max_examples=150)
@given(
    reference=st.builds(
        Reference,
        objective=objectives,
        max_depth=st.integers(0, 4),
        max_leaves=st.sampled_from([0, 0, 1, 2, 3, 6, 11]),
        grow_policy=st.sampled_from(["depthwise", "lossguide"]),
        min_child_weight=st.sampled_from([0.0, 0.7, 3.3]),
        gamma=st.sampled_from([0.0, 0.4, 2.0]),
        reg_lambda=st.sampled_from([0.0, 1.0, 7.0]),
        reg_alpha=st.sampled_from([0.0, 0.0, 0.6]),
        max_delta_step=st.sampled_from([0.0, 0.0, 0.8]),
        pruning=st.sampled_from(["post", "pre"]),
    ),
    seed=seeds,
    shape=st.tuples(st.integers(6, 70), st.integers(1, 4), st.integers(2, 12)),
    missing_share=st.sampled_from([0.0, 0.2]),
    is_weighted=st.booleans(),
    method=methods,
)
@pytest.mark.filterwarnings("ignore:No tree has a split")
def test_numbers(reference, seed, shape, missing_share, is_weighted, method):
    X = make_table(seed, *shape, missing_share)
    compare_unless_tied(reference, X, seed, is_weighted, tree_method=method)


@settings(max_examples=100)
@given(
    reference=st.builds(
        Reference,
        objective=objectives,
        n_estimators=st.just(1),
        min_child_weight=st.just(3.3),
        gamma=st.sampled_from([0.01, 1.0]),
        reg_alpha=st.sampled_from([0.0, 0.6]),
        monotone_constraints=st.dictionaries(st.integers(0, 3), st.sampled_from([-1, 1])),
        interaction_constraints=st.lists(st.lists(st.integers(0, 3), max_size=3), max_size=3),
    ),
    seed=seeds,
    method=methods,
)
@pytest.mark.filterwarnings("ignore:No tree has a split")
def test_constraints(reference, seed, method):
    compare_unless_tied(reference, make_table(seed, 150, 4, 9), seed, tree_method=method)


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
@pytest.mark.parametrize("default", [0.0, np.nan])
@pytest.mark.parametrize(("n_rows", "n_values", "share"), [(3000, 30, 0.15), (600, 200, 0.05)])
def test_mostly_empty_columns(method, default, n_rows, n_values, share):
    X = make_table(0, n_rows, 30, n_values, 0.1) - 9
    X[:, 2:][np.random.default_rng(1).random((n_rows, 28)) > share] = default
    reference = Reference("binary:logistic", max_depth=4, min_child_weight=2.0)
    compare(reference, X, tree_method=method, n_jobs=3)


@given(objectives, seeds, st.integers(2, 6), st.sampled_from([0.0, 0.2]), st.sampled_from([0, 5]))
def test_categories_get_the_best_of_all_subsets(objective, seed, n_levels, missing_share, n_leaves):
    # Ordering the levels finds the best subset only if there is no penalty.
    reference = Reference(
        objective,
        reg_lambda=0.0,
        max_leaves=n_leaves,
        grow_policy="lossguide",
        categorical_features=(0, 2),
    )
    compare_unless_tied(reference, make_table(seed, 60, 3, n_levels, missing_share), seed)


@pytest.mark.parametrize("policy", ["depthwise", "lossguide"])
def test_more_leaves_than_one_batch_holds(policy):
    reference = Reference(
        n_estimators=1,
        max_depth=0,
        max_leaves=150,
        grow_policy=policy,
        min_child_weight=6.0,
        reg_lambda=0.0,
    )
    compare(reference, make_table(1, 3000, 4, 8))


@pytest.mark.parametrize("missing_share", [0.0, 0.1])
def test_bundled_columns(missing_share):
    one_hot = np.eye(12)[np.random.default_rng(0).integers(12, size=5000)]
    few = make_table(1, 5000, 9, 3, missing_share)
    X = np.hstack([few, make_table(2, 5000, 1, 150), one_hot])
    compare(Reference(reg_lambda=0.0, categorical_features=(1, 4)), X)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_several_tiles(n_jobs):
    compare(Reference(), make_table(0, 1000, 101, 40, 0.05), n_jobs=n_jobs)


@pytest.mark.parametrize(("n_jobs", "method"), [(1, "hist"), (3, "hist"), (3, "exact")])
def test_several_row_blocks(n_jobs, method):
    compare(
        Reference(n_estimators=1),
        make_table(0, 140_000, 3, 6, 0.05),
        n_jobs=n_jobs,
        tree_method=method,
    )


@pytest.mark.parametrize("missing_share", [0.0, 0.1])
def test_numbers_on_several_pages(missing_share):
    compare(Reference(), make_table(0, 2500, 2, 700, missing_share), max_bin=1024)


@pytest.mark.parametrize("pool_bytes", [0, 5000, 20_000])
def test_a_histogram_pool_too_small(pool_bytes, monkeypatch):
    monkeypatch.setattr("bosky.growing.newton.histogram.histograms.POOL_BYTES", pool_bytes)
    compare(Reference(max_depth=6), make_table(0, 1000, 5, 50, 0.1))
