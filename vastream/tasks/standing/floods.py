"""The demo's standing query, and the stream of riverside posts that it joins with the simulated gauges."""

from dataclasses import replace
from threading import Event

from vastream.core.errors import VastreamError
from vastream.core.records import Batch
from vastream.engines.stream import Stream
from vastream.sources.simulator.gauges import demo_gauges
from vastream.sources.simulator.riverside import riverside_posts
from vastream.sql.continuous.flow import Options
from vastream.tasks.live import start_demo, wait_for_history
from vastream.tasks.patience import patiently
from vastream.tasks.standing.naming import query_names
from vastream.tasks.standing.queries import add

NAME, POSTS = "floods", "demo-riverside"
QUESTION = """\
-- Which gauges rose within two hours of heavy rain upstream,
-- while people nearby were posting about floods?
WITH readings AS (FROM recent("{gauges}.records", time, INTERVAL 6 HOUR)),
  posts AS (FROM recent("{posts}.records", time, INTERVAL 6 HOUR))
SELECT gauge.name, gauge.lat, gauge.lon,
  round(max(later.value - before.value), 2) AS rise, count(DISTINCT posts.id) AS posts
FROM readings AS rain
JOIN "{gauges}.stations" AS upstream ON upstream.station = rain.station
JOIN "{gauges}.stations" AS gauge ON gauge.station = upstream.downstream
JOIN readings AS before ON before.station = gauge.station AND before.time = rain.time
JOIN readings AS later ON later.station = gauge.station
  AND later.time BETWEEN rain.time AND rain.time + INTERVAL 2 HOUR
JOIN posts ON abs(posts.lat - gauge.lat) <= 0.1 AND abs(posts.lon - gauge.lon) <= 0.1
  AND posts.time BETWEEN later.time - INTERVAL 30 MINUTE AND later.time + INTERVAL 30 MINUTE
WHERE rain.attribute = 'precipitation' AND rain.value >= 2
  AND before.attribute = 'depth' AND later.attribute = 'depth' AND later.value >= 1.2 * before.value
  AND posts.text ILIKE '%flood%'
GROUP BY ALL"""


def start_floods(rivers: Stream, stop: Event) -> None:
    """The posts keep the rivers' clock. The query waits for the rivers' history, which needs the machine."""
    demo, gauges = rivers.pipeline.demo, demo_gauges()
    assert demo
    riverside = replace(
        demo,
        batches=lambda start: map(Batch, riverside_posts(gauges, start)),
        settings={"window": "15m"},
        given=dict,
        stream=POSTS,
    )

    def ask() -> None:
        if wait_for_history(rivers, stop) and NAME not in query_names():
            add(NAME, QUESTION.format(gauges=rivers.name, posts=POSTS), Options(workers=4))

    patiently(lambda: start_demo("events", stop, riverside), stop)
    # Whatever holds up the rivers' worker may pass too.
    patiently(ask, stop, VastreamError)
