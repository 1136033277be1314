import itertools
import sys
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bosky
import bosky.plot

plt.switch_backend("agg")
pytestmark = pytest.mark.filterwarnings("error")
MATH, MARKUP = r"$\nonsense{$", r"<script>&amp;\x00"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def regressor(table):
    X, y, _ = table
    booster = bosky.BoskyRegressor(n_estimators=12, max_depth=3, eval_metric=["mae", "rmse"])
    return booster.fit(X, y, eval_set=[(X, y), (X[:50], y[:50])])


@pytest.fixture(scope="module")
def classifier(table):
    return bosky.DecisionTreeClassifier(ccp_alpha="cv").fit(table[0], table[2])


def rows_of(ax):
    """Drawing fails if matplotlib takes a name for a formula."""
    ax.figure.canvas.draw()
    return [label.get_text() for label in ax.get_yticklabels()]


def test_importance(regressor, table):
    ax = bosky.plot.importance(regressor.model_, "shap", table[0], top=2)
    expected = sorted(regressor.importance("shap", table[0]).values(), reverse=True)[:2]
    assert rows_of(ax)[0] == MATH
    assert [bar.get_width() for bar in ax.patches] == expected


def test_a_tree_has_a_box_for_each_node_and_its_text_fits(classifier):
    ax = bosky.plot.tree(classifier, max_depth=None)
    ax.figure.canvas.draw()
    boxes = [box.get_window_extent() for box in ax.patches]
    assert len(boxes) == classifier.tree_.node_count > 7
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    for text in ax.texts:
        extent = text.get_window_extent()
        is_inside = any(box.contains(*extent.min) and box.contains(*extent.max) for box in boxes)
        assert is_inside == (text.get_text() not in ("yes", "no"))
    assert len(bosky.plot.tree(classifier, max_depth=1).patches) == 3


def test_learning_curve(regressor):
    for metric in None, "mae":
        ax = bosky.plot.learning_curve(regressor, metric)
        expected = [scores[metric or "rmse"] for scores in regressor.evals_result_.values()]
        assert_allclose([line.get_ydata() for line in ax.lines], expected)


def test_the_curves_of_trials_are_not_marked_with_the_rounds_of_the_model():
    X = np.random.default_rng(0).normal(size=(300, 2))
    fitted = bosky.BoskyRegressor().fit(X, X[:, 0])
    model = replace(fitted.model_, forest=fitted.model_.forest.head(2))
    ax = bosky.plot.learning_curve(model)
    assert len(ax.lines) == len(model.details["history"])
    assert not ax.texts


def test_pruning_paths(classifier, table):
    errors = bosky.plot.pruning_path(classifier).lines[0].get_ydata()
    assert_allclose(errors, classifier.pruning_table_["validation_error"])
    whole = bosky.DecisionTreeRegressor(max_depth=3).fit(*table[:2])
    path = whole.cost_complexity_pruning_path(*table[:2])
    x, y = bosky.plot.pruning_path(whole.model_).lines[0].get_data()
    assert_allclose(10 ** x[::-1], path.n_leaves)
    assert_allclose(y[::-1], path.impurities[-1] - path.impurities, atol=1e-12)


def test_shap_summary(classifier, table):
    ax = bosky.plot.shap_summary(classifier, table[0], output="<i>")
    assert rows_of(ax)[0] == MATH
    assert MARKUP in rows_of(ax)
    dots = np.asarray(ax.collections[0].get_offsets())
    assert_allclose(dots[:, 0], classifier.shap_values(table[0])[:, 1, 0])
    few = bosky.plot.shap_summary(classifier, table[0], max_rows=9, top=1)
    assert [len(dots.get_offsets()) for dots in few.collections] == [9]


def test_a_waterfall_ends_at_the_margin(regressor, classifier, table):
    X = table[0]
    ax = bosky.plot.shap_waterfall(regressor, X, 7, top=2)
    last = ax.patches[-1]
    assert last.get_x() + last.get_width() == pytest.approx(regressor.predict(X)[7])
    assert rows_of(ax)[-2:] == ["3 other columns", "this row"]
    title = bosky.plot.shap_waterfall(classifier, X, 7).get_title("left")
    assert title.endswith(f"for {classifier.predict(X)[7]}")


def test_partial_dependence(regressor, classifier, table):
    X = table[0]
    ax = bosky.plot.partial_dependence(regressor, X, MATH)
    assert_allclose(ax.lines[0].get_data(), regressor.partial_dependence(X, 0)[1:])
    assert rows_of(bosky.plot.partial_dependence(regressor, X, 1))[0] == "$^$"
    ax = bosky.plot.partial_dependence(classifier, X, "_day")
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$_$", "<i>", "_c"]
    assert ax.get_xticklabels()[1].get_text().startswith("2024-0")
    ax = bosky.plot.partial_dependence(classifier, X, (1, 0), grid=5, output="$_$")
    assert len(rows_of(ax)) * 5 == len(ax.patches)


def test_plots_go_onto_given_axes(regressor, table):
    _, axes = plt.subplots(1, 3)
    assert bosky.plot.tree(regressor, 3, ax=axes[0]) is axes[0]
    assert bosky.plot.shap_summary(regressor, table[0], ax=axes[1]) is axes[1]
    assert bosky.plot.learning_curve(regressor, ax=axes[2]) is axes[2]
    assert len(plt.get_fignums()) == 1
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        bosky.plot.importance(regressor, ax=axes)


def test_a_model_without_a_split_is_plotted(table):
    X, model = table[0], bosky.DecisionTreeRegressor().fit(table[0], np.ones(300))
    for plot in bosky.plot.tree, bosky.plot.importance, bosky.plot.pruning_path:
        plot(model).figure.canvas.draw()
    for plot in bosky.plot.shap_summary, bosky.plot.shap_waterfall:
        plot(model, X).figure.canvas.draw()
    assert bosky.plot.partial_dependence(model, X, "constant").lines[0].get_ydata() == [1]


def test_what_cannot_be_plotted_is_refused(regressor, classifier, table):
    X, y, _ = table
    refusals = {
        "not str": lambda: bosky.plot.tree("model.bosky"),
        "not fitted": lambda: bosky.plot.tree(bosky.BoskyRegressor()),
        "no tree 12": lambda: bosky.plot.tree(regressor, 12),
        "smaller max_depth": lambda: bosky.plot.tree(
            bosky.DecisionTreeRegressor().fit(X, y), max_depth=None
        ),
        "no record of scores": lambda: bosky.plot.learning_curve(classifier),
        "no metric 'auc'": lambda: bosky.plot.learning_curve(regressor, "auc"),
        "of one tree": lambda: bosky.plot.pruning_path(regressor),
        "no row 300": lambda: bosky.plot.shap_waterfall(regressor, X, 300),
        "one of the classes": lambda: bosky.plot.shap_summary(classifier, X, output=0),
        "output must be below 1": lambda: bosky.plot.shap_summary(regressor, X, output=1),
    }
    for message, call in refusals.items():
        with pytest.raises((TypeError, ValueError), match=message):
            call()
    assert not plt.get_fignums()


def test_the_extra_is_named_when_matplotlib_is_missing(regressor, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"bosky\[plot\]"):
        bosky.plot.tree(regressor)
