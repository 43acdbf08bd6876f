"""What the pipeline's results must not depend on."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.rivers.gauges import (
    DAY,
    HOUR,
    START,
    TICK,
    analysed,
    assert_alike,
    at,
    calm,
    quietly,
    readings,
    steps,
)
from vastream.rivers.habits import SERIES
from vastream.sources.simulator.gauges import GaugeSimulator

pytestmark = quietly


@pytest.fixture(scope="module")
def stormy():
    simulator = GaugeSimulator(60, seed=3)
    found, given = pl.concat(simulator.batches(START, START + 2 * DAY)), {"stations": simulator.stations()}
    found = found.sample(fraction=0.995, seed=0)
    return found, given, analysed(found, given=given, window="6h", partitions=1)


@pytest.mark.parametrize("partitions", [2, 7])
def test_results_are_the_same_at_any_number_of_partitions_and_in_any_order(stormy, partitions):
    found, given, whole = stormy
    shuffled = found.sample(fraction=1, shuffle=True, seed=partitions)
    for name, table in analysed(shuffled, given=given, window="6h", partitions=partitions).items():
        assert_frame_equal(table, whole[name])


@pytest.mark.parametrize("window", [pytest.param("15m", marks=pytest.mark.slow), "195m", "30d"])
def test_results_are_the_same_for_any_window(stormy, window):
    found, given, whole = stormy
    assert whole["flags"]["test"].n_unique() >= 4
    assert whole["statuses"]["status"].n_unique() >= 3
    assert whole["fills"]["replaces"].n_unique() == 2
    assert_alike(analysed(found, given=given, window=window), whole)


def ragged(seed):
    """Sensors that start when they like, at paces of their own, with gaps, spikes and impossible values."""
    random = np.random.default_rng(seed)
    for station in "AB":
        for name in ("ph", "depth", "precipitation", "chlorophyll"):
            values = random.choice([0, 0, 0.2], 60) if name == "precipitation" else calm(name, 60)
            values += random.choice([0, 2, 1e30, np.nan], 60, p=[0.8, 0.04, 0.04, 0.12])
            every = random.choice([TICK / 3, TICK, HOUR / 3, HOUR])
            yield readings(station, every, START + random.integers(600) * HOUR / 60, **{name: values})


@pytest.mark.slow
@settings(max_examples=3)
@given(st.integers(0, 1_000), st.integers(3, 20))
def test_ragged_readings_give_the_same_results_wherever_they_are_cut(seed, ticks):
    frames = list(ragged(seed))
    assert_alike(analysed(*frames, window=TICK * ticks), analysed(*frames, window="30d"))


def test_state_stays_a_row_a_series(stormy):
    found, given, _ = stormy
    *_, (_, _, state) = steps(found, given=given, window="12h")
    assert state["habits"].height == state["series"].height == found.n_unique(SERIES)
    assert state["signs"].height <= 2 * state["clusters"].height == 2 * 60


def test_a_series_that_has_long_been_silent_is_forgotten():
    gone, going = readings("A", ph=calm("ph", 20)), readings("B", start=at(0) + 100 * DAY, ph=calm("ph", 20))
    *_, (_, tables, state) = steps(gone, going)
    assert [set(each["station"]) for each in (state["habits"], state["series"], tables["statuses"])] == [
        {"B"}
    ] * 3
