"""One answer for any number of threads, and safety under fork, concurrency and Ctrl-C."""

import _thread
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bosky import BoskyClassifier, BoskyRegressor
from tests.runtime.threads import helper_threads


def make_rows(n_rows, n_columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_columns))
    X[:, 0], X[:, 1:4] = random.integers(300, size=n_rows), X[:, 1:4] > 0
    y = X[:, 0] % 3 + X[:, 1] * X[:, 4] + X[:, -1] + random.normal(size=n_rows)
    X[::9, -1] = np.nan
    return X, y


X, y = make_rows(10_000, 8)


@pytest.fixture
def new_helpers(monkeypatch):
    """Gives the helpers that began in this test and are alive. None of them ends by itself."""
    monkeypatch.setattr("bosky.runtime.team.IDLE_SECONDS", 600)
    before = helper_threads()
    return lambda: helper_threads() - before


def fit_and_predict(seed=0):
    return BoskyRegressor(5, subsample=0.7, random_state=seed, n_jobs=2).fit(X, y).predict(X)


@pytest.mark.parametrize(
    ("shape", "n_classes", "parameters"),
    [
        ((70_000, 6), None, {"subsample": 0.6, "colsample_bynode": 0.7}),
        ((6000, 70), 2, {"grow_policy": "lossguide", "max_leaves": 127, "colsample_bytree": 0.8}),
        ((20_000, 12), 3, {"gamma": 2.0, "reg_alpha": 0.1, "early_stopping_rounds": 1}),
    ],
)
def test_the_same_bytes_for_any_number_of_threads(
    shape, n_classes, parameters, tmp_path, new_helpers
):
    X, y = make_rows(*shape)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    kind = BoskyClassifier if n_classes else BoskyRegressor
    y = np.digitize(y, [1, 2][: n_classes - 1]) if n_classes else y
    files, helpers = set(), []
    for n_jobs in 1, 2, 7:
        fitted = kind(2, n_jobs=n_jobs, categorical_features=[0], **parameters)
        fitted.set_params(callbacks=[lambda _: helpers.append(len(new_helpers()))])
        fitted.fit(X, y, weights).save(tmp_path / "model.bosky")
        files.add((tmp_path / "model.bosky").read_bytes())
        assert helpers[-1] == n_jobs - 1
    assert len(files) == 1


def test_concurrent_fits_equal_serial_ones():
    serial = [fit_and_predict(seed) for seed in range(4)]
    assert len({predictions.tobytes() for predictions in serial}) == 4
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(fit_and_predict, range(4))), serial)


@pytest.mark.process
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_child_forked_in_the_middle_of_a_fit_can_fit(new_helpers):
    expected, results = fit_and_predict(), []

    def fork(_):
        assert len(new_helpers()) == 1
        with multiprocessing.get_context("fork").Pool(1) as pool:
            results.append(pool.apply_async(fit_and_predict).get(timeout=120))

    BoskyRegressor(1, n_jobs=2, callbacks=[fork]).fit(X, y)
    np.testing.assert_array_equal(results, [expected])


@pytest.mark.usefixtures("ctrl_c_is_heard")
@pytest.mark.parametrize("delay", [0.0, 0.003, 0.02])
def test_ctrl_c_keeps_the_old_model_and_joins_the_threads(delay, new_helpers):
    fitted = BoskyRegressor(2, n_jobs=2).fit(X[:, :3], y)
    model, timer = fitted.model_, threading.Timer(delay, _thread.interrupt_main)
    fitted.set_params(
        n_estimators=50_000, callbacks=[lambda done: timer.start() if done.number == 1 else None]
    )
    with pytest.raises(KeyboardInterrupt):
        fitted.fit(X, y)
    timer.join()
    assert (fitted.model_, fitted.n_features_in_, fitted.n_estimators_) == (model, 3, 2)
    assert not new_helpers()


def test_a_fit_leaves_no_litter(tmp_path, monkeypatch, new_helpers):
    monkeypatch.chdir(tmp_path)
    fit_and_predict()
    assert not list(tmp_path.iterdir())
    assert not new_helpers()
