"""Fit every library that has the feature, and judge each feature by its goal."""

from collections.abc import Iterator
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.boosting import summary
from benchmarks.boosting.libraries import MAKERS, Settings
from benchmarks.boosting.race import plan_repeats
from benchmarks.datasets import Dataset
from benchmarks.isolation import measure_call
from benchmarks.markdown import target_table
from benchmarks.methods.cases import FEATURES, Case
from benchmarks.options import Options
from benchmarks.race import WARM_UP_ROUNDS, race
from benchmarks.records import all_at_least, by_case, compare, failure_targets, list_failures

N_FOLDS = 5


def translate(library: str, feature: str) -> dict[str, Any] | None:
    """The feature's parameters in a library's words, or None if it lacks the feature."""
    given = FEATURES[feature].parameters
    if library == "xgboost" and feature == "interaction":
        return {name: str(groups) for name, groups in given.items()}
    if library in ("bosky", "xgboost"):
        return given
    if library == "scikit-learn":
        names = {"monotone": "monotonic_cst", "interaction": "interaction_cst"}
        return {names[feature]: list(*given.values())} if feature in names else None
    if feature == "dart":
        rate = given["rate_drop"]
        return {"boosting_type": "dart", "drop_rate": rate, "skip_drop": 0, "uniform_drop": True}
    return given if feature in ("sparse", "monotone", "interaction") else None


def cross_validate(library: str, estimator: Any, data: Dataset) -> float:
    """The last round's mean loss on the held-out rows."""
    if library == "bosky":
        import bosky

        history = bosky.cv(estimator, data.X_train, data.y_train, N_FOLDS).history
    else:
        import xgboost

        history = xgboost.cv(
            estimator.get_xgb_params(),
            xgboost.DMatrix(data.X_train, data.y_train, nthread=estimator.n_jobs),
            estimator.n_estimators,
            nfold=N_FOLDS,
            stratified=bool(data.n_classes),
            as_pandas=False,
        )
    return float(history["test-logloss-mean" if data.n_classes else "test-rmse-mean"][-1])


def run_once(library: str, case: Case, data: Dataset, settings: Settings, score: bool) -> dict:
    estimator = MAKERS[library](settings).set_params(**translate(library, case.feature))
    losses = []
    with threadpool_limits(settings.threads, user_api="openmp"):
        MAKERS[library](settings._replace(rounds=WARM_UP_ROUNDS)).fit([[0], [1]] * 9, [0, 1] * 9)
        if case.feature == "cv":
            spent = measure_call(lambda: losses.append(cross_validate(library, estimator, data)))
        else:
            spent = measure_call(lambda: estimator.fit(data.X_train, data.y_train))
            losses.append(data.loss(estimator) if score else None)
    return {"seconds": spent[0], "peak_bytes": spent[1], "loss": losses[0]}


def measure(name: str, case: Case, options: Options) -> Iterator[dict]:
    data = case.table.load()
    libraries = [one for one in MAKERS if one in options.libraries]
    libraries = [one for one in libraries if translate(one, case.feature) is not None]
    for threads in options.threads:
        settings = Settings(data.n_classes, 6, None, threads, case.rounds)

        def prepare_parent(library: str, settings: Settings = settings) -> None:
            MAKERS[library](settings)
            if library == "bosky":  # It alone is safe to fork after a fit.
                run_once(library, case, data, settings._replace(rounds=3), score=False)

        results = race(
            libraries,
            prepare_parent,
            lambda library, first, own=settings: run_once(library, case, data, own, first),
            plan_repeats,
            options.repeats,
        )
        n_rows, n_columns = data.X_train.shape
        shape = {"rows": n_rows, "columns": n_columns, "threads": threads, "rounds": case.rounds}
        yield {"case": name, "feature": case.feature, **shape, **results}


def report(records: list[dict]) -> str:
    targets = list(failure_targets(records))
    for name, feature in FEATURES.items():
        own = [record for record in records if record["feature"] == name]
        targets += all_at_least(f"Speed-up of {name}", by_case(own, summary.speed_up), feature.goal)
    speed_up, settings = {"Speed-up": (summary.speed_up, "{:.2f}x")}, ("rounds", "threads")
    parts = [
        "## Tree methods, constraints and cross-validation",
        "### Seconds",
        compare(records, MAKERS, summary.show_seconds, speed_up, settings),
        list_failures(records),
        "### Test loss",
        compare(records, MAKERS, summary.show_loss, {}),
        "### Peak memory above the input, in MiB",
        compare(records, MAKERS, summary.show_memory, {}),
        "### Targets",
        target_table(targets),
    ]
    return "\n\n".join(filter(None, parts))
