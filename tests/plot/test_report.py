import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

import bosky
import bosky.plot
from bosky.plot.chart import Axis
from bosky.plot.fit_charts import chart_calibration
from bosky.plot.svg import choose_ticks

pytestmark = pytest.mark.filterwarnings("error")
TAGS = (
    "html head meta title style body h1 h2 p section dl dt dd div small span table caption tr th "
    "td svg g path text rect circle polyline polygon"
)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.charts, self.attributes = set(), [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag == "svg":
            self.charts.append(dict(attributes)["aria-label"])

    def handle_data(self, data):
        self.texts.append(data)

    def score(self, name):
        return self.texts[self.texts.index(name) + 1]


@pytest.fixture
def write(tmp_path):
    def write(model, X, y, **options):
        bosky.plot.report(model, X, y, tmp_path / "report.html", **options)
        page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
        assert page.tags <= set(TAGS.split())
        for name, value in page.attributes:
            assert name not in ("src", "href")
            assert not re.search(r"\b(nan|inf)\b", value)
        return page

    return write


def test_a_report_on_a_regressor(write, table):
    X, y, _ = table
    model, weights = bosky.BoskyRegressor(n_estimators=9).fit(X, y).model_, np.arange(300) % 3
    model = replace(model, details={"history": {"<u>": {"<s>": [3.0, 2.0, None]}}})
    page = write(model, X, y, title="</title><a>", sample_weight=weights)
    error = metrics.root_mean_squared_error(y, model.predict(X), sample_weight=weights)
    assert page.score("RMSE") == f"{error:.3g}"
    assert page.charts[:6] == [
        "Actual against predicted",
        "Residuals",
        "Importance by SHAP",
        "Importance by permutation",
        "SHAP values",
        r"Effect of $\nonsense{$",
    ]
    assert "Learning curve" in page.charts
    assert {"</title><a>", r"<script>&amp;\x00", "<b>é", '"', "<u>"} <= set(page.texts)


def test_a_report_on_classifiers(write, table):
    X, y, labels = table
    binary = bosky.BoskyClassifier(n_estimators=2, max_depth=2).fit(X, y > 2)
    page, shares = write(binary, X, y > 2), binary.predict_proba(X)[:, 1]
    assert page.charts[:3] == ["Calibration", "ROC curve", "Confusion"]
    assert page.score("AUC") == f"{metrics.roc_auc_score(y > 2, shares):.3f}"
    assert page.score("log loss") == f"{metrics.log_loss(y > 2, shares):.3g}"
    assert "AUC" not in write(binary, X[y > 2], np.ones(np.sum(y > 2), bool)).texts

    tree = bosky.DecisionTreeClassifier(ccp_alpha="cv", max_depth=3).fit(X, labels)
    page = write(tree, X, labels)
    assert page.score("accuracy") == f"{tree.score(X, labels):.1%}"
    assert page.charts[-2:] == ["Pruning path", "Down to depth 3"]


def test_what_has_no_meaning_is_left_out(write, table):
    X, y, _ = table
    median = bosky.AdaBoostRegressor(n_estimators=3).fit(X, y)
    assert write(median, X, y).charts[2:4] == ["Importance by gain", "Importance by permutation"]
    model = bosky.BoskyRegressor(n_estimators=2).fit(X, y).model_
    expected = ["Importance by SHAP", "SHAP values"]
    assert write(model, X, None).charts[:2] == expected
    assert write(replace(model, details={"objective": "rank:map"}), X, y).charts[:2] == expected


@pytest.mark.parametrize("n_rows", [1, 2, 300])
@pytest.mark.parametrize(
    ("estimator", "make_target"),
    [
        (bosky.DecisionTreeRegressor(max_depth=3), lambda y: np.column_stack([y, y * y])),
        (bosky.DecisionTreeRegressor(max_depth=3), lambda y: y * 1e-20),
        (bosky.DecisionTreeRegressor(max_depth=3), lambda y: y + 1e12),
        (bosky.DecisionTreeRegressor(), lambda y: 0 * y),
        (bosky.DecisionTreeClassifier(), lambda y: np.column_stack([y > 0, y // 4])),
        (bosky.DecisionTreeClassifier(), lambda y: y > 1e9),
        (bosky.DecisionTreeClassifier(max_depth=4), np.round),
        (bosky.GradientBoostingRegressor(n_estimators=2), lambda y: y),
    ],
)
def test_unusual_targets_and_tiny_tables(write, table, estimator, make_target, n_rows):
    X, y = table[0], make_target(table[1])
    page = write(estimator.fit(X, y), X[:n_rows], y[:n_rows])
    assert "How well it predicts" in page.texts
    assert "nan" not in " ".join(page.texts).split()


def test_a_sample_of_sparse_rows_gives_the_same_page(write):
    random = np.random.default_rng(0)
    X = random.normal(size=(2500, 20)) * (random.random((2500, 20)) < 0.1)
    model = bosky.BoskyRegressor(n_estimators=3).fit(X, X[:, 0] + X[:, 1])
    dense, other = (write(model, rows, X[:, 0]) for rows in (X, sparse.csr_array(X)))
    assert (dense.texts, dense.attributes) == (other.texts, other.attributes)


def test_a_failed_report_keeps_the_earlier_file(table, tmp_path):
    X, y, labels = table
    model, path = bosky.BoskyClassifier(n_estimators=2).fit(X, labels), tmp_path / "report.html"
    path.write_text("earlier")
    with pytest.raises(ValueError, match="labels that training did not"):
        bosky.plot.report(model, X, y.astype(str), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_calibration_follows_the_truth():
    random = np.random.default_rng(0)
    shares = random.random(50_000)
    line = chart_calibration(shares, 1.0 * (random.random(50_000) < shares**2), None, "").marks[1]
    assert len(line.x) > 5
    np.testing.assert_allclose(line.y, line.x**2, atol=0.02)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (-0.03, 0.45, "0.0 0.1 0.2 0.3 0.4"),
        (9e4, 5.5e5, "100k 200k 300k 400k 500k"),
        (1e9 + 0.5, 1e9 + 3.5, "1.000000001B 1.000000002B 1.000000003B"),
        (5e-21, 4.5e-20, "1e-20 2e-20 3e-20 4e-20"),
    ],
)
def test_ticks_are_round_and_distinct(low, high, expected):
    assert " ".join(choose_ticks(Axis("", low, high), 4).values()) == expected


@pytest.mark.process
def test_a_loaded_model_is_explained_and_reported_without_extras(tmp_path):
    X = np.arange(40.0).reshape(20, 2)
    bosky.BoskyRegressor(n_estimators=2).fit(X, X[:, 0]).save(tmp_path / "model.bosky")
    script = """
import sys
sys.modules.update(matplotlib=None, pandas=None, shap=None)
import bosky
model, X = bosky.load("model.bosky"), [[1, 2], [30, 31]]
model.shap_values(X), model.describe(), model.partial_dependence(X, 0)
assert "sklearn" not in sys.modules
del sys.modules["pandas"]
import bosky.plot
bosky.plot.report(model, X, [1, 30], "report.html")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert "Residuals" in (tmp_path / "report.html").read_text(encoding="utf-8")
