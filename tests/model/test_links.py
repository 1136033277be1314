"""The compiled links and the median, against SciPy and against sorting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from bosky.model.links import LINKS, logistic
from bosky.model.median import weighted_median

TRUTH = {
    "logistic": lambda x: np.exp(special.log_expit(x)),
    "softmax": lambda x: special.softmax(x, axis=1),
    "step": lambda x: x > 0,
    "exp": np.exp,
    "sorted": lambda x: np.sort(x, axis=1),
    "softplus": lambda x: np.logaddexp(0, x),
    "signed_square": lambda x: np.sign(x) * x**2,
}


@pytest.mark.parametrize("name", TRUTH)
def test_a_link_is_right_at_any_scale_and_the_same_for_a_row_and_on_threads(name):
    random = np.random.default_rng(0)
    margins = random.normal(size=(90_001, 3)) * 10.0 ** random.uniform(-9, 3.5, (90_001, 1))
    given, link = margins.copy(), LINKS[name]
    with np.errstate(all="ignore"):
        assert_allclose(values := link(margins), TRUTH[name](margins), rtol=2e-13, atol=1e-307)
    assert_array_equal(margins, given)
    assert_array_equal(link(margins[-1:]), values[-1:])
    assert_array_equal(link.overwrite(margins, n_jobs=2), values)


def test_infinite_margins_give_certainty_and_nan_stays():
    margins = np.array([[-np.inf], [np.inf], [np.nan]])
    assert_array_equal(logistic(margins), [[1, 0], [0, 1], [np.nan, np.nan]])
    assert_array_equal(LINKS["exp"](margins), [[0], [np.inf], [np.nan]])


@pytest.mark.parametrize("n_trees", [1, 2, 6, 51])
@pytest.mark.parametrize("is_even", [False, True])
def test_the_median_is_the_lowest_value_that_reaches_half_the_weight(n_trees, is_even):
    random = np.random.default_rng(n_trees)
    pool = [*random.normal(size=9), 0, 5e-324, 1, np.nextafter(1, 2), 1e308, -np.inf, np.inf]
    values = random.choice(pool, (203, n_trees))
    weights = np.full(n_trees, 0.25) if is_even else random.random(n_trees)
    expected = [
        min(x for x in row if weights[row <= x].sum() >= weights.sum() / 2) for row in values
    ]
    assert_array_equal(weighted_median(values, weights), expected)
