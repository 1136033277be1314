from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import bosky
from bosky.cli.flags import Learner

SOLD, PRICE = "homes.csv --target sold --ignore price", "homes.csv --target price --ignore sold"
FEATURES = ["area", "town", "listed"]


def test_the_saved_model_is_the_one_that_python_fits_on_all_rows(homes, train):
    outcome = train(PRICE)
    own = bosky.BoskyRegressor(10, learning_rate=0.3, max_depth=3)
    expected = own.fit(homes[FEATURES], homes["price"]).predict(homes[FEATURES])
    assert (bosky.load("m.bosky").predict(homes[FEATURES]) == expected).all()
    assert "regression" in outcome.err
    for part in ["60 held-out rows", "the mean alone", "Top columns", "area"]:
        assert part in outcome.out


@pytest.mark.parametrize("learner", Learner)
@pytest.mark.parametrize(("table", "metric"), [(SOLD, "accuracy"), (PRICE, "r2")])
def test_every_learner_beats_the_baseline(learner, table, metric, homes, run):
    small = "max_depth=4" if learner is Learner.CART else "n_estimators=20"
    result = run(f"train {table} --out m.bosky --learner {learner} --set {small} --json").json
    assert result["scores"][metric] > result["baseline"][metric] + 0.15
    assert next(iter(result["top_columns"])) == "area"
    assert len(run("predict m.bosky homes.csv").frame) == len(homes)


@pytest.mark.parametrize("command", ["train --out m.bosky", "cv"])
def test_scores_are_not_those_of_rows_learnt_by_heart(command, run):
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"x": random.random(500), "y": random.choice(["a", "b"], 500)})
    noise.to_csv("noise.csv", index=False)
    result = run(f"{command} noise.csv --target y --learner cart --json").json
    assert result["scores"]["accuracy"] < 0.65


def test_a_negligible_holdout_is_not_trained_on(homes, train):
    result = train(f"{SOLD} --holdout 0.02 --json").json
    assert (result["trained_rows"], result["held_out_rows"]) == (294, 6)
    result = train(f"{SOLD} --holdout 0 --json").json
    assert (result["trained_rows"], result["scores"]) == (300, None)


@pytest.mark.parametrize("flags", [SOLD, f"{PRICE} --weight area", f"{SOLD} --query town"])
def test_a_memory_limit_changes_no_result(flags, homes, train, run):
    homes.loc[7, ["sold", "price"]] = None
    homes.assign(
        sold=homes["sold"].map({"no": 0, "yes": 1}) if "query" in flags else homes["sold"]
    ).to_csv("homes.csv", index=False)
    results = []
    for limit in ["", "--memory-limit 100kB"]:
        scores = train(f"{flags} --holdout 0.4 --json {limit}").json["scores"]
        results.append((scores, run("predict m.bosky homes.csv").out))
    assert results[1][0] == pytest.approx(results[0][0])
    assert results[1][1] == results[0][1]


def test_cv_gives_the_mean_and_spread_of_its_folds(homes, run):
    result = run(f"cv {PRICE} --folds 3 --set n_estimators=10 --json").json
    errors = [fold["rmse"] for fold in result["folds"]]
    assert len(set(errors)) == 3
    assert result["scores"]["rmse"] == pytest.approx(np.mean(errors))
    assert result["std"]["rmse"] == pytest.approx(np.std(errors))
    assert "standard deviation" in run(f"cv {SOLD} --set n_estimators=2").out


def test_evaluate_agrees_with_scikit_learn_and_remembers_the_weights(homes, train, run):
    X, weights = homes[FEATURES], np.arange(300) % 4
    homes.assign(w=weights).to_csv("homes.csv", index=False)
    train(f"{SOLD} --weight w")
    model, y, by = bosky.load("m.bosky"), homes["sold"], {"sample_weight": weights}
    result = run("evaluate m.bosky homes.csv --json").json
    assert result["scores"] == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, model.predict(X), **by),
            "log_loss": metrics.log_loss(y, model.predict_proba(X), **by),
            "auc": metrics.roc_auc_score(y, model.predict_proba(X)[:, 1], **by),
        }
    )
    share = np.average(y == "yes", weights=weights)
    assert result["baseline"]["accuracy"] == pytest.approx(max(share, 1 - share))

    train(f"{PRICE} --weight w")
    pair = homes["price"], bosky.load("m.bosky").predict(X)
    assert run("evaluate m.bosky homes.csv --json").json["scores"] == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(*pair, **by),
            "mae": metrics.mean_absolute_error(*pair, **by),
            "r2": metrics.r2_score(*pair, **by),
        }
    )


def test_a_label_that_training_lacked_counts_as_wrong(homes, train, run):
    train(SOLD)
    homes.assign(sold=["maybe"] * 299 + [" YES"]).to_csv("later.csv", index=False)
    outcome = run("evaluate m.bosky later.csv --json")
    assert "'maybe'" in outcome.err
    assert "YES" not in outcome.err
    assert outcome.json["scores"]["accuracy"] <= 1 / 300


