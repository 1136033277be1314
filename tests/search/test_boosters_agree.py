"""Random parameters on odd tables. Whatever is drawn, different ways to one result must agree."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from odd_tables import draw_column, pick, pick_some
from scipy import sparse

import bosky

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Odd tables earn them.

QUICK_SEEDS, N_ROUNDS = range(100), 4
REGRESSIONS = [
    *["reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror"],
    *["reg:quantileerror", "count:poisson", "reg:gamma", "reg:tweedie"],
    *["reg:logistic", "survival:cox", "survival:aft"],
]
CLASSIFICATIONS = ["binary:logistic", "binary:hinge", "multi:softprob"]
RANKINGS = ["rank:pairwise", "rank:ndcg", "rank:map"]
CHOICES = {
    "learning_rate": [0.3, 1.0],
    "max_depth": [0, 1, 3],
    "max_leaves": [2, 7],
    "grow_policy": ["lossguide"],
    "min_child_weight": [0, 3],
    "gamma": [0.5],
    "reg_lambda": [0.01, 10],
    "reg_alpha": [0.3],
    "max_delta_step": [0.2],
    "subsample": [0.1, 0.7],
    "colsample_bytree": [0.5],
    "colsample_bylevel": [0.5],
    "colsample_bynode": [0.5],
    "num_parallel_tree": [3],
    "pruning": ["pre"],
    "unseen_missing": ["right"],
    "missing": [0.0, 1.0],
}
METHODS = [
    {"tree_method": "hist"},
    {"tree_method": "approx"},
    {"tree_method": "approx", "proposal": "local"},
    {"tree_method": "exact"},
]
CONTAINERS = [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]


class Case(NamedTuple):
    kind: Any
    parameters: dict[str, Any]
    X: np.ndarray
    y: np.ndarray
    by_row: dict[str, np.ndarray]  # The other arguments of `fit`.

    def fit(self, X=None, arguments=None, **parameters):
        estimator = self.kind(**self.parameters | parameters)
        return estimator.fit(self.X if X is None else X, self.y, **self.by_row | (arguments or {}))


def draw_targets(random, objective, X):
    signal = np.nan_to_num(X[:, :4].clip(-2, 2), nan=1.5).sum(axis=1) + random.normal(size=len(X))
    amounts, is_censored = np.exp(signal / 2), random.random(len(X)) < 0.3
    is_censored[0] = False
    if objective in ("reg:logistic", "binary:logistic", "binary:hinge", "rank:map"):
        return (signal > 0).astype(int)
    if objective in ("multi:softprob", *RANKINGS):
        return np.digitize(signal, [-1, 1])
    if objective == "survival:cox":
        return np.where(is_censored, -amounts, amounts)
    if objective == "survival:aft":
        return np.column_stack([amounts, np.where(is_censored, np.inf, amounts)])
    return amounts if objective == "reg:gamma" or random.random() < 0.5 else amounts.round()


def draw_case(random):
    n_rows, n_columns = pick(random, [1, 2, 9, 70, 300, 700]), pick(random, [1, 3, 6, 40])
    zero_shares = pick(random, [[0], [0, 0.5, 0.9], [0.85, 0.95]])
    X = np.column_stack(
        [draw_column(random, n_rows, pick(random, zero_shares)) for _ in range(n_columns)]
    )
    objective = pick(random, REGRESSIONS + CLASSIFICATIONS + RANKINGS)
    parameters = pick_some(random, CHOICES, 0.2)
    parameters |= {"n_estimators": N_ROUNDS, "objective": objective, **pick(random, METHODS)}
    if parameters["tree_method"] != "exact":
        parameters["max_bin"] = pick(random, [2, 5, 256, 1024])
    if objective == "reg:quantileerror":
        parameters["quantile_alpha"] = pick(random, [0.8, [0.1, 0.5, 0.9]])
    if random.random() < 0.2:
        parameters |= {"booster": "dart", "rate_drop": 0.5, "one_drop": random.random() < 0.5}
    directions = random.integers(-1, 2, n_columns)
    if random.random() < 0.3:
        category = random.integers(n_columns)
        X[:, category] = random.integers(pick(random, [2, 40, 400]), size=n_rows)
        parameters["categorical_features"], directions[category] = [int(category)], 0
    if random.random() < 0.4:
        parameters["monotone_constraints"] = directions.tolist()
    if random.random() < 0.3:
        groups = np.array_split(random.permutation(n_columns), min(n_columns, 3))
        parameters["interaction_constraints"] = [group.tolist() for group in groups]

    obstacles = parameters.keys() & {"monotone_constraints", "booster", "num_parallel_tree"}
    if objective == "multi:softprob" and n_rows > 9 and not obstacles:
        parameters["multi_strategy"] = "multi_output_tree"

    kind, by_row = bosky.BoskyRegressor, {}
    if objective in CLASSIFICATIONS:
        kind = bosky.BoskyClassifier
    if objective in RANKINGS:
        kind, by_row["qid"] = bosky.BoskyRanker, random.integers(1 + n_rows // 9, size=n_rows)
    elif random.random() < 0.4:
        skewed = random.lognormal(0, 4, n_rows)
        by_row["sample_weight"] = pick(random, [skewed, random.integers(3, size=n_rows)])
        by_row["sample_weight"][0] = 1
    y = draw_targets(random, objective, X)
    if objective in CLASSIFICATIONS and n_rows > 1:
        y[:2] = 0, 1
    if "multi_strategy" in parameters:
        y[-30:] = np.arange(30) % 3
    return Case(kind, parameters, X, y, by_row)


def to_sparse(random, X):
    """With some of its zeros stored."""
    rows, columns = np.nonzero((X != 0) | (random.random(X.shape) < 0.02))
    return sparse.csr_array((X[rows, columns], (rows, columns)), X.shape)


def check_validation_rows(random, case, model):
    """They go down each tree as it grows, and must end where the finished model sends them."""
    seen = []

    def remember(_, predictions, **__):
        seen.append(predictions)
        return 0.0

    X = case.X.copy()
    for column in X.T:
        column[:] = random.permutation(column) + (random.random(len(X)) < 0.1) / 2
    X[random.random(X.shape) < 0.05] = pick(random, [np.nan, 0, np.inf])
    categories = case.parameters.get("categorical_features", [])
    X[:, categories] = case.X[::-1, categories] + 1
    y = np.resize(model.classes, len(X)) if case.kind is bosky.BoskyClassifier else case.y
    arguments = {"eval_set": [(pick(random, CONTAINERS)(X), y)]}
    if "qid" in case.by_row:
        arguments["eval_qid"] = [case.by_row["qid"]]
    fitted = case.fit(pick(random, CONTAINERS)(case.X), arguments, eval_metric=remember)
    np.testing.assert_array_equal(fitted.predict_margin(X), model.predict_margin(X))
    expected = model.predict(X) if model.classes is None else model.predict_proba(X)
    if model.classes is not None and model.link != "softmax":
        expected = expected[:, 1]
    np.testing.assert_allclose(seen[-1].ravel(), expected.ravel(), rtol=1e-9, atol=1e-9)


def check_monotone(case, model):
    for column, direction in enumerate(case.parameters.get("monotone_constraints", [])[:6]):
        values = np.unique(np.append(case.X[:40, column], [-np.inf, -0.5, 0, 0.5, np.inf]))
        values = values[~np.isnan(values) & (values != case.parameters.get("missing"))]
        X = np.repeat(case.X[:10], len(values), axis=0)
        X[:, column] = np.resize(values, len(X))
        margins = model.predict_margin(X).reshape(len(case.X[:10]), len(values), -1)
        assert (direction * np.diff(margins, axis=1) >= -1e-12).all()


def check_interactions(case, model):
    forest, groups = model.forest, case.parameters.get("interaction_constraints")
    for tree in map(forest.tree, range(forest.n_trees if groups else 0)):
        used = set(tree.feature[tree.left > 0].tolist())
        assert any(used <= set(group) for group in groups)


def check_rows_of_no_weight(case, model):
    if (weights := case.by_row.get("sample_weight")) is not None:
        kept = weights > 0
        fewer = case._replace(
            X=case.X[kept], y=case.y[kept], by_row={"sample_weight": weights[kept]}
        )
        np.testing.assert_array_equal(
            fewer.fit().predict_margin(case.X), model.predict_margin(case.X)
        )


def test_all_ways_to_a_model_agree(seed, tmp_path):
    random = np.random.default_rng(seed)
    case = draw_case(random)
    print(case.X.shape, case.parameters, list(case.by_row))
    model = case.fit(n_jobs=1).model_
    margins, stored = model.predict_margin(case.X), to_sparse(random, case.X)
    assert np.isfinite(margins).all()
    np.testing.assert_array_equal(model.predict_margin(stored), margins)
    np.testing.assert_array_equal(case.fit(stored, n_jobs=3).predict_margin(case.X), margins)

    case.fit(n_estimators=1).model_.save(path := tmp_path / "first.bosky")
    continued = case.fit(stored, {"init_model": path}, n_estimators=N_ROUNDS - 1)
    tolerance = 1e-9 if "booster" in case.parameters else 0  # DART sums its trees in another order.
    np.testing.assert_allclose(continued.predict_margin(case.X), margins, tolerance, tolerance)

    check_validation_rows(random, case, model)
    check_rows_of_no_weight(case, model)
    check_monotone(case, model)
    check_interactions(case, model)
