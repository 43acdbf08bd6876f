"""The rivers pipeline's statuses and flags against the simulator's truth, on seeds not used to train."""

from dataclasses import dataclass
from datetime import timedelta
from math import nan
from statistics import fmean

import polars as pl

from vastream.engines.spool import by_window
from vastream.engines.steps import open_engine, run_steps
from vastream.rivers.checks import settled
from vastream.rivers.logistic import RULES, classify, fit
from vastream.rivers.statuses import FEATURES, STATUSES
from vastream.sources.simulator.gauges import START, GaugeSimulator
from vastream.tasks.workspace import load_pipeline

# The largest simulated network whose stations are as close together as the paper's 10,615.
DENSE = 999
TRAINING_SEED, TEST_SEEDS = 1, (11, 12)
WARM, END = START + timedelta(days=1), START + timedelta(days=3)
FAULTS = ("spike", "flat", "dropout", "offset", "drift")
_MOMENT = ["station", "time"]


@dataclass(frozen=True)
class Run:
    simulator: GaugeSimulator
    statuses: pl.DataFrame
    flags: pl.DataFrame

    def truth(self) -> pl.DataFrame:
        return self.simulator.statuses(START, END).rename({"status": "label"})


def run(simulator: GaugeSimulator, *, listed: bool = True) -> Run:
    """In long windows, which give the statuses and flags of single ticks in less time."""
    pipeline = load_pipeline("rivers")
    settings = pipeline.settings.changed({"window": "6h"})
    windows = by_window(simulator.batches(START, END), settings.window)
    given = {"stations": simulator.stations()} if listed else {}
    steps = run_steps(pipeline, settings, open_engine(), windows, given=given)
    statuses, flags = zip(*((tables["statuses"], tables["flags"]) for _, tables, _ in steps), strict=True)
    return Run(simulator, pl.concat(statuses), settled(pl.concat(flags)))


def accuracy(stations: int) -> dict[str, float]:
    weights = trained(run(GaugeSimulator(stations, TRAINING_SEED)))
    tests = [run(GaugeSimulator(stations, seed)) for seed in TEST_SEEDS]
    return {
        "accuracy_stations": stations,
        **f1_scores("trained", tests, weights),
        **f1_scores("rules", tests, RULES),
        **faults_flagged(tests),
        **false_faults_in_storms(stations, weights),
    }


def trained(training: Run) -> pl.DataFrame:
    rows = training.statuses.join(training.truth(), _MOMENT, maintain_order="left")
    return fit(rows.with_columns(weight=1.0), list(FEATURES))


def judged(test: Run, weights: pl.DataFrame) -> pl.DataFrame:
    """Each station and tick of the truth. One that has not reported yet raises no alarm, so it is normal."""
    said = classify(test.statuses, weights).select(*_MOMENT, "status")
    return test.truth().join(said, _MOMENT, "left").with_columns(pl.col("status").fill_null("normal"))


def f1_scores(model: str, tests: list[Run], weights: pl.DataFrame) -> dict[str, float]:
    """Over all the seeds' stations and ticks: after the first day, and from the cold start."""
    seeds, warm = [judged(test, weights) for test in tests], pl.col("time") >= WARM
    figures = {}
    for name, rows in ((model, pl.concat(seeds).filter(warm)), (f"{model}_cold", pl.concat(seeds))):
        scores = _f1(rows)
        figures[f"{name}_macro_f1"] = fmean(scores.values())
        figures |= {f"{name}_f1_{status}": score for status, score in scores.items()}
    worst = min(fmean(_f1(rows.filter(warm)).values()) for rows in seeds)
    return figures | {f"{model}_worst_seed_macro_f1": worst}


def faults_flagged(tests: list[Run]) -> dict[str, float]:
    """Of the faults that begin after the first day and end in time, the share with a flag on their series."""
    # A dropout has no readings of its own, so its flag is on the first one after it.
    at_return = (pl.col("kind") == "dropout") & (pl.col("time") == pl.col("end"))
    hit = pl.col("time").is_between("start", "end", closed="left") | at_return
    faults = pl.concat(
        test.simulator.truth(START, END)
        .filter(pl.col("kind").is_in(FAULTS), pl.col("start") >= WARM, pl.col("end") < END)
        .join(test.flags, ["station", "attribute"], "left")
        .group_by("id", "kind")
        .agg(flagged=hit.any())
        for test in tests
    )
    figures: dict[str, float] = {}
    for kind in FAULTS:
        flagged = faults.filter(kind=kind)["flagged"]
        figures[f"{kind}_faults"] = len(flagged)
        figures[f"{kind}_share_flagged"] = _share(int(flagged.sum()), len(flagged))
    return figures


def false_faults_in_storms(stations: int, weights: pl.DataFrame) -> dict[str, float]:
    """With no fault planted, every flag and every `faulty` status is false."""
    counts = dict[str, float]()
    for side, listed in (("listed", True), ("unlisted", False)):
        for seed in TEST_SEEDS:
            sound = run(GaugeSimulator(stations, seed, faults=False), listed=listed)
            found = {
                "flags": sound.flags.join(sound.truth().filter("storm"), _MOMENT, "semi"),
                "rules_faulty": judged(sound, RULES).filter("storm", status="faulty"),
                "trained_faulty": judged(sound, weights).filter("storm", status="faulty"),
            }
            for name, rows in found.items():
                counts[f"storm_{name}_{side}"] = counts.get(f"storm_{name}_{side}", 0) + rows.height
    for name in found:
        left = _share(counts[f"storm_{name}_listed"], counts[f"storm_{name}_unlisted"])
        counts[f"storm_{name}_share_fewer"] = 1 - left
    return dict(sorted(counts.items()))


def _f1(rows: pl.DataFrame) -> dict[str, float]:
    scores = {}
    for status in STATUSES:
        true, said = rows["label"] == status, rows["status"] == status
        scores[status] = _share(2 * int((true & said).sum()), int(true.sum()) + int(said.sum()))
    return scores


def _share(part: float, whole: float) -> float:
    return part / whole if whole else nan
