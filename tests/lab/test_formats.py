"""What a later release has written to a server is refused and left alone. Cassandra's is in its own file."""

import polars as pl
import pytest

from tests.toy.pipelines.toy import START, batch
from vastream.core.config import deployment
from vastream.core.errors import NewerFormat
from vastream.stores import redis
from vastream.stores.influxdb import series
from vastream.stores.kafka import clients, topics
from vastream.stores.protocols import DAWN, DUSK

pytestmark = pytest.mark.lab

TABLES = {"t": batch([1]).records.select("word", "time", window_start=pl.lit(START))}


def test_kafka(lab, monkeypatch):
    monkeypatch.setenv("VASTREAM_NAMESPACE", "later")
    with monkeypatch.context() as later:
        later.setattr(topics, "FORMAT", 2)
        topics.Topics(deployment(), "test").span("")
    for attempt in (lambda each: each.span(""), topics.Topics.erase):
        with pytest.raises(NewerFormat, match="has format 2"):
            attempt(topics.Topics(deployment(), "test"))
    with clients.admin(deployment().kafka) as admin:
        found = {each for each in admin.list_topics() if each.startswith("later")}
    assert found == {"later-format.2", "later.test", "later-rejected.test"}


def test_influxdb(lab, monkeypatch):
    def opened():
        return series.InfluxSeries(deployment(), "test")

    with monkeypatch.context() as later:
        later.setattr(series, "FORMAT", 2)
        opened().put(1, START, TABLES)
    try:
        for attempt in (
            lambda each: each.put(2, START, TABLES),
            lambda each: each.points(1, "t", DAWN, DUSK, {}),
            lambda each: each.drop(1),
            series.InfluxSeries.erase,
        ):
            with pytest.raises(NewerFormat, match="has format 2"):
                attempt(opened())
    finally:
        monkeypatch.setattr(series, "FORMAT", 2)
        found = [opened().points(version, "t", DAWN, DUSK, {}) for version in (1, 2)]
        opened().erase()
    assert (found[0].height, found[1]) == (1, None)


def test_redis_starts_empty_beside_another_format(lab, monkeypatch):
    ours = redis.RedisHot(deployment(), "test")
    monkeypatch.setattr(redis, "FORMAT", 2)
    (later := redis.RedisHot(deployment(), "test")).put(1, START, TABLES)
    assert ours.windows(1) == []
    ours.expire()
    assert later.get(1, "t", [START]).equals(TABLES["t"])
