import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from model_builders import make_model, make_schema, make_tree, split
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import bosky
from bosky.data.table import learn_table
from bosky.model.calibration import Calibration, Factor

pytestmark = pytest.mark.filterwarnings("error")

ZERO = make_model(schema=make_schema(3))


def noisy_rows(seed, n_rows):
    """The noise grows tenfold along a column that says nothing about the mean."""
    random = np.random.default_rng(seed)
    X = random.random((n_rows, 3))
    return X, random.normal(size=n_rows) * 10 ** X[:, 1]


def covers(bounds, y):
    return (bounds[..., 0] <= y) & (y <= bounds[..., 1])


def test_few_rows_give_the_textbook_rank():
    model = ZERO.calibrate(np.zeros((19, 3)), np.arange(1, 20) * (-1.0) ** np.arange(19))
    found = [model.predict_interval(np.zeros((1, 3)), c)[0].tolist() for c in (0.5, 0.9, 0.91)]
    assert found == [[-10, 10], [-18, 18], [-19, 19]]
    with pytest.raises(ValueError, match="0.95 .* more rows"):
        model.predict_interval(np.zeros((1, 3)), 0.96)


@pytest.mark.parametrize("n_rows", [39, 238])
def test_coverage_is_nominal_on_average(n_rows):
    X, y = noisy_rows(1000, 2000)
    models = (ZERO.calibrate(*noisy_rows(seed, n_rows)) for seed in range(300))
    assert np.mean([covers(m.predict_interval(X), y) for m in models]) == pytest.approx(
        0.9, abs=0.015
    )


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_intervals_follow_the_noise(coverage):
    model, (X, y) = ZERO.calibrate(*noisy_rows(0, 20_000)), noisy_rows(1, 40_000)
    bounds = model.predict_interval(X, coverage)
    for fifth in range(5):
        missed = 1 - covers(bounds, y)[X[:, 1] // 0.2 == fifth].mean()
        assert missed == pytest.approx(1 - coverage, abs=0.12 * np.sqrt(1 - coverage))
    assert bounds[X[:, 1] > 0.9, 1].mean() > 5 * bounds[X[:, 1] < 0.1, 1].mean()


def test_noise_by_level_by_missingness_and_by_prediction():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"city": random.choice(list("abcd"), 9000), "x": random.random(9000)})
    X.loc[::3, "x"] = np.nan
    offsets = random.choice([0.0, 50.0], 9000)
    noise = np.where(X["city"] == "c", 3, 1) * np.where(X["x"].isna(), 2, 1) * (1 + offsets / 50)
    y = offsets + noise * random.normal(size=9000)
    model = make_model(schema=learn_table(X).schema).calibrate(X, y, base_margin=offsets)
    reach = model.predict_interval(X, base_margin=offsets)[:, 1] - offsets
    assert np.quantile(np.abs(np.log(reach / (1.645 * noise))), 0.9) < 0.2


def test_even_noise_gives_nearly_even_widths():
    X, y = np.random.default_rng(0).random((4000, 3)), np.random.default_rng(1).normal(size=4000)
    assert_allclose(ZERO.calibrate(X, y).predict_interval(X)[:, 1], 1.645, rtol=0.15)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scales_of_targets_and_weights_do_not_matter(scale):
    X, y = noisy_rows(0, 1000)
    scaled = ZERO.calibrate(X, scale * y, np.full(1000, scale)).predict_interval(X)
    assert_allclose(scaled / scale, ZERO.calibrate(X, y).predict_interval(X))


def test_weights_count_and_rows_without_any_are_absent():
    X, y = noisy_rows(0, 20_000)
    is_kept = np.arange(20_000) % 4 > 0
    assert (
        ZERO.calibrate(X, y, is_kept * 1.0).calibrations
        == ZERO.calibrate(X[is_kept], y[is_kept]).calibrations
    )
    weights = np.where(np.abs(y) > 3, 5.0, 1.0)
    is_covered = covers(ZERO.calibrate(X, y, weights).predict_interval(X), y)
    assert np.average(is_covered, weights=weights) == pytest.approx(0.9, abs=0.015)