@pytest.mark.parametrize(
    ("values", "flags", "task"),
    [
        ([0, 1], "", "classification"),
        (["1.0", "2.0", "3.0"], "", "classification"),
        (["TRUE", "FALSE"], "", "classification"),
        ([0.5, 1.5], "", "regression"),
        (range(30), "", "regression"),
        ([1, 2, 3], "--task regression", "regression"),
        ([1, 2, 3], "--set objective=reg:squarederror", "regression"),
        ([0.5, 1.5], "--task classification", "classification"),
    ],
)
def test_the_task_is_inferred_and_stated(values, flags, task, train, run):
    Path("t.csv").write_text("x,y\n" + "".join(f"{i},{y}\n" for i, y in enumerate(values)) * 10)
    outcome = train(f"t.csv --target y {flags} --json")
    assert outcome.json["task"] == task
    assert f"The task is {task}" in outcome.err
    assert run("evaluate m.bosky t.csv --json").json["task"] == task


def test_rows_without_a_target_are_counted_and_a_lone_class_is_kept(homes, train):
    homes.loc[:2, "sold"] = ["", "N/A", "rare"]
    homes.to_csv("homes.csv", index=False)
    outcome = train(f"{SOLD} --json")
    assert "Left out 2 of 300 rows" in outcome.err
    assert outcome.json["rows"] == 298
    assert list(bosky.load("m.bosky").classes) == ["no", "rare", "yes"]


@pytest.mark.parametrize(
    ("table", "leak"),
    [
        (SOLD, lambda homes: homes["sold"].map({"yes": "paid", "no": "open"})),
        (SOLD, lambda homes: homes["area"].where(homes["sold"] == "yes")),
        (PRICE, lambda homes: homes["price"] * 1.2),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(table, leak, homes, train):
    assert train(f"{table} --json").json["leaks"] == []
    homes.assign(later=leak(homes)).to_csv("homes.csv", index=False)
    outcome = train(f"{table} --json")
    assert outcome.json["leaks"] == ["later"]
    assert "--ignore 'later'" in outcome.err


def test_an_index_and_empty_columns_are_left_out_and_strays_named(homes, train):
    homes.assign(notes=None, ref=[f"h{i}" for i in range(299)] + ["Total"]).to_csv("homes.csv")
    notes = train(SOLD).err
    assert bosky.load("m.bosky").schema.names == (*FEATURES, "ref")
    for part in ["empty columns 'notes'", "identifiers: 'ref'", "last row says 'Total'"]:
        assert part in notes


def test_ranking_from_libsvm_scores_as_scikit_learn_does(train, run):
    random = np.random.default_rng(0)
    x = random.random((40, 12))
    grades = np.digitize(x + random.normal(0, 0.1, x.shape), [0.5, 0.8])
    grades[:, 0] = 1
    lines = [f"{grades[i]} qid:{i[0]} 1:{x[i]} 2:{random.random()}\n" for i in np.ndindex(x.shape)]
    Path("rank.txt").write_text("".join(lines))
    result = train("rank.txt --json").json
    assert (result["task"], result["held_out_rows"]) == ("ranking", 8 * 12)
    assert result["scores"]["ndcg@10"] > result["baseline"]["ndcg@10"] + 0.2
    scores = run("predict m.bosky rank.txt").frame["prediction"].to_numpy().reshape(x.shape)
    expected = metrics.ndcg_score(2**grades - 1, scores - 1e-9 * grades, k=10)  # Ties: worst first.
    found = run("evaluate m.bosky rank.txt --json").json["scores"]["ndcg@10"]
    assert found == pytest.approx(expected)


def test_the_boosters_own_choices_keep_a_query_together(run):
    random, who = np.random.default_rng(0), np.arange(400) // 20
    x, y = random.normal(size=(2, 20))[:, who]
    pd.DataFrame({"x": x, "y": y, "who": who}).to_csv("a.csv", index=False)
    run("train a.csv --target y --query who --task regression --holdout 0 --out m --set effort=1")
    assert run("describe m --json").json["details"]["choices"]["held-out rmse"] > y.std() / 2


def test_a_query_keeps_its_rows_in_one_fold(run):
    random = np.random.default_rng(0)
    people = pd.DataFrame({"who": range(100), "x": random.random(100), "y": random.random(100)})
    pd.concat([people] * 5).to_csv("visits.csv", index=False)
    line = "cv visits.csv --target y --learner cart --task regression --json"
    assert run(f"{line} --ignore who").json["scores"]["r2"] > 0.9
    assert run(f"{line} --query who").json["scores"]["r2"] < 0.2


def test_what_the_learner_prints_stays_out_of_the_results(homes, train):
    assert train(f"{SOLD} --set verbose=1 --json").json["rows"] == 300


def test_describe_report_and_export(homes, train, run):
    train(SOLD)
    assert "area" in run("describe m.bosky").out
    facts = run("describe m.bosky --json").json
    assert (facts["classes"], facts["details"]["file"]["target"]) == (["no", "yes"], "sold")
    run("report m.bosky homes.csv --out page.html")
    assert "accuracy" in Path("page.html").read_text(encoding="utf-8")
    train(f"{PRICE} --ignore town --ignore listed")
    run("export m.bosky m.json")
    ours, theirs = (run(f"predict {name} homes.csv").frame for name in ["m.bosky", "m.json"])
    np.testing.assert_allclose(theirs, ours, rtol=1e-5)
