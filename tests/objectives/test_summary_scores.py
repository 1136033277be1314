"""The scores of the report and the command line, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics

from bosky.objectives.scores.summary import score_numbers


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("shape", [(50,), (50, 3)])
def test_numbers_of_any_size(shape, scale):
    random = np.random.default_rng(0)
    y, errors, weights = random.normal(size=shape), random.normal(size=shape), random.random(50)
    pair, options = (y, y + errors), {"sample_weight": weights}
    expected = {
        "rmse": scale * metrics.root_mean_squared_error(*pair, **options),
        "mae": scale * metrics.mean_absolute_error(*pair, **options),
        "r2": metrics.r2_score(*pair, **options),
    }
    found = score_numbers(scale * y, scale * (y + errors), weights)
    assert found == pytest.approx(expected, abs=0, rel=1e-9)


def test_a_constant_target_has_no_r2_even_if_its_mean_is_inexact():
    y, weights = np.append(np.full(3, 0.1), 5), np.array([1.0, 1, 1, 0])
    scores = score_numbers(y, y + 2, weights)
    assert np.isnan(scores["r2"])
    assert scores["rmse"] == pytest.approx(2)
