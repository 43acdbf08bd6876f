"""A stream of gauges whose statuses the test writes, window by window."""

from datetime import UTC, datetime, timedelta

import polars as pl

from tests.feeds.following import meanwhile
from vastream.rivers.results import RESULTS
from vastream.tasks.alerts import outbox, rules, watch
from vastream.tasks.alerts.rule import RULES
from vastream.tasks.alerts.running import keep_alerts
from vastream.tasks.streams import create_stream

START, HOUR = datetime(2024, 3, 4, tzinfo=UTC), timedelta(hours=1)


class Gauges:
    def __init__(self):
        self.stream, self.next = create_stream("gauges", "rivers", {"window": "1h"}), START

    def window(self, *stations, status="flood"):
        """Stores the next one."""
        statuses = dict.fromkeys("abc", "normal") | dict.fromkeys(stations, status)
        times = {"window_start": self.next, "window_end": self.next + HOUR, "time": self.next}
        rows = pl.DataFrame({"station": list(statuses), "status": list(statuses.values())})
        rows = pl.concat([RESULTS["statuses"].to_frame(), rows], how="diagonal").with_columns(**times)
        self.stream.archive.put_results(1, self.next, {"statuses": rows})
        self.next += HOUR

    def play(self, *windows):
        """Each is a text with a letter for each station in flood. The rules look after each."""
        for each in windows:
            self.window(*each)
            look()


def look():
    for rule in RULES.all():
        while watch.step(rule):
            pass


def add_rule(name="floods", **fields):
    rules.add(rules.draft({"name": name, "kind": "stations", "source": "gauges", **fields}), "ana")
    return RULES.get(name)


def add_channel(address, name="desk", kind="webhook", **options):
    outbox.add_channel({"name": name, "kind": kind, "address": address}, **options)


def deliver(name="desk"):
    while outbox.deliver(name):
        pass


def watching():
    return meanwhile(keep_alerts)
