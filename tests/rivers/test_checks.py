import json
import subprocess
import sys
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vastream.core.records import STATIONS, Batch
from vastream.engines.spool import in_portions
from vastream.rivers.checks import CheckState, check, settled
from vastream.rivers.network import neighbours
from vastream.rivers.settings import CheckSettings
from vastream.sources.simulator.gauges import START, TICK, GaugeSimulator
from vastream.tasks.check import check_readings

AT = 150
# A usual level, and the sensor's step.
USUAL = {"water_temperature": (12, 0.01), "conductance": (400, 0.1), "ph": (8, 0.01), "oxygen": (9, 0.01)}
USUAL |= {"depth": (1, 0.001), "turbidity": (20, 0.1), "chlorophyll": (5, 0.01)}


def calm(attribute, count=300):
    level, step = USUAL[attribute]
    noise = np.random.default_rng(len(attribute)).normal(size=count)
    return level + step * (20 * np.sin(np.arange(count) / 96 * 2 * np.pi) + noise).round()


def changed(attribute, by, start=AT, end=None):
    values = calm(attribute)
    values[start:end] += by
    return values


def readings(station="A", every=TICK, **series):
    frames = [
        pl.DataFrame({"time": [START + every * n for n in range(len(values))], "value": values}).with_columns(
            station=pl.lit(station), attribute=pl.lit(name), source_column=pl.lit(name)
        )
        for name, values in series.items()
    ]
    return pl.concat(frames).drop_nans()


def flagged(*frames, stations=None):
    flags = check_readings(map(Batch, frames), stations).filter(station="A")
    return [((each["time"] - START) // TICK, each["attribute"], each["test"]) for each in flags.to_dicts()]


def network(downstream=None, lat=50.0):
    return pl.DataFrame(
        [("A", None, 40.0, -100.0, None), ("B", None, lat, -100.0, downstream)], STATIONS, orient="row"
    )


def test_calm_water_and_no_water_raise_no_flag():
    assert flagged(readings(**{name: calm(name) for name in USUAL})) == []
    assert flagged(readings(ph=calm("ph")).clear()) == []


def test_an_impossible_value_fails_and_does_not_upset_the_next():
    assert flagged(readings(ph=changed("ph", 90, AT, AT + 1))) == [(AT, "ph", "range")]


@pytest.mark.parametrize("attribute", USUAL)
def test_a_spike_is_flagged_once_and_a_step_where_it_begins(attribute):
    height = USUAL[attribute][0] * 0.4
    assert flagged(readings(**{attribute: changed(attribute, height, AT, AT + 1)})) == [
        (AT, attribute, "spike")
    ]
    assert flagged(readings(**{attribute: changed(attribute, height)})) == [(AT, attribute, "rate")]


def test_the_same_step_is_no_fault_in_a_noisy_series():
    noisy = changed("oxygen", 1) + np.random.default_rng(1).normal(0, 0.3, 300)
    assert flagged(readings(oxygen=changed("oxygen", 1))) == [(AT, "oxygen", "rate")]
    assert flagged(readings(oxygen=noisy)) == []


def test_small_steps_count_when_three_sensors_make_them_together():
    steps = {name: changed(name, USUAL[name][1] * 18) for name in ("ph", "oxygen", "conductance")}
    assert flagged(readings(ph=steps["ph"])) == []
    assert flagged(readings(**steps)) == [(AT, name, "residual") for name in sorted(steps)]


def test_a_stuck_sensor_fails_to_the_end_but_water_under_ice_does_not():
    stuck, frozen = calm("water_temperature"), calm("water_temperature") - 12
    stuck[AT:], frozen[AT:] = stuck[AT], 0
    found = flagged(readings(water_temperature=stuck))
    assert found == [(n, "water_temperature", "flat") for n in range(found[0][0], 300)]
    assert found[0][0] < AT + 48
    assert flagged(readings(water_temperature=frozen)) == []


def test_a_value_that_has_never_moved_is_not_stuck():
    assert flagged(readings(salinity=np.full(300, 35.0))) == []


def test_the_first_reading_after_a_gap_is_suspect_but_hourly_readings_are_no_gaps():
    assert flagged(readings(ph=changed("ph", np.nan, AT, AT + 20))) == [(AT + 20, "ph", "gap")]
    assert flagged(readings(every=TICK * 4, ph=calm("ph"))) == []


def test_a_flood_in_daily_values_is_no_spike():
    assert flagged(readings(every=timedelta(days=1), depth=changed("depth", 2, AT, AT + 1))) == []


def rise(start):
    return calm("depth") + np.clip((np.arange(300) - start + 1) * 0.2, 0, 1.5)


def test_rise_seen_upstream_or_nearby_is_not_a_fault():
    gauges = readings(depth=rise(AT)), readings("B", depth=rise(AT - 8))
    assert flagged(*gauges, stations=network()) == [(AT, "depth", "rate")]
    assert flagged(*gauges, stations=network(downstream="A")) == []
    assert flagged(*gauges, stations=network(lat=40.1)) == []


@pytest.mark.parametrize("upstream", [rise(AT + 4), rise(AT - 100), changed("depth", 1, AT - 8, AT - 7)])
def test_a_later_rise_an_old_one_or_a_spike_upstream_explains_nothing(upstream):
    gauges = readings(depth=rise(AT)), readings("B", depth=upstream)
    assert flagged(*gauges, stations=network(downstream="A")) == [(AT, "depth", "rate")]


def test_rain_explains_a_rise_but_not_a_spike():
    rain = np.where(np.arange(300) == AT - 2, 12.0, 0)
    assert flagged(readings(depth=rise(AT), precipitation=rain)) == []
    assert flagged(readings(ph=changed("ph", 2, AT, AT + 1), precipitation=rain)) == [(AT, "ph", "spike")]


@pytest.fixture(scope="module")
def stormy():
    simulator, end = GaugeSimulator(60, seed=3), START + timedelta(days=2)
    found, near = pl.concat(simulator.batches(START, end)), neighbours(simulator.stations(), 40)
    return found, near, check(found, CheckState(), near, CheckSettings())[0]


@pytest.mark.slow
@settings(max_examples=4)
@given(st.integers(3_000, 60_000))
def test_flags_are_the_same_wherever_the_stream_is_cut_and_state_is_a_row_a_series(stormy, rows):
    found, near, whole = stormy
    flags, state = [], CheckState()
    for portion in in_portions([found.sample(fraction=1, shuffle=True, seed=rows)], rows):
        some, state = check(portion, state, near, CheckSettings())
        flags.append(some)
    assert whole["test"].n_unique() >= 4
    assert settled(pl.concat(flags)).equals(whole)
    assert state.series.height == found.n_unique(["station", "attribute"])


@pytest.mark.slow
def test_the_faults_that_technicians_marked_are_found(shared):
    command = [sys.executable, "-m", "vastream", "rivers", "check", *shared.glob("data/logan/*.csv.gz")]
    flags = subprocess.run([*command, "--format", "jsonl"], capture_output=True, check=True).stdout
    scored = subprocess.run([sys.executable, shared / "score_faults.py"], input=flags, capture_output=True)
    assert json.loads(scored.stdout)["f2"] >= 0.72
