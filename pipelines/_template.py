"""Web traffic: which pages are suddenly busy? Copy this file to pipelines/NAME.py, and make it yours."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from vastream.core.config import workspace
from vastream.core.dataset import Dataset
from vastream.core.pipeline import Pipeline, Tables
from vastream.core.records import TIME, Batch
from vastream.core.settings import StreamSettings, setting
from vastream.core.windows import Window
from vastream.sources.records import read_records

VISITS = pl.Schema({"time": TIME, "visitor": pl.String(), "page": pl.String()})
COUNTS = pl.Schema({"page": pl.String(), "visits": pl.Int64()})
PAGES = pl.Schema({**COUNTS, "usual": pl.Float64(), "busy": pl.Boolean()})


def source(since: datetime) -> Iterator[Batch]:
    """It may give records again: those that the stream has are passed over."""
    return read_records(workspace() / "visits.csv", VISITS)


class Settings(StreamSettings):
    rise: float = setting(3.0, "Rise", "A busy page has this multiple of its usual visits.", ge=1, le=100)
    fewest: int = setting(10, "Fewest visits", "A busy page has at least this many.", ge=1, le=1_000_000)


class CountVisits:
    """Each partition is counted apart, on threads or on Spark, and the counts are added."""

    def create(self, part: pl.DataFrame) -> pl.DataFrame:
        return part.drop_nulls("page").group_by("page").len("visits").cast(COUNTS)

    def combine(self, results: Sequence[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat([COUNTS.to_frame(), *results]).group_by("page").sum()


def step(
    window: Window, records: Dataset[pl.DataFrame], state: Tables, settings: Settings
) -> tuple[Tables, Tables]:
    """One window's results, and the state for the next."""
    counts = records.sketch(CountVisits()).result()
    before = state.get("usual", counts.select("page", usual=pl.col("visits").cast(pl.Float64)))
    visits, usual = pl.col("visits"), pl.col("usual")
    pages = counts.join(before, "page", "full", coalesce=True).fill_null(0).sort(-visits, "page")
    pages = pages.with_columns(busy=(visits >= settings.fewest) & (visits >= settings.rise * usual))
    after = pages.select("page", usual=0.9 * usual + 0.1 * visits).filter(usual > 0.01)
    return {"pages": pages.filter(visits > 0)}, {"usual": after}


pipeline = Pipeline(
    name=Path(__file__).stem,
    schema=VISITS,
    key=("time", "visitor", "page"),
    source=source,
    settings=Settings(window=timedelta(minutes=10)),
    step=step,
    results={"pages": PAGES},
)
