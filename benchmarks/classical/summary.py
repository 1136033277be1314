"""The measurements as tables, and how they stand against the targets."""

from collections.abc import Iterator
from statistics import geometric_mean, median

from benchmarks.classical.cases import FORESTS
from benchmarks.classical.libraries import ENTRANTS
from benchmarks.classical.race import CHEAP_SECONDS
from benchmarks.markdown import Target, target_table
from benchmarks.records import (
    all_at_least,
    all_at_most,
    by_case,
    compare,
    failure_targets,
    list_failures,
    mean_at_least,
    ratio,
)

# Each learner's title, and its goal for the speed-up over scikit-learn.
LEARNERS = {
    "tree": ("Full tree", 10),
    "forest": ("Random forest", 5),
    "extra-trees": ("Extra trees", 5),
    "adaboost": ("AdaBoost", 20),
    "gbdt": ("GBDT", 25),
}
LEAST_ROWS_FOR_MEANS = 10_000
EQUAL_LOSS = 1.02  # A ratio of test losses that is still within the noise of a few trees.
TIMES = "{:.2f}x"
LEGEND = f"""\
Each cell has the median seconds of a fit, the number of runs in brackets, and the test loss: the
Brier score or the root mean squared error. The speed-up is over scikit-learn. "Over rivals" is
over the faster of YDF and scikit-learn-intelex, if its loss is at most {EQUAL_LOSS - 1:.0%} above
bosky's; the latter keeps its default of 256 bins, where the others try every cut. AdaBoost may
stop early, so its times are compared per round. In any library, a run of under {CHEAP_SECONDS} s is
the median of at least three fits."""


def report(records: list[dict]) -> str:
    records = sorted(records, key=lambda each: (each["rows"], each["case"], each["threads"]))
    parts = ["## Classical learners", LEGEND, *fit_tables(records), *other_tables(records)]
    targets = [*failure_targets(records), *fit_targets(records), *other_targets(records)]
    parts += [list_failures(records), "### Targets", target_table(targets)]
    return "\n\n".join(filter(None, parts))


def select(records: list[dict], *learners: str) -> list[dict]:
    return [record for record in records if record["learner"] in learners]


def large(records: list[dict]) -> list[dict]:
    return [record for record in records if record["rows"] >= LEAST_ROWS_FOR_MEANS]


def fit_tables(records: list[dict]) -> Iterator[str]:
    for learner, (title, _) in LEARNERS.items():
        if group := select(records, learner):
            figures = {"Speed-up": (speed_up, TIMES)}
            if learner in FORESTS:
                figures["Over rivals"] = (speed_up_over_rivals, TIMES)
            yield f"### {title}"
            yield compare(group, ENTRANTS[learner], show_fit, figures, ["trees", "threads"])


def other_tables(records: list[dict]) -> Iterator[str]:
    if group := select(records, "pruning"):
        figures = {"Single fits": (pruning_cost, TIMES)}
        yield "### Pruning by 10-fold cross-validation"
        yield compare(group, ENTRANTS["pruning"], show_fit, figures, [])
    if group := select(records, *FORESTS):
        figures = {"Speed-up": (prediction_speed_up, TIMES), "Size": (size_ratio, TIMES)}
        yield "### Forests: seconds to predict up to 20,000 rows, and size when saved or pickled"
        yield compare(group, ["bosky", "scikit-learn"], show_use, figures, ["trees", "threads"])


def show_fit(result: dict) -> str:
    seconds = result["seconds"]
    rounds = f", {result['rounds']} rounds" if "rounds" in result else ""
    return f"{median(seconds):.3g} s ({len(seconds)}), {result['loss']:.5g}{rounds}"


def show_use(result: dict) -> str:
    if "predict_seconds" not in result:
        return ""
    size = f", {result['saved_bytes'] / 2**20:.1f} MiB" if "saved_bytes" in result else ""
    return f"{result['predict_seconds']:.3g} s{size}"


def time_ratio(record: dict, over: str, under: str) -> float | None:
    seconds = {
        library: median(result["seconds"]) / result.get("rounds", 1)
        for library, result in record["results"].items()
    }
    return seconds[over] / seconds[under] if {over, under} <= set(seconds) else None


def speed_up(record: dict) -> float | None:
    return time_ratio(record, "scikit-learn", "bosky")


def speed_up_over_rivals(record: dict) -> float | None:
    losses = {rival: ratio(record, "loss", rival, "bosky") for rival in ("ydf", "intelex")}
    equals = [rival for rival, loss in losses.items() if loss is not None and loss <= EQUAL_LOSS]
    return min((time_ratio(record, rival, "bosky") for rival in equals), default=None)


def loss_ratio(record: dict) -> float | None:
    return ratio(record, "loss", "bosky", "scikit-learn")


def pruning_cost(record: dict) -> float | None:
    return time_ratio(record, "bosky-cv", "bosky")


def prediction_speed_up(record: dict) -> float | None:
    return ratio(record, "predict_seconds", "scikit-learn", "bosky")


def size_ratio(record: dict) -> float | None:
    return ratio(record, "saved_bytes", "bosky", "scikit-learn")


def fit_targets(records: list[dict]) -> Iterator[Target]:
    for learner, (title, goal) in LEARNERS.items():
        group = select(records, learner)
        for threads in sorted({record["threads"] for record in group}):
            subset = [record for record in large(group) if record["threads"] == threads]
            claim = f"{title} from 10k rows, threads={threads}"
            yield from mean_at_least(claim, by_case(subset, speed_up), goal)
            rivals = by_case(subset, speed_up_over_rivals)
            yield from mean_at_least(f"{claim}, over rivals", rivals, 2)
        yield from all_at_least(f"{title} at any size", by_case(group, speed_up), 1)
        if losses := by_case(group, loss_ratio):
            mean, claim = geometric_mean(losses.values()), f"{title}, test loss: geometric mean"
            yield Target(claim, f"<= {EQUAL_LOSS}x", f"{mean:.3f}x", mean <= EQUAL_LOSS)


def other_targets(records: list[dict]) -> Iterator[Target]:
    costs = by_case(select(records, "pruning"), pruning_cost)
    yield from all_at_most("Pruning, in single fits", costs, 12)
    forests = select(records, *FORESTS)
    speed_ups = by_case(large(forests), prediction_speed_up)
    yield from mean_at_least("Forest prediction from 10k rows", speed_ups, 3)
    speed_ups = by_case(forests, prediction_speed_up)
    yield from all_at_least("Forest prediction at any size", speed_ups, 1)
    yield from all_at_most("Saved forest against the pickle", by_case(forests, size_ratio), 0.5)
