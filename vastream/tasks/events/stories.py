"""The stories of a range: one row for each event, over all its windows."""

from datetime import datetime

import polars as pl

from vastream.core.records import TIME
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.events.listing import lives, narrowed
from vastream.tasks.events.marks import of_events
from vastream.tasks.history import results_touching
from vastream.tasks.streams import Stream

# `keywords` and `headline` are those of its busiest window. `mark` is real, noise or null.
STORIES = pl.Schema(
    {
        "event_id": pl.String(),
        "start": TIME,
        "end": TIME,
        "posts": pl.Int64(),
        "keywords": pl.List(pl.String),
        "headline": pl.String(),
        "place": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "mark": pl.String(),
    }
)


def stories(
    stream: Stream,
    version: int,
    start: datetime | None = None,
    end: datetime | None = None,
    region: str = "",
    words: str = "",
) -> pl.DataFrame:
    """`STORIES` and the other columns of `lives`, largest first."""
    start, end = start or DAWN, end or DUSK
    sightings = results_touching(stream, version, "events", start, end)
    marks = of_events(stream, version, set(sightings["event_id"]), start, end)
    found = narrowed(lives(sightings.lazy()).collect(), region, words)
    mark = pl.col("event_id").replace_strict(marks, default=None, return_dtype=pl.String)
    return found.with_columns(mark=mark).sort("posts", "event_id", descending=[True, False])
