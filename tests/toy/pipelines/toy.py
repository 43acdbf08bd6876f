"""A small stateful pipeline for the platform's tests: word counts, with totals over all windows so far."""

from datetime import UTC, datetime, timedelta
from itertools import count

import polars as pl

from vastream.core.pipeline import Demo, Pipeline
from vastream.core.records import TIME, Batch
from vastream.core.settings import StreamSettings, setting

START = datetime(2020, 1, 1, tzinfo=UTC)
SCHEMA = pl.Schema({"id": pl.String(), "time": TIME, "word": pl.String(), "source": pl.String()})
WORDS = pl.Schema({"word": pl.String(), "count": pl.Int64()})
SUMMARY = pl.Schema({"records": pl.Int64(), "total": pl.Int64()})


class ToySettings(StreamSettings):
    weight: int = setting(1, "Weight", "What each record counts for.", ge=1, le=9)
    poison: str = setting("", "Poison", "A word that makes the step raise.")


class Collect:
    def create(self, part):
        return part

    def combine(self, results):
        return pl.concat([SCHEMA.to_frame(), *results])


def step(window, dataset, state, settings):
    records = dataset.sketch(Collect()).result()
    if settings.poison and settings.poison in records["word"]:
        raise ValueError("poisoned")
    total = (state["total"].item() if state else 0) + records.height * settings.weight
    words = records.group_by("word").agg(count=pl.len()).sort("count", "word", descending=True).cast(WORDS)
    summary = pl.DataFrame([(records.height, total)], SUMMARY, orient="row")
    return {"words": words, "summary": summary}, {"total": summary.select("total")}


def batch(seconds, word=None):
    """One record at each of some seconds after START."""
    rows = [(f"{at}", START + timedelta(seconds=at), word or f"w{at % 7}", "toy") for at in seconds]
    return Batch(pl.DataFrame(rows, SCHEMA, orient="row"))


def simulated(since):
    for first in count(int((since - START).total_seconds()) // 20 * 20, 20):
        yield batch(range(first, first + 20))


pipeline = Pipeline(
    name="toy",
    schema=SCHEMA,
    key=("id",),
    settings=ToySettings(window="1m", lateness="10s"),
    step=step,
    results={"words": WORDS, "summary": SUMMARY},
    demo=Demo(simulated, START, history=timedelta(minutes=10), speed=600, settings={"weight": 2}),
)
