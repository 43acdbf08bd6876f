"""Results do not depend on where a window is cut, nor on where and how often a partition is computed."""

from functools import reduce
from types import SimpleNamespace

import cloudpickle
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.rivers.gauges import DAY, HOUR, START, calm, listed, quietly, readings, steps
from vastream.engines.local import LocalEngine
from vastream.rivers.habits import SERIES
from vastream.sources.simulator.gauges import GaugeSimulator

pytestmark = quietly


def sent(thing):
    return cloudpickle.loads(cloudpickle.dumps(thing))


def run_elsewhere(f, part):
    task = f, part = sent((f, part))
    before = cloudpickle.dumps(task)
    found = f(part)
    assert cloudpickle.dumps(task) == before, f"{f} changed what it was given"
    return sent(found)


class Remote:
    """A dataset on the worst of clusters: all is pickled, every cache is lost, and results come backwards."""

    def __init__(self, parts, summaries):
        self._parts, self._summaries = parts, summaries

    def map(self, f):
        return Remote(self._parts.map(lambda part: run_elsewhere(f, part)), self._summaries)

    def cache(self):
        return self

    def sketch(self, sketch):
        listing = SimpleNamespace(create=lambda part: run_elsewhere(sketch.create, part), combine=list)
        results = self._parts.sketch(listing).result()
        whole = reduce(lambda *pair: sketch.combine(pair), reversed(results), sketch.combine([]))
        self._summaries.append(whole)
        return SimpleNamespace(result=lambda: whole)


class RemoteEngine:
    def __init__(self, partitions):
        self._local, self.summaries = LocalEngine(partitions), []

    def dataset(self, frame, together=None):
        return Remote(self._local.dataset(frame, together), self.summaries)


def assert_identical(one, other):
    """Each window's results and the state after it, to the last bit."""
    for (_, *ours), (_, *theirs) in zip(list(one), list(other), strict=True):
        for tables, expected in zip(ours, theirs, strict=True):
            assert tables.keys() == expected.keys()
            for name, table in tables.items():
                assert_frame_equal(table, expected[name], check_exact=True)


@pytest.fixture(scope="module")
def fickle():
    """The first and last stations fall silent, a range starts late, and for a while one reads alone."""
    simulator = GaugeSimulator(60, seed=3)
    number, hours = pl.col("station").str.tail(2).cast(int), (pl.col("time") - START) / HOUR
    found = pl.concat(simulator.batches(START, START + 2 * DAY)).remove(
        (~number.is_between(4, 57) | (number % 7 == 0)) & (hours > 20)
        | number.is_between(20, 40) & (hours < 13)
        | (number != 10) & hours.is_between(22, 25)
    )
    options = {"given": {"stations": simulator.stations()}, "window": "12h"}
    return found, options, list(steps(found, partitions=1, **options))


@pytest.mark.parametrize("partitions", [2, 7, pytest.param(100, marks=pytest.mark.slow)])
def test_silent_and_late_stations_fare_the_same_at_any_number_of_partitions(fickle, partitions):
    found, options, whole = fickle
    assert_identical(steps(found, partitions=partitions, **options), whole)


def test_results_are_the_same_when_all_is_pickled_and_recomputed(fickle):
    found, options, whole = fickle
    engine = RemoteEngine(3)
    assert_identical(steps(found, engine=engine, **options), whole)
    assert len(engine.summaries) == 3 * len(whole)
    for _, news, findings in zip(*[iter(engine.summaries)] * 3, strict=True):
        assert len(news) == len(findings) == 3


def test_a_silent_station_gets_one_status_a_tick_among_empty_partitions():
    gauges = [readings(name, ph=calm("ph", 16 if name in "BD" else 4)) for name in "ABCDE"]
    *_, (_, tables, state) = steps(*gauges, partitions=9, window="1h")
    assert tables["statuses"]["station"].to_list() == list("ABCDE") * 4
    assert state["series"].height == state["series"].n_unique(SERIES) == 5


@pytest.mark.parametrize("window", ["1h", "4h"])
def test_a_partition_of_one_new_series_keeps_the_same_state(window):
    restless = 7 + np.random.default_rng(0).random(64) ** 4 * 4
    gauges = readings("B", ph=calm("ph", 80)), readings("A", start=START + 4 * HOUR, ph=restless)
    options = {"given": {"stations": listed(("A", 40.0, "B"))}, "window": window}
    assert_identical(steps(*gauges, partitions=3, **options), steps(*gauges, partitions=1, **options))