def test_exact_predictions_sparse_rows_and_a_link_with_a_range():
    X, y = noisy_rows(0, 500)
    assert not ZERO.calibrate(X, 0 * y).predict_interval(X).any()
    counts = make_model(make_tree(split(0, 0.5, 0.0, 3.0)), schema=ZERO.schema, link="exp")
    counts = counts.calibrate(sparse.csr_array(X), np.abs(y))
    bounds = counts.predict_interval(sparse.csr_array(X))
    assert_array_equal(bounds, counts.predict_interval(X))
    assert bounds.min() == 0


def test_several_outputs():
    X, y = noisy_rows(0, 500)
    both = make_model(schema=ZERO.schema, base_margin=[0.0, 7.0])
    bounds = both.calibrate(X, np.column_stack([y, 7 + 2 * y])).predict_interval(X)
    assert_allclose(bounds[:, 0], ZERO.calibrate(X, y).predict_interval(X))
    assert_allclose(bounds[:, 1], 7 + 2 * bounds[:, 0])


def test_a_calibration_is_saved_and_leaves_the_original_alone(tmp_path):
    X, y = noisy_rows(0, 5000)
    X[::2, 1] = np.inf
    model = ZERO.calibrate(X, y)
    model.save(tmp_path / "m")
    for copy in bosky.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict_interval(X), model.predict_interval(X))
    with pytest.raises(ValueError, match=r"calibrate\(X, y\)"):
        ZERO.predict_interval(X)


@pytest.mark.parametrize(
    ("coverage", "error"),
    [
        (90, ValueError),
        (0, ValueError),
        (np.nan, ValueError),
        ("0.9", TypeError),
        (True, TypeError),
    ],
)
def test_bad_coverage(coverage, error):
    X, y = noisy_rows(0, 50)
    with pytest.raises(error, match="coverage"):
        ZERO.calibrate(X, y).predict_interval(X, coverage)


def test_bad_targets_and_models():
    X, y = noisy_rows(0, 50)
    for bad in None, y[1:], y * np.nan:
        with pytest.raises(ValueError, match="y"):
            ZERO.calibrate(X, bad)
    with pytest.raises(ValueError, match="classifier"):
        make_model(schema=ZERO.schema, link="logistic", classes=[0, 1]).calibrate(X, y)
    with pytest.raises(ValueError, match="sorted"):
        make_model(schema=ZERO.schema, link="sorted").calibrate(X, y)


@pytest.mark.parametrize(
    "calibration",
    [
        Calibration((), (), ()),
        Calibration((), (2.0, 1.0), (0.1, 0.2)),
        Calibration((), (1.0,), (np.nan,)),
        Calibration((Factor(3, (), (1.0, 1.0)),), (1.0,), (0.5,)),
        Calibration((Factor(0, (0.0,), (1.0, 1.0)),), (1.0,), (0.5,)),
        Calibration((Factor(0, (), (1.0, 0.0)),), (1.0,), (0.5,)),
    ],
)
def test_a_damaged_calibration_is_refused(calibration):
    with pytest.raises(ValueError, match="calibration's"):
        dataclasses.replace(ZERO, calibrations=(calibration,))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_forest_calibrates_on_its_out_of_bag_rows(is_weighted):
    (X, y), (X_new, y_new) = noisy_rows(0, 4000), noisy_rows(1, 5000)
    weights = np.arange(4000) % 4 > 0 if is_weighted else None
    forest = bosky.RandomForestRegressor(60, oob_score=True, random_state=0).fit(X, y, weights)
    bounds = forest.predict_interval(X_new)
    assert covers(bounds, y_new).mean() == pytest.approx(0.9, abs=0.025)
    widths = np.diff(bounds)[:, 0]
    assert widths[X_new[:, 1] > 0.8].mean() > 3 * widths[X_new[:, 1] < 0.2].mean()

    forest.set_params(n_estimators=61, warm_start=True, oob_score=False).fit(X, y, weights)
    with pytest.raises(ValueError, match="no calibration"):
        forest.predict_interval(X_new)
