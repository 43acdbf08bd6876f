"""The demo's question, over real streams."""

import re
from datetime import timedelta
from itertools import islice

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import vastream
from tests.toy.streams import work
from vastream.core.records import Batch
from vastream.sources.simulator.gauges import START, TICK, GaugeSimulator
from vastream.sources.simulator.riverside import riverside_posts
from vastream.sql.continuous.flow import Options
from vastream.tasks.ingest import append
from vastream.tasks.sql.schema import columns_of
from vastream.tasks.standing import queries
from vastream.tasks.standing.floods import QUESTION
from vastream.tasks.streams import open_stream

GAUGES = GaugeSimulator(3_000)
ASKED = QUESTION.format(gauges="basin", posts="towns")
PLAIN = re.sub(
    r"recent\((\S+), time, (INTERVAL 6 HOUR)\)", r"\1 WHERE time > (SELECT max(time) FROM \1) - \2", ASKED
)


def test_people_post_of_floods_beside_gauges_that_are_in_flood():
    posts = next(riverside_posts(GAUGES, time := START + 3 * TICK))
    assert posts.equals(next(islice(riverside_posts(GAUGES), 3, None)))
    flooding = GAUGES.statuses(time, time + TICK).filter(status="flood").join(GAUGES.stations(), "station")
    pairs = posts.filter(pl.col("text").str.contains("(?i)flood")).join(flooding, how="cross")
    gaps = pl.max_horizontal((pl.col(it) - pl.col(f"{it}_right")).abs() for it in ("lat", "lon"))
    assert pairs.group_by("id").agg(gap=gaps.min())["gap"].max() < 0.2


@pytest.mark.slow
def test_the_answer_follows_two_streams_and_their_revised_readings():
    # The query reads their records, so no window need close and be analysed.
    basin = open_stream("basin", "rivers", create=True, changes={"window": "1d"})
    towns = open_stream("towns", "events", create=True, changes={"window": "1d"})
    basin.update_version(1, given=basin.giving({"stations": GAUGES.stations()}))
    queries.add("floods", ASKED, Options(workers=4))
    assert columns_of("query.floods") == {}

    def answer_after(readings, posts=()):
        append(basin, [Batch(readings)]), append(towns, map(Batch, posts))
        work(basin), work(towns), queries.catch_up("floods")
        found = queries.answer_of("floods")
        assert_frame_equal(found, vastream.sql(PLAIN).exact(), check_row_order=False)
        return found

    posts, hours = riverside_posts(GAUGES), timedelta(hours=4)
    for start in (START, START + hours):
        readings = pl.concat(GAUGES.batches(start, start + hours))
        readings = readings.filter(pl.col("attribute").is_in(["depth", "precipitation"]))
        found = answer_after(readings, islice(posts, hours // TICK))
    assert len(found) > len(answer_after(readings.filter(attribute="precipitation").with_columns(value=0.0)))
    assert list(columns_of("query.floods")) == found.columns
    assert list(columns_of("basin.stations")) == GAUGES.stations().columns
