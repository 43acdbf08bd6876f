import json
import subprocess
import sys
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from tests.rivers.gauges import AT, USUAL, calm, changed, listed, quietly, readings
from vastream.core.records import Batch
from vastream.sources.simulator.gauges import START, TICK
from vastream.tasks.rivers.files import check_readings

pytestmark = quietly


def flagged(*frames, stations=None):
    flags = check_readings(map(Batch, frames), stations).filter(station="A")
    return [((each["time"] - START) // TICK, each["attribute"], each["test"]) for each in flags.to_dicts()]


def network(downstream=None, lat=50.0):
    return listed(("A", 40.0, None), ("B", lat, downstream))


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


def sonde(station="A", **drifts):
    """Five days, in the last of which some sensors creep by so many of their steps."""
    creep = np.clip(np.arange(480) - 384, 0, None) / 96
    sensors = ("water_temperature", "ph", "oxygen")
    series = {name: calm(name, 480) + creep * drifts.get(name, 0) * USUAL[name][1] for name in sensors}
    return readings(station, **series)


def test_a_sensor_that_drifts_alone_is_suspect_to_the_end():
    found = flagged(sonde(oxygen=400))
    assert found == [(n, "oxygen", "drift") for n in range(found[0][0], 480)]
    assert found[0][0] > 384 + 24


def test_a_sensor_that_moves_with_the_stations_others_has_not_drifted():
    assert flagged(sonde(oxygen=400, water_temperature=400)) == []


def test_a_sensor_that_moves_with_its_neighbours_has_not_drifted():
    near = listed(("A", 40.0, None), ("B", 40.1, None), ("C", 40.2, None))
    assert flagged(*(sonde(name, oxygen=400) for name in "ABC"), stations=near) == []
    assert flagged(sonde(oxygen=400), sonde("B"), sonde("C"), stations=near) != []


def test_two_sensors_of_one_attribute_are_judged_apart():
    spare = readings(ph=changed("ph", 2, AT, AT + 1)).with_columns(source_column=pl.lit("spare"))
    flags = check_readings([Batch(readings(ph=calm("ph"))), Batch(spare)])
    assert flags["source_column", "test"].rows() == [("spare", "spike")]


@pytest.mark.slow
def test_the_faults_that_technicians_marked_are_found(shared):
    command = [sys.executable, "-m", "vastream", "rivers", "check", *shared.glob("data/logan/*.csv.gz")]
    flags = subprocess.run([*command, "--format", "jsonl"], capture_output=True, check=True).stdout
    scored = subprocess.run([sys.executable, shared / "score_faults.py"], input=flags, capture_output=True)
    assert json.loads(scored.stdout)["f2"] >= 0.72
